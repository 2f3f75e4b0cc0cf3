"""Opening a signal file, and choosing the one series that is meant."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from study.signals.readers.clock import (
    LOWEST_RATE,
    check_clock,
    is_axis,
    is_clock,
    is_frequency_axis,
    rate_of,
)
from study.signals.readers.formats import naming, series_in
from study.signals.readers.series import (
    BLOCK,
    LONG,
    MAX_SAMPLES,
    MAX_SERIES,
    SPECTRUM,
    WINDOWS_HINT,
    Array,
    Series,
    Unreadable,
    may_be_windows,
)

RATE_TOLERANCE = 0.01
MAX_LISTED = 20

_RATE_NAME = re.compile(r"(fs|sr|sfreq|srate|rate|samp(le|ling)?(rate|freq(uency)?))(k?hz)?")

Named = TypeVar("Named", Series, Array)


@dataclass(frozen=True)
class Signal:
    name: str
    samples: np.ndarray
    """One-dimensional float32, as in the file: it may hold NaN."""
    sample_rate: float | None = None

    def contradicts(self, rate: float | None) -> bool:
        """Whether the file states another rate than the one that the user gives."""
        if not rate or not self.sample_rate:
            return False
        return abs(self.sample_rate / rate - 1) > RATE_TOLERANCE


def read_signal(path: Path | str, signal: str | None = None) -> Signal:
    """The series called `signal`, or the file's only one."""
    with open_signals(Path(path)) as file:
        return file.read(signal)


@contextmanager
def open_signals(path: Path, continuous: bool = False) -> Iterator["SignalFile"]:
    """Open a file for several of its series, so that it is parsed only once.

    With `continuous`, the user has said that a wide matrix holds channels and not windows.
    """
    with ExitStack() as stack:
        with naming(path):
            found = list(islice(series_in(path, stack, continuous), MAX_SERIES + 1))
            if len(found) > MAX_SERIES:
                raise Unreadable(f"has more than {MAX_SERIES} series. Split it.")
        series = [one for one in found if len(one.values) != 1 or one.position]
        numbers = {one.name: float(one.values[:1][0]) for one in found if len(one.values) == 1}
        yield SignalFile(path, series, numbers, continuous)


@dataclass(frozen=True)
class SignalFile:
    path: Path
    series: list[Series]
    numbers: dict[str, float]
    """The single numbers that the file holds beside its series, by name."""
    continuous: bool

    def read(self, signal: str | None = None) -> Signal:
        with naming(self.path):
            chosen = self._choose(signal)
            axes = self._checked_axes(chosen)
            length = len(chosen.values)
            if length > MAX_SAMPLES:
                raise Unreadable(f"has a series of more than {MAX_SAMPLES} samples. Split it.")
            samples = np.empty(length, np.float32)
            with np.errstate(over="ignore", invalid="ignore"):
                for start in range(0, length, BLOCK):
                    samples[start : start + BLOCK] = chosen.values[start : start + BLOCK]
            return Signal(chosen.name, samples, chosen.sample_rate or _rate_of_all(axes))

    def possible_rate(self) -> tuple[str, float] | None:
        """The name and value of a number that is called like a sample rate.

        It is only ever offered to the user, because `fs` may as well be the shaft's frequency.
        """
        for name, value in self.numbers.items():
            letters = re.sub("[^a-z]", "", name.lower().rpartition(".")[2])
            rate = value * 1000 if letters.endswith("khz") else value
            if _RATE_NAME.fullmatch(letters) and LOWEST_RATE <= rate < np.inf:
                return name, rate
        return None

    def _choose(self, signal: str | None) -> Series:
        long = [one for one in self.series if len(one.values) >= LONG or one.flaw] or self.series
        axes = {one for one in long if is_axis(one) or is_clock(one)}
        offered = [one for one in long if one not in axes]
        matches = matching(signal, self.series) if signal else offered
        self._refuse_windows(matches or offered)
        if not offered and axes:
            raise Unreadable(f"holds no signal, but only a time axis or counter: {_listed(long)}.")
        if not offered:
            raise Unreadable("holds no series of real numbers.")
        if not matches:
            self._refuse_flawed(offered)
            raise Unreadable(f"has no signal '{signal}'. It holds: {_listed(offered)}.")
        self._refuse_flawed(matches)
        if len(matches) > 1:
            message = (
                f"holds several series: {_listed(matches)}. "
                "Name one in the manifest's signal column, or with --signal."
            )
            if any(one.matrix or one.name.isdigit() for one in matches):
                message += f" {WINDOWS_HINT}"
            raise Unreadable(message)
        if matches[0] in axes:
            raise Unreadable(
                f"has a time axis or a counter, not a signal, in '{signal}'. "
                f"It holds: {_listed(offered)}."
            )
        return matches[0]

    @staticmethod
    def _refuse_flawed(candidates: list[Series]) -> None:
        if all(one.flaw for one in candidates):
            raise Unreadable(candidates[0].flaw)

    def _refuse_windows(self, candidates: list[Series]) -> None:
        """Refuse what may run across windows: a lane of a wide matrix, or their labels."""
        if self.continuous:
            return
        lengths = {len(one.values) for one in candidates}
        for matrix in dict.fromkeys(one.matrix for one in self.series):
            if matrix and matrix.may_be_windows and lengths & set(matrix.shape):
                raise may_be_windows(matrix)

    def _checked_axes(self, chosen: Series) -> list[Series]:
        """The axes beside the series, once they have shown it to be one run over time."""
        length = len(chosen.values)
        beside = [one for one in self.series if one is not chosen and len(one.values) == length]
        axes = [one for one in beside if is_axis(one) or is_clock(one)]
        # An axis in another group serves only if that group has no signal of its own.
        taken = {_group(one) for one in beside if one not in axes} - {""}
        own = [axis for axis in axes if _group(axis) == _group(chosen)]
        axes = own or [axis for axis in axes if _group(axis) not in taken]
        clocks = [axis for axis in axes if is_clock(axis)]
        spectral = [axis for axis in axes if is_frequency_axis(axis)]
        if spectral and not clocks:
            raise Unreadable(f"has the frequency axis '{spectral[0].name}', so it {SPECTRUM}")
        for clock in clocks:
            check_clock(clock, beside)
        return axes


def _group(series: Series) -> str:
    """The struct, group or sheet that the series is in."""
    return series.name.rpartition(".")[0]


def _rate_of_all(axes: list[Series]) -> float | None:
    rates = {rate_of(axis) for axis in axes} - {None}
    return rates.pop() if len(rates) == 1 else None


def matching(name: str, items: Sequence[Named]) -> list[Named]:
    """Match by the exact name, else whatever the case, unit or enclosing struct, else by number."""
    word = name.strip().lower()
    loose = re.compile(rf"(.*\.)?{re.escape(word)}\s*([(\[][^\d].*[)\]])?")
    return (
        [item for item in items if item.name == name]
        or [item for item in items if item.name.lower() == word]
        or [item for item in items if loose.fullmatch(item.name.lower())]
        or [item for item in items if item.name.lower() == word.strip("/").replace("/", ".")]
        or [item for item in items if isinstance(item, Series) and str(item.position) == word]
    )


def _listed(series: list[Series]) -> str:
    text = ", ".join(map(_described, series[:MAX_LISTED]))
    if len(series) > MAX_LISTED:
        text += f" and {len(series) - MAX_LISTED} more"
    if flaw := next((one.flaw for one in series if one.flaw), None):
        text += f". The file {flaw.rstrip('.')}"
    return text


def _described(series: Series) -> str:
    if series.flaw:
        return f"{series.name} (empty or unreadable)"
    if series.name.isdigit():
        return f"{series.name} (starts {', '.join(f'{value:g}' for value in series.values[:2])})"
    return f"{series.name} ({len(series.values)} samples)"
