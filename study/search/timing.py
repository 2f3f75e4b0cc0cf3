"""The study's time: how much is left, how a limit is shared out, and when a job counts as hung."""

import math
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from study.search.cell import CellWork, Job

TIME_MARGIN = 1.2

IDLE_SECONDS = 60
IDLE_FACTOR = 10
BUSY_SECONDS = 120
BUSY_FACTOR = 30
FIRST_BUSY_SECONDS = 1800
HURRIED_SECONDS = 10
HURRIED_FACTOR = 3
"""The factors multiply the cell's longest job so far, and the seconds are the least patience."""


class Patience(NamedTuple):
    """How long a single call into the model may last. A job as a whole may take any time."""

    idle_seconds: float
    """While the call computes nothing."""
    busy_seconds: float
    """Of processor time, so that a crowded machine does not count against the call."""


def patience_for(job: Job, deadline: float | None) -> Patience:
    longest = job.work.longest_seconds
    idle = max(IDLE_SECONDS, IDLE_FACTOR * longest)
    busy = max(BUSY_SECONDS, BUSY_FACTOR * longest) if longest else FIRST_BUSY_SECONDS
    # A long fit looks like an endless loop from outside, so each new attempt may take longer.
    busy = max(busy, 2 * job.earlier_seconds)
    affordable = math.inf
    if deadline is not None:
        third_of_rest = (deadline - time.monotonic()) / 3
        affordable = max(HURRIED_SECONDS, HURRIED_FACTOR * longest, third_of_rest)
    return Patience(min(idle, affordable), min(busy, affordable))


def work_seconds_left(cells: Sequence[CellWork]) -> float | None:
    """An estimate for one worker, once some trial has finished."""
    known = [work.trial_seconds for work in cells if work.history]
    if not known:
        return None
    typical = sum(known) / len(known)
    total = 0.0
    for work in cells:
        if work.history:
            total += work.seconds_left
        else:
            total += typical * (work.budget + work.cell.most_finals)
    return total


class Rounds:
    """Under a time limit all cells advance one trial at a time, so that budgets stay equal."""

    def __init__(
        self, cells: Sequence[CellWork], deadline: float | None, say: Callable[[str], None]
    ) -> None:
        self._cells, self._deadline, self._say = cells, deadline, say
        self._allowed = 1 + min((work.started for work in cells if work.open_trials), default=0)

    def startable(self, work: CellWork) -> int:
        """How many of the cell's trials may start now."""
        if self._deadline is None:
            return work.open_trials
        return min(work.open_trials, max(self._allowed - work.started, 0))

    def advance(self, workers: int) -> None:
        """Open the next round if it and the finals still fit, or else end the search."""
        if self._deadline is None:
            return
        waiting = [work for work in self._cells if work.open_trials]
        if not waiting or any(self.startable(work) or not work.history for work in waiting):
            return
        cost = sum(work.trial_seconds * (1 + len(work.pending)) for work in waiting)
        cost += sum(work.finals_seconds for work in self._cells)
        if time.monotonic() + TIME_MARGIN * cost / workers < self._deadline:
            self._allowed += 1
            return
        for work in waiting:
            work.budget = work.started
        self._say(f"The time limit ends the search after {self._allowed} trials a cell.")
