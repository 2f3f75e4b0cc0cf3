"""Which job runs next, and whether it goes on. It knows nothing of Ray."""

import math
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import count

from study.search.agenda import Agenda, Choice
from study.search.cell import CellPlan, CellWork, Job
from study.search.deployment import Deployments
from study.search.recorder import Recorder
from study.search.resources import Devices, WorkerResources
from study.search.timing import Patience, patience_for
from study.settings.sections import Settings
from study.store.records import Deployment, Final, Trial
from study.store.writer import Writer
from study.training.spec import Progress, Spec

MAX_LOSSES = 5
"""A job whose worker dies this often is taken to be the cause."""

MAX_NODE_LOSSES = 20
"""Nodes are lost through no fault of a job, but a job that brings each one down has to end too."""

FEWEST_IDLE = 4
"""Fewer idle workers than this are not worth a message."""

FINISHED_PER_PACKED = 8
"""A pack has at most one trial of a cell for this many that the cell has finished."""


@dataclass(frozen=True)
class Loss:
    """Why a worker ended in the middle of a job."""

    cause: str
    log: str | None = None
    hung: bool = False
    """Whether it was stopped because the job made no progress."""
    node_lost: bool = False
    """Whether the whole node went with it."""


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
        """The most workers that have been busy at once."""
        self._capacity = 0
        self._has_told_of_idle_workers = False
        self._deadline = deadline
        self._agenda = Agenda(self.cells, deadline, say)
        self.unfinished = self._agenda.unfinished
        """The cells that still have work."""
        self._retries: dict[WorkerResources, deque[Job]] = defaultdict(deque)
        self._trial_ids = count(study.first_free_trial())
        repeated = {trial.trial for work in self.cells for trial in work.to_repeat}
        self._recorder = Recorder(study, repeated, say)
        self.place(search_on_gpu=False)

    def place(self, search_on_gpu: bool) -> None:
        """Take note of the devices. The kind that runs the finals is read from the study."""
        finals_kind = self.study.manifest.device_kind or "cpu"
        self._devices = Devices(search_on_gpu, self.settings.trials_per_gpu, finals_kind)
        for work in self.cells:
            work.finals.review()
            self._agenda.update(work)
        self._deployments = Deployments(self.cells, self.study)

    def note_capacity(self, workers: int) -> None:
        """Take note of how many trials the cluster could run at once."""
        self._capacity = workers

    @property
    def finished(self) -> bool:
        return not (self.unfinished or self._deployments.ready)

    @property
    def seconds_left(self) -> float | None:
        """An estimate, once the cost of some trial is known."""
        seconds = self._agenda.forecast.seconds
        if seconds is None:
            return None
        seconds += sum(plan.used[0].costs.final_seconds for plan in self._deployments.ready)
        return seconds / self.workers

    def demand(self) -> Counter[WorkerResources]:
        """How many jobs could start now, by the resources that they need."""
        self._advance()
        demand = Counter({resources: len(jobs) for resources, jobs in self._retries.items()})
        demand[self._devices.for_trial()] += self._agenda.trials
        demand[self._devices.for_final()] += self._agenda.finals + len(self._deployments.ready)
        if not demand.total():
            self._tell_of_idle_workers()
        return +demand  # The plus drops the counts of zero.

    def take(self, resources: WorkerResources) -> Job | None:
        """The next job for a free worker that has these resources."""
        jobs = self.take_pack(resources, seconds=0, most=1)
        self.workers = max(self.workers, len(self.running))
        return jobs[0] if jobs else None

    def take_pack(self, resources: WorkerResources, seconds: float, most: int) -> list[Job]:
        """Jobs that one worker runs in turn. Several go together only if they fit in `seconds`.

        It is for the caller to keep `workers` up to date.
        """
        pack: list[Job] = []
        trials: Counter[CellWork] = Counter()
        retries = self._retries[resources]
        while len(pack) < most and seconds >= 0:
            choice = _choice_of(retries[0]) if retries else self._choose(resources)
            if choice is None:
                break
            work = choice.work
            needs = _expected_seconds(choice)
            if retries and (retries[0].losses or isinstance(retries[0].record, Deployment)):
                # It goes alone: it may cost another worker, or its time is not known.
                needs = math.inf
            allowed = max(len(work.history) // FINISHED_PER_PACKED, 1)
            if pack and (needs > seconds or (choice.is_trial and trials[work] >= allowed)):
                break
            if retries:
                pack.append(retries.popleft())
            elif choice.is_trial:
                pack.append(work.next_trial(self._trial_ids))
            else:
                pack.append(work.next_final())
            self._agenda.update(work)
            if choice.is_trial:
                trials[work] += 1
            seconds -= needs
        if not pack and self._deployments.ready and resources == self._devices.for_final():
            pack.append(self._deployments.next_job())
            self._agenda.update(pack[0].work)
        for job in pack:
            job.started = time.time()
        self.running.update(pack)
        return pack

    def spec_of(self, job: Job) -> Spec:
        if isinstance(job.record, Final):
            return replace(job.spec, checkpoint=self.study.checkpoint(job.record))
        return job.spec

    def patience_for(self, job: Job) -> Patience:
        return patience_for(job, self._deadline)

    def cutoffs(self, job: Job) -> dict[int, float]:
        """By epoch, the objectives below which a worker that decides by itself prunes the job."""
        return job.work.cutoffs(job)

    def batch(self) -> AbstractContextManager[None]:
        """The results that come in within this block are written together, at its end."""
        return self._recorder.batch()

    def report(self, job: Job, progress: Progress) -> bool:
        """Take in a worker's progress, and say whether the job goes on."""
        if progress.state == "running" and self._goes_on(job, progress):
            return True
        self.finish(job, progress)
        return False

    def finish(self, job: Job, progress: Progress) -> None:
        """Take in the last word on a job. If that is `running`, it was pruned there."""
        if progress.state == "out-of-memory" and 0 < self._resources_of(job).gpu_share < 1:
            job.doublings += 1
            self.retry(job)
        elif progress.state == "running":
            self._close(job, "pruned", progress)
        elif progress.state == "complete":
            self._close(job, "complete", progress)
        else:
            self._close(job, "failed", progress)

    def lost(self, job: Job, loss: Loss) -> None:
        """Run the job again, unless it hung or has cost too many workers."""
        if loss.node_lost:
            job.node_losses += 1
        else:
            job.losses += 1
        if loss.hung:
            error = loss.cause
            self.say(f"{job.name} was stopped. {error.splitlines()[-1]}")
        elif job.losses >= MAX_LOSSES:
            error = f"Its worker died {job.losses} times. {loss.cause}"
        elif job.node_losses >= MAX_NODE_LOSSES:
            error = (
                f"Its node was lost {job.node_losses} times. Either it brings nodes down, or "
                "they do not last as long as it needs."
            )
        else:
            self.say(f"{job.name} lost its worker and runs again. {loss.cause}")
            self.retry(job)
            return
        now = time.time()
        times = {"started": job.started, "finished": now, "seconds": now - job.started}
        self._close(job, "failed", Progress("failed", {"error": error, "log": loss.log} | times))

    def retry(self, job: Job) -> None:
        """Take a job back without blame. It goes before any new one."""
        self.running.remove(job)
        self._retries[self._resources_of(job)].append(job)
        if job.scores:
            # It starts from its first epoch, and must not meet its own scores at the rungs.
            job.work.note_scores(job, ())
            self._agenda.update(job.work)

    def _resources_of(self, job: Job) -> WorkerResources:
        if isinstance(job.record, Trial):
            return self._devices.for_trial(job.doublings)
        return self._devices.for_final()

    def _advance(self) -> None:
        """Under a time limit, open the next round of trials when it is due, or end the search."""
        for work in self._agenda.advance(self.workers):
            if not work.searching:
                self._deployments.review(work)

    def _choose(self, resources: WorkerResources) -> Choice | None:
        self._advance()
        trials = resources == self._devices.for_trial()
        finals = resources == self._devices.for_final()
        return self._agenda.choose(trials, finals, self.workers)

    def _goes_on(self, job: Job, progress: Progress) -> bool:
        """A running final reports a checkpoint, and a running trial has reached a rung."""
        if isinstance(job.record, Final):
            self._recorder.add_checkpoint(job.record, progress.checkpoint or b"")
            job.node_losses = 0  # It goes on from here, so it gets further on every node.
            return True
        work, curve = job.work, progress.fields["curve"]
        work.costs.note_pace(curve[-1].epoch, progress.fields.get("seconds", 0))
        if curve[-1].objective < work.cutoffs(job).get(curve[-1].epoch, -math.inf):
            return False
        work.note_scores(job, curve)
        # A score lets held-back trials start, and a pace changes the cell's urgency.
        if work in self._agenda.held_back or work.costs.are_projected:
            self._agenda.update(work)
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
        self._agenda.update(job.work)
        if not job.work.searching:
            self._deployments.review(job.work)

    def _tell_of_idle_workers(self) -> None:
        """Nothing can start. Say so once if most workers are idle, unless the study is ending."""
        idle = self._capacity - len(self.running)
        if self._has_told_of_idle_workers or not self.running:
            return
        if idle < max(len(self.running), FEWEST_IDLE):
            return
        if self._agenda.held_back:
            reason = (
                "TPE chooses a cell's next trials from the scores of its running ones. More "
                "trials, architectures or sensors would use them. So would --set sampler=random, "
                "which waits for nothing but searches less well."
            )
        elif not self.results and self._deadline is None:
            reason = (
                "the study has no more jobs that can start. More trials, architectures or sensors "
                "would use them."
            )
        else:
            return
        self._has_told_of_idle_workers = True
        self.say(f"{idle} of {self._capacity} workers are idle, because {reason}")


def _choice_of(job: Job) -> Choice:
    return Choice(job.work, isinstance(job.record, Trial))


def _expected_seconds(choice: Choice) -> float:
    """Infinite until a job of this kind has ended in the cell."""
    costs = choice.work.costs
    if choice.is_trial:
        return costs.trial_seconds if choice.work.history else math.inf
    return math.inf if costs.measured_final_seconds is None else costs.measured_final_seconds
