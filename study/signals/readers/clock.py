"""Time columns: telling them from signals, checking them, and the sample rate that they state."""

import re
from typing import Any

import numpy as np

from study.signals.readers.series import BLOCK, Series, Unreadable, interleaved

LOWEST_RATE = 100
HEAD = 4096
"""The values from which a series is judged to be an axis."""

_TIME_WORDS = re.compile(r"t|times?|timestamps?|datetime|seconds?|secs?|zeit|temps|xvalue")
_FILLERS = re.compile(r"in|stamps?|axis|vec(tor)?|data|values?|rel(ative)?|abs(olute)?|elapsed")
_FREQUENCY_WORDS = re.compile(r"freq[a-z]*|k?hz|cpm|orders?")
_SECONDS = {
    "s|secs?|seconds?|sek(unden)?": 1.0,
    "ms|msecs?|millis(ec[a-z]*)?": 1e-3,
    "[uµμ]s|[uµμ]secs?|micros(ec[a-z]*)?": 1e-6,
    "ns|nsecs?|nanos(ec[a-z]*)?": 1e-9,
    "mins?|minutes?": 60.0,
    "h|hrs?|hours?": 3600.0,
    "d|days?": 86400.0,
}


def seconds_in(unit: str) -> float | None:
    """The length of a unit of time, or `None` if the unit is not known."""
    for spellings, seconds in _SECONDS.items():
        if re.fullmatch(spellings, unit.strip(" .").lower()):
            return seconds
    return None


def seconds_of(stamps: Any) -> np.ndarray:
    """A pandas column of dates with times as seconds since 2000, or NaN where a cell is none."""
    import pandas as pd

    moments = pd.to_datetime(stamps, format="ISO8601", errors="coerce", utc=True)
    return (moments - pd.Timestamp("2000-01-01", tz="UTC")).dt.total_seconds().to_numpy(float)


def names_time(name: str) -> bool:
    return any(map(_TIME_WORDS.fullmatch, _words(name)))


def names_frequency(name: str) -> bool:
    return any(map(_FREQUENCY_WORDS.fullmatch, _words(name)))


def rounded_rate(rate: float, doubt: float) -> float:
    """The roundest rate that differs from this one by no more than the share `doubt`."""
    candidates = (float(f"{rate:.{digits}g}") for digits in range(1, 18))
    return next(near for near in candidates if abs(near - rate) <= doubt * rate)


def is_axis(series: Series) -> bool:
    """Whether the series only ever rises, as times and row numbers do and vibration does not."""
    head = np.asarray(series.values[:HEAD], float)
    if len(head) < 3 or not (head[1:] >= head[:-1]).all() or head[-1] == head[0]:
        return False
    # A signal may open with silence and a step.
    return 50 * int(np.count_nonzero(np.diff(head))) >= len(head)


def is_clock(series: Series) -> bool:
    """Whether the series is a column of times, even if they restart or run backward."""
    is_named = names_time(series.name)
    is_first = series.position == 1 or series.name == "1" or series.name.endswith("[1]")
    if not is_named and not (is_first and _is_nameless(series) and _is_fractional(series)):
        return False
    with np.errstate(invalid="ignore"):
        steps = np.diff(np.asarray(series.values[:HEAD], float))
    fewer, more = sorted([int((steps > 0).sum()), int((steps < 0).sum())])
    return more >= max(20 * fewer, len(steps) / 50, 2)


def is_frequency_axis(series: Series) -> bool:
    """Whether the series is the even scale of a spectrum, which a rising shaft speed is not."""
    return names_frequency(series.name) and is_axis(series) and _step(series) is not None


def check_clock(clock: Series, beside: list[Series]) -> None:
    """Refuse times which show that the rows are not one run of samples, in order."""
    _check_turns(clock, beside)
    where = f"has a time column, {clock.name}, that"
    for start in range(0, len(clock.values) - 1, BLOCK):
        times = np.asarray(clock.values[start : start + BLOCK + 1], float)
        steps = np.diff(times)
        if (steps < 0).sum() > (steps > 0).sum():
            raise Unreadable(f"{where} runs backward. Sort the rows with the oldest first.")
        if (steps < 0).any():
            verb, at = "restarts", int(np.argmax(steps < 0))
        elif (jump := _first_jump(steps)) is not None:
            verb, at = "jumps", jump
        else:
            continue
        raise Unreadable(
            f"{where} {verb} at sample {start + at + 2}, from {times[at]:.12g} to "
            f"{times[at + 1]:.12g}. Save each run in a file of its own, or delete the column if "
            "the samples do follow one another evenly."
        )


def rate_of(axis: Series) -> float | None:
    """The rate, if the axis is an even scale of time, rounded as far as its own digits are."""
    unit = _unit_of(axis)
    even = _step(axis) if unit else None
    if unit is None or even is None:
        return None
    step, doubt = even
    rate = 1 / (step * unit)
    if rate < LOWEST_RATE * (1 - doubt):
        return None
    return rounded_rate(rate, doubt)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", name.lower().replace("x_value", "xvalue"))


def _is_nameless(series: Series) -> bool:
    """Whether the series is known by its number alone, in a table or in a matrix."""
    return series.matrix is not None or not _words(series.name)


def _is_fractional(series: Series) -> bool:
    head = np.asarray(series.values[:HEAD], float)
    return bool((head != np.round(head)).any())


def _unit_of(axis: Series) -> float | None:
    """The seconds in the axis's unit. It is `None` unless the axis is time, in a known unit."""
    if _is_nameless(axis):
        return 1.0
    words = _words(axis.name)
    time_words = [index for index, word in enumerate(words) if _TIME_WORDS.fullmatch(word)]
    units = [seconds for word in words if (seconds := seconds_in(word))]
    if not time_words:
        # A column called "ms" counts samples' times, but one called "minute" is part of a date.
        return units[-1] if units and units[-1] < 1 else None
    for word in words[time_words[-1] + 1 :]:
        if not seconds_in(word) and not _FILLERS.fullmatch(word):
            return None
    if re.search(r"[(\[][^)\]]*(\d[^)\]]*[^\W\d]|%)", axis.name):  # A scaled unit, as in (0.1 ms).
        return None
    return units[-1] if units else 1.0


def _step(axis: Series) -> tuple[float, float] | None:
    """The step of an evenly rising axis, and the share by which its rounding may have moved it."""
    count = len(axis.values)
    first, last = float(axis.values[:1][0]), float(axis.values[count - 1 :][0])
    step = (last - first) / (count - 1)
    if not 0 < step < np.inf:
        return None
    jitter = 0.0
    for start in range(0, count, BLOCK):
        times = np.asarray(axis.values[start : start + BLOCK], float)
        even = first + step * np.arange(start, start + len(times))
        jitter = max(float(np.abs(times - even).max()), jitter)
    doubt = 2 * jitter / (last - first) + 1e-9
    return (step, doubt) if doubt < 0.005 else None


def _first_jump(steps: np.ndarray) -> int | None:
    """The first step that is far longer than rounding and the clock's own jitter explain."""
    ticks = np.flatnonzero(steps > 0)
    if len(ticks) < 3:
        return None
    # Rows that share a rounded time share the step that follows them.
    paces = steps[ticks[1:]] / np.diff(ticks)
    low, high = np.percentile(paces, [5, 95])
    jumps = ticks[1:][paces > 2.5 * high + 5 * (high - low)]
    return int(jumps[0]) if len(jumps) else None


def _check_turns(clock: Series, beside: list[Series]) -> None:
    """Refuse a table that repeats each time for every number in a column of channels."""
    times = np.asarray(clock.values[:HEAD], float)
    channels = int(np.argmax(times != times[0]))
    if not 2 <= channels <= 64:
        return
    for series in beside:
        keys = np.asarray(series.values[:HEAD], float)
        if len(set(keys[:channels])) == channels and (keys[channels:] == keys[:-channels]).all():
            raise interleaved(series.name, [f"{key:g}" for key in keys[:channels]])
