"""Time columns: telling them from signals, and the sample rate that they state."""

import re

import numpy as np

from study.signals.readers.series import BLOCK, Series

LOWEST_RATE = 100

_TIME = re.compile(r"(?<![a-z])(t|times?|timestamps?|seconds?|secs?|zeit|temps|x_value)(?![a-z])")
_UNITS = {"ms|msec|millisec[a-z]*": 1e-3, "[uµμ]s|usec|microsec[a-z]*": 1e-6, "ns": 1e-9}


def is_axis(series: Series) -> bool:
    """Whether the series only ever rises, as times and row numbers do and vibration does not."""
    head = np.asarray(series.values[:4096], float)
    if len(head) < 3 or not (head[1:] >= head[:-1]).all() or head[-1] == head[0]:
        return False
    # A signal may open with silence and a step.
    return 50 * int(np.count_nonzero(np.diff(head))) >= len(head)


def rate_of(axis: Series) -> float | None:
    """The rate, if the axis is an even scale of time, rounded as far as its own digits are."""
    count, name = len(axis.values), axis.name.lower()
    first, last = float(axis.values[:1][0]), float(axis.values[count - 1 :][0])
    step = (last - first) / (count - 1)
    units = [u for words, u in _UNITS.items() if re.search(f"(?<![a-z])({words})(?![a-z])", name)]
    named = _TIME.search(name) or units or not re.search("[a-z]", re.sub(r".*\[\d+]$", "", name))
    if not named or not 0 < step < np.inf:
        return None
    jitter = 0.0
    for start in range(0, count, BLOCK):
        times = np.asarray(axis.values[start : start + BLOCK], float)
        even = first + step * np.arange(start, start + len(times))
        jitter = max(float(np.abs(times - even).max()), jitter)
    rate = 1 / (step * (units[0] if units else 1))
    doubt = 2 * jitter / (last - first) + 1e-9
    if not doubt < 0.005 or rate < LOWEST_RATE * (1 - doubt):
        return None
    rounded = (float(f"{rate:.{digits}g}") for digits in range(1, 12))
    return next(near for near in rounded if abs(near - rate) <= doubt * rate)
