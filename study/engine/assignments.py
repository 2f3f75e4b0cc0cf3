"""The driver's side of packs: choosing a worker's jobs, and accounting for each exactly once."""

import math
import pickle
import time
from collections import deque
from itertools import count

from study.engine.packs import Answer, Order, Pack, Reading
from study.search.cell import Job
from study.search.resources import WorkerResources
from study.search.schedule import Loss, Schedule

SECONDS_PER_WORKER = 0.01
SHORTEST_PACK_SECONDS = 0.1
LONGEST_PACK_SECONDS = 2.0
"""Packs grow with the cluster, so that Tune handles about a hundred answers a second at most."""

LARGEST_PACK = 256

OVERRUN_FACTOR = 2
"""A pack is closed when it has taken this many times the time that it was filled for."""
LATE_SECONDS = 1.0
"""How long after that the driver waits for the answer, before it reads the worker's slate."""

_pack_numbers = count()


def pack_seconds(workers: int) -> float:
    return min(max(SECONDS_PER_WORKER * workers, SHORTEST_PACK_SECONDS), LONGEST_PACK_SECONDS)


def take_jobs(schedule: Schedule, resources: WorkerResources, workers: int) -> list[Job]:
    """One job, and more only if they are known to be short and no other worker needs them."""
    fair_share = math.ceil(schedule.demand()[resources] / workers)
    return schedule.take_pack(resources, pack_seconds(workers), min(fair_share, LARGEST_PACK))


class Assignment:
    """The jobs of one pack that are neither stored nor given back yet."""

    def __init__(self, schedule: Schedule, jobs: list[Job], workers: int) -> None:
        self._schedule = schedule
        self._jobs = deque(jobs)
        self._stored = 0
        """How many outcomes of the coming answer are known from the slate."""
        self._seconds = OVERRUN_FACTOR * pack_seconds(workers)
        self._due = time.monotonic() + self._seconds + LATE_SECONDS
        self.number = next(_pack_numbers)

    def pack(self) -> Pack:
        orders = []
        for job in self._jobs:
            patience = tuple(self._schedule.patience_for(job))
            cutoffs = self._schedule.cutoffs(job) if self.has_several else None
            orders.append(Order(self._schedule.spec_of(job), patience, cutoffs))
        return Pack(self.number, orders, self._seconds)

    @property
    def has_several(self) -> bool:
        return len(self._jobs) > 1

    @property
    def is_late(self) -> bool:
        """Whether a slow job may be holding up the results before it, or the jobs after it."""
        return self.has_several and time.monotonic() > self._due

    def note_answer(self, answer: Answer) -> bool:
        """Store what has finished, and say whether the worker's paused job goes on."""
        self._store(answer.outcomes)
        self._stored = 0
        if answer.paused is None:
            self.give_back()
            return False
        self.give_back(keep=1)
        if self._schedule.report(self._jobs[0], answer.paused):
            return True
        self._jobs.clear()
        return False

    def note_reading(self, reading: Reading) -> None:
        self._store(reading.outcomes)
        self._due = time.monotonic() + LATE_SECONDS
        if reading.closed:
            self.give_back(keep=1)

    def note_loss(self, loss: Loss) -> None:
        """Blame the first job that is not known to have finished, and no other."""
        self.give_back(keep=1)
        self._schedule.lost(self._jobs.pop(), loss)

    def give_back(self, keep: int = 0) -> None:
        jobs = list(self._jobs)
        self._jobs = deque(jobs[:keep])
        for job in jobs[keep:]:
            self._schedule.retry(job)

    def _store(self, outcomes: list[bytes]) -> None:
        with self._schedule.batch():
            for outcome in outcomes[self._stored :]:
                self._schedule.finish(self._jobs.popleft(), pickle.loads(outcome))
                self._stored += 1
