"""Which job runs next, and what becomes of its result. It knows nothing of Ray."""

import errno
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

from study.search.cell import CellPlan, CellWork, Job
from study.search.journal import Journal
from study.settings.sections import Settings
from study.store.records import Final, Trial
from study.store.writer import Writer
from study.training.spec import Progress, Spec

MAX_LOSSES = 5
"""A job whose worker dies this often is taken to be the cause."""

TIME_MARGIN = 1.2


class Seat(NamedTuple):
    """What a job needs of a worker."""

    gpu_share: float = 0
    device_kind: str | None = None
    """If set, no other kind of device will do."""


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
        self._search_on_gpu = False
        self.workers = 1
        self.results_at_start = len(study.trials), len(study.finals)
        self._deadline = deadline
        self._retries: list[Job] = []
        self._trial_numbers = count(study.first_free_trial())
        self._journal = Journal(study)
        self._round = min((work.started for work in self.cells if work.open_trials), default=0)

    def place(self, search_on_gpu: bool) -> None:
        """Take note of the devices, that of the finals being in the manifest."""
        self._search_on_gpu = search_on_gpu
        for work in self.cells:
            work.review_finals()

    @property
    def finished(self) -> bool:
        return all(work.finished for work in self.cells)

    @property
    def seconds_left(self) -> float | None:
        """An estimate, once some trial has finished."""
        known = [work.trial_seconds for work in self.cells if work.history]
        if not known:
            return None
        typical = sum(known) / len(known)
        total = sum(
            work.seconds_left if work.history else typical * (work.budget + work.cell.finals)
            for work in self.cells
        )
        return total / self.workers

    def _seat(self, final: bool, growth: int = 0) -> Seat:
        if final:
            kind = self.study.manifest.device_kind
            return Seat() if kind == "cpu" else Seat(1, kind)
        if not self._search_on_gpu:
            return Seat()
        # Ray counts in ten-thousandths, and would round 1/6 up so that only five fit.
        return Seat(min(1, 2**growth * (10_000 // self.settings.trials_per_gpu) / 10_000))

    def _seat_of(self, job: Job) -> Seat:
        return self._seat(isinstance(job.record, Final), job.growth)

    def _startable(self, work: CellWork) -> int:
        if self._deadline is None:
            return work.open_trials
        return min(work.open_trials, max(self._round + 1 - work.started, 0))

    def demand(self) -> Counter[Seat]:
        """How many jobs could start now, by the seat that they need."""
        self._keep_time()
        demand = Counter(map(self._seat_of, self._retries))
        demand[self._seat(False)] += sum(map(self._startable, self.cells))
        demand[self._seat(True)] += sum(len(work.open_finals) for work in self.cells)
        return +demand

    def _keep_time(self) -> None:
        """Under a time limit all cells advance in rounds, while the finals still fit after one."""
        waiting = [work for work in self.cells if work.open_trials]
        if self._deadline is None or not waiting or any(map(self._startable, waiting)):
            return
        if not all(work.history for work in waiting):
            return
        cost = sum(work.trial_seconds * (1 + len(work.out)) for work in waiting)
        cost += sum(work.finals_seconds for work in self.cells)
        if time.monotonic() + TIME_MARGIN * cost / self.workers < self._deadline:
            self._round += 1
            return
        for work in waiting:
            work.budget = work.started
        self.say(f"The time limit ends the search after {self._round + 1} trials a cell.")

    def take(self, seat: Seat) -> Job | None:
        """The next job for a free worker. Costly cells go first, so that none ends alone."""
        job = next((job for job in self._retries if self._seat_of(job) == seat), None)
        if job:
            self._retries.remove(job)
        else:
            searches, finals = seat == self._seat(False), seat == self._seat(True)
            ready = [
                work
                for work in self.cells
                if (searches and self._startable(work)) or (finals and work.open_finals)
            ]
            if not ready:
                return None
            work = max(ready, key=lambda w: (not w.started, w.seconds_left / (1 + len(w.out))))
            job = (
                work.next_trial(next(self._trial_numbers)) if work.searching else work.next_final()
            )
        self.running.add(job)
        return job

    def spec_of(self, job: Job) -> Spec:
        if isinstance(job.record, Final):
            return replace(job.spec, checkpoint=self.study.checkpoint(job.record))
        return job.spec

    def report(self, job: Job, progress: Progress) -> bool:
        """Take in a worker's progress, and say whether the job goes on."""
        if progress.state == "out-of-memory" and 0 < self._seat_of(job).gpu_share < 1:
            job.growth += 1
            self.retry(job)
        elif progress.state != "running":
            self._close(job, "complete" if progress.state == "complete" else "failed", progress)
        elif isinstance(final := job.record, Final):
            self._persist(lambda: self.study.save_checkpoint(final, progress.checkpoint or b""))
            return True
        elif job.work.rungs.prunes((point := progress.fields["curve"][-1]).epoch, point.objective):
            self._close(job, "pruned", progress)
        else:
            return True
        return False

    def lost(self, job: Job, reason: str) -> None:
        job.losses += 1
        if job.losses < MAX_LOSSES:
            self.say(f"A worker was lost. Its job of {job.work.cell.slot} runs again.")
            self.retry(job)
        else:
            now = time.time()
            error = f"Its worker died {job.losses} times. The last time: {reason}"
            fields = {"error": error, "started": now, "finished": now}
            self._close(job, "failed", Progress("failed", fields))

    def retry(self, job: Job) -> None:
        self.running.remove(job)
        self._retries.append(job)

    def _close(self, job: Job, status: str, progress: Progress) -> None:
        record = job.record.model_copy(update=progress.fields | {"status": status})
        if isinstance(record, Trial):
            self._persist(lambda: self.study.add_trial(record))
            self._journal.add(record)
        else:
            self._persist(
                lambda: self.study.add_final(record, progress.predictions, progress.weights)
            )
        self.running.remove(job)
        job.work.close(job, record)

    def _persist(self, write: Callable[[], Any]) -> None:
        """A full disk pauses the study, with the result in memory, until there is room."""
        for attempt in count():
            try:
                write()
                return
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                if not attempt:
                    self.say(f"The disk of {self.study.path} is full. Waiting for free space.")
                time.sleep(0.5)
