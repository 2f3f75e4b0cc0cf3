"""Intervals and paired tests whose unit is the seed, the bearing or the recording."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

ALPHA = 0.05
NO_INTERVAL = (np.nan, np.nan)
ROLES = 2
"""A unit is tested in some splits and trained on in others. Leaving it out of the scores shows
only the first effect. The second can be as large, as it is for a model that learns nothing."""


class Score(NamedTuple):
    """A measured value, with its 95% interval if it has one."""

    value: float
    low: float = math.nan
    high: float = math.nan

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.low)


@dataclass(frozen=True)
class Estimate:
    values: np.ndarray
    """A line per seed. Column 0 is the score, and column 1 + b the score without block b."""
    kinds: np.ndarray | None = None
    """Each block's faults as a number, -1 if it was never tested. `None`: the unit is the seed."""
    step: float = 0
    """What one window changes. Seeds that agree exactly may still differ by less than this."""
    fraction: bool = True
    """Whether it lies between 0 and 1."""
    units: int | None = None
    """How many bearings or recordings the score rests on. `None`: one for each tested block."""

    @property
    def blocks(self) -> int:
        """How many blocks were tested; 0 where the unit is the seed."""
        return 0 if self.kinds is None else int((self.kinds >= 0).sum())

    @cached_property
    def mean(self) -> float:
        return float(self.values[:, 0].sum()) / len(self.values)

    @cached_property
    def spread(self) -> tuple[float, float]:
        """The standard error and its degrees of freedom; NaN with fewer than two units."""
        seeds = len(self.values)
        # A study has tens of thousands of estimates of a few numbers each, for which plain floats
        # are quicker than arrays.
        parts: list[tuple[float, int]] = []
        if seeds > 1:
            squares = sum((score - self.mean) ** 2 for score in self.values[:, 0].tolist())
            parts.append((max(squares / (seeds - 1), self.step**2 / 6) / seeds, seeds - 1))
        if self.kinds is not None:
            tested = self.kinds >= 0
            kinds = self.kinds[tested]
            if len(kinds) < 2:
                return NO_INTERVAL
            without = self.values.sum(0)[1:][tested] / seeds
            shares = ROLES * (without - without.sum() / len(kinds)) ** 2 * (1 - 1 / len(kinds))
            # Often one fault type holds nearly all the variance, and only its blocks count.
            by_kind: dict[int, list[float]] = {}
            for kind, share in zip(kinds.tolist(), shares.tolist(), strict=True):
                by_kind.setdefault(kind, []).append(share)
            parts += [(sum(own), max(len(own) - 1, 1)) for own in by_kind.values()]
        if not parts:
            return NO_INTERVAL
        total = sum(variance for variance, _ in parts)
        if total < 1e-24:
            return 0.0, float(sum(freedom for _, freedom in parts))
        weighted = sum(variance**2 / freedom for variance, freedom in parts)
        return math.sqrt(total), total**2 / weighted

    def score(self) -> Score:
        return Score(self.mean, *self.interval())

    def interval(self) -> tuple[float, float]:
        """The 95% interval of a quantity that cannot be negative."""
        low, high = self.symmetric_interval()
        if self.kinds is not None and self.fraction and np.isfinite(low):
            return _binomial(self.mean, (high - low) / 2, self.units or self.blocks)
        ceiling = 1 if self.fraction else np.inf
        return float(np.maximum(low, 0)), float(np.minimum(high, ceiling))

    def is_above(self, level: float) -> bool:
        """Whether a score over bearings or recordings can be told from a lower level.

        The t-test has to say so, and so has the binomial bound on all the units. `interval` joins
        the two by shrinking their number, which near 100% can reach far below both.
        """
        by_spread = self.symmetric_interval()[0]
        by_count = _binomial(self.mean, 0, self.units or self.blocks)[0]
        return min(by_spread, by_count) > level

    def symmetric_interval(self) -> tuple[float, float]:
        from scipy.special import stdtrit

        error, freedom = self.spread
        margin = float(stdtrit(freedom, 1 - ALPHA / 2)) * error
        return self.mean - margin, self.mean + margin

    def p_value(self) -> float:
        """Two-sided, against a mean of zero."""
        from scipy.special import stdtr

        error, freedom = self.spread
        if error == 0 and abs(self.mean) < 1e-12:
            return 1.0
        if error == 0:
            # Every unit shows the same difference, which is as much as a sign test can see.
            return 0.5 ** ((self.blocks or len(self.values)) - 1)
        return float(2 * stdtr(freedom, -abs(self.mean) / error))

    def minus(self, other: "Estimate") -> "Estimate":
        """The paired difference. Both have the same seeds and blocks, in the same order."""
        return replace(self, values=self.values - other.values, fraction=False)


def mean_of(estimates: Sequence[Estimate]) -> Estimate:
    values = np.mean([estimate.values for estimate in estimates], 0)
    step = min(estimate.step for estimate in estimates) / len(estimates)
    return replace(estimates[0], values=values, step=step)


def _binomial(score: float, margin: float, units: int) -> tuple[float, float]:
    """Korn and Graubard's interval: Clopper-Pearson at the sample size that has this margin.

    That size is at most the number of units. A score near 100% varies little between them,
    which does not show that the next one would be as easy.
    """
    from scipy.special import betaincinv, ndtri

    variance = score * (1 - score)
    size = float(units)
    if margin > 1e-9 and variance > 1e-12:
        size = min(size, variance * (ndtri(1 - ALPHA / 2) / margin) ** 2)
    right, wrong = size * score, size * (1 - score)
    low = betaincinv(right, wrong + 1, ALPHA / 2) if right > 1e-9 else 0
    high = betaincinv(right + 1, wrong, 1 - ALPHA / 2) if wrong > 1e-9 else 1
    return float(low), float(high)


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Holm's adjusted p-values. A test that could not be made (NaN) stays NaN, and counts."""
    p = np.asarray(p_values, float)
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)
