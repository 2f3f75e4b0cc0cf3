"""The study's time: how much is left, how a limit is shared out, and when a job counts as hung."""

import math
import time
from collections.abc import Callable, Sequence
from operator import add, sub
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
    longest = job.work.costs.longest_seconds
    idle = max(IDLE_SECONDS, IDLE_FACTOR * longest)
    busy = max(BUSY_SECONDS, BUSY_FACTOR * longest) if longest else FIRST_BUSY_SECONDS
    # A long fit looks like an endless loop from outside, so each new attempt may take longer.
    busy = max(busy, 2 * job.earlier_seconds)
    affordable = math.inf
    if deadline is not None:
        third_of_rest = (deadline - time.monotonic()) / 3
        affordable = max(HURRIED_SECONDS, HURRIED_FACTOR * longest, third_of_rest)
    return Patience(min(idle, affordable), min(busy, affordable))


class _Share(NamedTuple):
    """What one cell adds to the estimate of the work that is left."""

    known_cells: int = 0
    trial_seconds: float = 0
    seconds_left: float = 0
    finals_seconds: float = 0
    unknown_jobs: int = 0
    """The jobs of a cell whose cost is not known yet."""


class Forecast:
    """The work that is left, as sums over the cells that are kept up to date."""

    def __init__(self) -> None:
        self._shares: dict[CellWork, _Share] = {}
        self._sums = _Share()

    def update(self, work: CellWork) -> None:
        if work.costs.are_known:
            new = _Share(1, work.costs.trial_seconds, work.seconds_left, work.finals_seconds)
        else:
            new = _Share(unknown_jobs=work.budget + work.cell.most_finals)
        old = self._shares.get(work, _Share())
        self._shares[work] = new
        self._sums = _Share._make(map(add, self._sums, map(sub, new, old)))

    @property
    def typical_trial_seconds(self) -> float:
        """What a trial of a cell of unknown cost is taken to need."""
        return self._sums.trial_seconds / max(self._sums.known_cells, 1)

    @property
    def finals_seconds(self) -> float:
        return max(self._sums.finals_seconds, 0)

    @property
    def seconds(self) -> float | None:
        """An estimate for one worker, once the cost of some cell is known."""
        if not self._sums.known_cells:
            return None
        unknown = self.typical_trial_seconds * self._sums.unknown_jobs
        return max(self._sums.seconds_left + unknown, 0)


class Rounds:
    """Under a time limit all cells advance one trial at a time, so that budgets stay equal."""

    def __init__(
        self, cells: Sequence[CellWork], deadline: float | None, say: Callable[[str], None]
    ) -> None:
        self._deadline, self._say = deadline, say
        self._allowed = 1 + min((work.started for work in cells if work.open_trials), default=0)
        self._waiting = dict.fromkeys(cells)
        """The cells that have trials left."""
        self._behind = set(cells)
        """Those of them that have yet to start this round's trial, or to finish their first."""

    def startable(self, work: CellWork) -> int:
        """How many of the cell's trials may start now."""
        if self._deadline is None:
            return work.startable_trials
        return min(work.startable_trials, max(self._allowed - work.started, 0))

    def update(self, work: CellWork) -> None:
        if not work.open_trials:
            self._waiting.pop(work, None)
            self._behind.discard(work)
        elif work.started < self._allowed or not work.history:
            self._behind.add(work)
        else:
            self._behind.discard(work)

    def advance(self, forecast: Forecast, workers: int) -> list[CellWork]:
        """Open the next round if it and the finals still fit, or else end the search.

        The answer is the cells that this has changed.
        """
        if self._deadline is None or self._behind or not self._waiting:
            return []
        waiting = list(self._waiting)
        cost = sum(work.costs.trial_seconds * (1 + len(work.pending)) for work in waiting)
        cost += forecast.finals_seconds
        # However many workers there are, a cell's finals come after its last trial.
        longest = max(work.costs.trial_seconds + work.one_final_seconds for work in waiting)
        if time.monotonic() + TIME_MARGIN * max(cost / workers, longest) < self._deadline:
            self._allowed += 1
            return waiting
        for work in waiting:
            work.budget = work.started
        self._say(f"The time limit ends the search after {self._allowed} trials a cell.")
        return waiting
