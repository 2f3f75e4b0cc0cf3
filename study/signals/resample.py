"""Bringing signals to one sample rate, the same way in a study and in prediction."""

from collections.abc import Collection, Iterator
from fractions import Fraction
from functools import lru_cache

import numpy as np

from study.core.errors import UserError
from study.signals.filters import Filter, low_pass_taps

BLOCK = 1 << 19
"""Samples filtered at a time, which bounds the extra memory."""
MAX_FACTOR = 1000
WIDTH = 0.05
"""Of each filter's transition band, as a share of the lower rate."""
CUT_OFF = 0.425
"""Of the common low-pass, as a share of the lowest rate. Its stop band starts at 0.45, where our
anti-alias filter begins to fall, as a recorder's own commonly does."""


def common_low_pass(source_rates: Collection[float], rate: int) -> float | None:
    """The cut-off in Hz that hides which rate a recording came from; `None` if all had one."""
    if len(set(source_rates)) == 1:
        return None
    return round(CUT_OFF * min(rate, *source_rates), 3)


def resampled_length(length: int, source_rate: float, rate: int) -> int:
    up, down = _ratio(source_rate, rate)
    return -(-length * up // down)


def resample(
    samples: np.ndarray, source_rate: float, rate: int, low_pass: float | None = None
) -> np.ndarray:
    """The signal as float32 at `rate`, after the low-pass. Pass a study's `DataInfo` values."""
    if _ratio(source_rate, rate) == (1, 1) and low_pass is None:
        return np.asarray(samples, np.float32)
    result = np.empty(resampled_length(len(samples), source_rate, rate), np.float32)
    done = 0
    for block in resampled_blocks(samples, source_rate, rate, low_pass):
        result[done : done + len(block)] = block
        done += len(block)
    return result


def resampled_blocks(
    samples: np.ndarray, source_rate: float, rate: int, low_pass: float | None
) -> Iterator[np.ndarray]:
    """`resample`, piece by piece. The ends are mirrored, so that an offset causes no step."""
    up, down = _ratio(source_rate, rate)
    filters = _filters(up, down, low_pass / rate if low_pass else None)
    # Positions count periods of `down` samples in and `up` out, so that blocks stay in phase.
    margin = sum(one.reach // (up if one.up == one.down else down) for one in filters) + 2
    step = max(BLOCK // max(up, down), margin)
    total = resampled_length(len(samples), source_rate, rate)
    for first in range(0, -(-total // up), step):
        count = min(step * up, total - first * up)
        block = _mirrored(
            samples, (first - margin) * down, (first - (-count // up) + margin) * down
        )
        for one in filters:
            block = one(block)
        yield block[margin * up : margin * up + count].astype(np.float32)


def _mirrored(samples: np.ndarray, start: int, stop: int) -> np.ndarray:
    beyond = max(-start, 0), max(stop - len(samples), 0)
    return np.pad(samples[max(start, 0) : stop], beyond, mode="reflect")


@lru_cache(maxsize=64)
def _ratio(source_rate: float, rate: int) -> tuple[int, int]:
    if not rate / MAX_FACTOR <= source_rate <= rate * MAX_FACTOR:
        raise UserError(
            f"Cannot resample {source_rate:g} Hz to {rate} Hz: they differ more than "
            f"{MAX_FACTOR}-fold. Give sample rates in Hz."
        )
    low, high = sorted((source_rate, rate))
    small, large = Fraction(low / high).limit_denominator(10_000).as_integer_ratio()
    return (small, large) if rate < source_rate else (large, small)


@lru_cache(maxsize=8)
def _filters(up: int, down: int, cut_off: float | None) -> list[Filter]:
    """One that changes the rate, and one that cuts off at this share of the new rate."""
    filters = []
    if up != down:
        taps = low_pass_taps((0.5 - WIDTH / 2) / max(up, down), WIDTH / max(up, down))
        filters.append(Filter(taps, up, down))
    if cut_off:
        filters.append(Filter(low_pass_taps(cut_off, cut_off * WIDTH / CUT_OFF)))
    return filters
