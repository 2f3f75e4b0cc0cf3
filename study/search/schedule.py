"""Which job runs next, and whether it goes on. It knows nothing of Ray."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count

from study.search.cell import CellPlan, CellWork, Job
from study.search.recorder import Recorder
from study.search.resources import Devices, WorkerResources
from study.search.timing import Patience, Rounds, patience_for, work_seconds_left
from study.settings.sections import Settings
from study.store.records import Final, Trial
from study.store.writer import Writer
from study.training.spec import Progress, Spec

MAX_LOSSES = 5
"""A job whose worker dies this often is taken to be the cause."""


@dataclass(frozen=True)
class Loss:
    """Why a worker ended in the middle of a job."""

    cause: str
    log: str | None = None
    hung: bool = False
    """Whether it was stopped because the job made no progress."""


class Schedule:
    def __init__(
        self,
        study: Writer,
        plans: Sequence[CellPlan],
        settings: Settings,
        deadline: float | None = None,
        say: Callable[[str], None] = print,
    ) -> None:
        self.study, self.settings, self.say = study, settings, say
        self.cells = [CellWork(plan, study, settings) for plan in plans]
        self.running: set[Job] = set()
        self.results: list[Trial | Final] = []
        """What this command has finished, in order."""
        self.workers = 1
        """The most jobs that have run at once."""
        self._deadline = deadline
        self._rounds = Rounds(self.cells, deadline, say)
        self._retries: list[Job] = []
        self._trial_ids = count(study.first_free_trial())
        repeated = {trial.trial for work in self.cells for trial in work.to_repeat}
        self._recorder = Recorder(study, repeated, say)
        self.place(search_on_gpu=False)

    def place(self, search_on_gpu: bool) -> None:
        """Take note of the devices. The kind that runs the finals is read from the study."""
        finals_kind = self.study.manifest.device_kind or "cpu"
        self._devices = Devices(search_on_gpu, self.settings.trials_per_gpu, finals_kind)
        for work in self.cells:
            work.review_finals()

    @property
    def finished(self) -> bool:
        return all(work.finished for work in self.cells)

    @property
    def seconds_left(self) -> float | None:
        """An estimate, once some trial has finished."""
        seconds = work_seconds_left(self.cells)
        return None if seconds is None else seconds / self.workers

    def demand(self) -> Counter[WorkerResources]:
        """How many jobs could start now, by the resources that they need."""
        self._rounds.advance(self.workers)
        demand = Counter(map(self._resources_of, self._retries))
        demand[self._devices.for_trial()] += sum(map(self._rounds.startable, self.cells))
        demand[self._devices.for_final()] += sum(len(work.open_finals) for work in self.cells)
        return +demand  # The plus drops the counts of zero.

    def take(self, resources: WorkerResources) -> Job | None:
        """The next job for a free worker that has these resources."""
        job = self._waiting_job(resources) or self._new_job(resources)
        if job:
            job.started = time.time()
            self.running.add(job)
            self.workers = max(self.workers, len(self.running))
        return job

    def spec_of(self, job: Job) -> Spec:
        if isinstance(job.record, Final):
            return replace(job.spec, checkpoint=self.study.checkpoint(job.record))
        return job.spec

    def patience_for(self, job: Job) -> Patience:
        return patience_for(job, self._deadline)

    def report(self, job: Job, progress: Progress) -> bool:
        """Take in a worker's progress, and say whether the job goes on."""
        if progress.state == "running":
            return self._goes_on(job, progress)
        if progress.state == "out-of-memory" and 0 < self._resources_of(job).gpu_share < 1:
            job.doublings += 1
            self.retry(job)
        elif progress.state == "complete":
            self._close(job, "complete", progress)
        else:
            self._close(job, "failed", progress)
        return False

    def lost(self, job: Job, loss: Loss) -> None:
        """Run the job again, unless it hung or has cost too many workers."""
        job.losses += 1
        if loss.hung:
            error = loss.cause
            self.say(f"{job.name} was stopped. {error.splitlines()[-1]}")
        elif job.losses < MAX_LOSSES:
            self.say(f"{job.name} lost its worker and runs again. {loss.cause}")
            self.retry(job)
            return
        else:
            error = f"Its worker died {job.losses} times. {loss.cause}"
        now = time.time()
        times = {"started": job.started, "finished": now, "seconds": now - job.started}
        self._close(job, "failed", Progress("failed", {"error": error, "log": loss.log} | times))

    def retry(self, job: Job) -> None:
        self.running.remove(job)
        self._retries.append(job)

    def _resources_of(self, job: Job) -> WorkerResources:
        if isinstance(job.record, Final):
            return self._devices.for_final()
        return self._devices.for_trial(job.doublings)

    def _waiting_job(self, resources: WorkerResources) -> Job | None:
        for job in self._retries:
            if self._resources_of(job) == resources:
                self._retries.remove(job)
                return job
        return None

    def _new_job(self, resources: WorkerResources) -> Job | None:
        fits_trials = resources == self._devices.for_trial()
        fits_finals = resources == self._devices.for_final()
        ready = [
            work
            for work in self.cells
            if (fits_trials and self._rounds.startable(work)) or (fits_finals and work.open_finals)
        ]
        if not ready:
            return None
        work = max(ready, key=_urgency)
        return work.next_trial(self._trial_ids) if work.searching else work.next_final()

    def _goes_on(self, job: Job, progress: Progress) -> bool:
        """A running final reports a checkpoint, and a running trial has reached a rung."""
        if isinstance(job.record, Final):
            self._recorder.add_checkpoint(job.record, progress.checkpoint or b"")
            return True
        point = progress.fields["curve"][-1]
        if job.work.rungs.prunes(point.epoch, point.objective):
            self._close(job, "pruned", progress)
            return False
        return True

    def _close(self, job: Job, status: str, progress: Progress) -> None:
        # A trial may report other forest settings than it was given, if they were better.
        settings = job.record.settings | progress.fields.get("settings", {})
        record = job.record.model_copy(
            update=progress.fields | {"status": status, "settings": settings}
        )
        self._recorder.add(record, progress)
        self.results.append(record)
        self.running.remove(job)
        job.work.close(job, record)


def _urgency(work: CellWork) -> tuple[bool, float]:
    """Cells of unknown cost go first. Then come the costly ones, so that none ends alone."""
    return not work.started, work.seconds_left / (1 + len(work.pending))
