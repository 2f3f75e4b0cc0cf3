"""Asynchronous successive halving, within one cell."""

import math
from bisect import insort
from collections.abc import Iterable

from study.core.rungs import REDUCTION
from study.store.records import Trial

RIVALS = 2
"""No trial is pruned at a rung before this many others have reached it."""


class Rungs:
    """The objectives that a cell's trials had at each rung."""

    def __init__(self, epochs: Iterable[int], history: Iterable[Trial]) -> None:
        self._seen: dict[int, list[float]] = {epoch: [] for epoch in epochs}
        for trial in history:
            self.add(trial)

    def add(self, trial: Trial) -> None:
        for point in trial.curve:
            if point.epoch in self._seen and point.objective is not None:
                insort(self._seen[point.epoch], point.objective)

    def prunes(self, epoch: int, objective: float) -> bool:
        seen = self._seen.get(epoch, [])
        if len(seen) < RIVALS:
            return False
        places = math.ceil((len(seen) + 1) / REDUCTION)
        return objective < seen[-places]
