"""Asynchronous successive halving, within one cell."""

import math
from bisect import bisect_left, insort
from collections.abc import Iterable, Mapping

from study.core.rungs import REDUCTION
from study.store.records import Epoch, Trial

RIVALS = 2
"""No trial is pruned at a rung before this many others have reached it."""


class Rungs:
    """The objectives that a cell's trials, finished or running, had at each rung."""

    def __init__(self, epochs: Iterable[int], history: Iterable[Trial]) -> None:
        self._seen: dict[int, list[float]] = {epoch: [] for epoch in epochs}
        for trial in history:
            for epoch, objective in self.scores_in(trial.curve).items():
                self._seen[epoch].append(objective)
        for seen in self._seen.values():
            seen.sort()

    def scores_in(self, curve: Iterable[Epoch]) -> dict[int, float]:
        """A learning curve's objectives at the rungs, by epoch."""
        return {
            point.epoch: point.objective
            for point in curve
            if point.epoch in self._seen and point.objective is not None
        }

    def add(self, scores: Mapping[int, float]) -> None:
        for epoch, objective in scores.items():
            insort(self._seen[epoch], objective)

    def remove(self, scores: Mapping[int, float]) -> None:
        """Take back scores that were added."""
        for epoch, objective in scores.items():
            seen = self._seen[epoch]
            del seen[bisect_left(seen, objective)]

    def cutoffs(self) -> dict[int, float]:
        """For each rung that applies, the objective below which one more trial is pruned."""
        return {
            epoch: seen[-math.ceil((len(seen) + 1) / REDUCTION)]
            for epoch, seen in self._seen.items()
            if len(seen) >= RIVALS
        }
