"""Random settings. A seed gives the very values that it gives in Optuna's `RandomSampler`."""

import math

import numpy as np

from study.search.spaces import Dimension
from study.store.records import Value


class RandomDraws:
    """Optuna takes ten times as long for a draw, and has to be imported before the first."""

    def __init__(self) -> None:
        self._generator = np.random.RandomState(0)

    def reseed(self, seed: int) -> None:
        self._generator.seed(seed)

    def choose(self, key: str, dimension: Dimension) -> Value:
        if dimension.choices:
            lots = self._generator.random_sample(len(dimension.choices))
            return dimension.choices[lots.argmax()]
        low, high = dimension.low, dimension.high
        assert low is not None
        assert high is not None
        if dimension.integer:
            value = self._between(low - 0.5, high + 0.5, dimension.log)
            return int(min(max(round(value), low), high))
        return min(max(self._between(low, high, dimension.log), low), high)

    def _between(self, low: float, high: float, log: bool) -> float:
        if log:
            return math.exp(self._between(math.log(low), math.log(high), log=False))
        return low + (high - low) * self._generator.random_sample()
