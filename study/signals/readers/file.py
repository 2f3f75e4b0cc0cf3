"""Opening a signal file, and choosing the one series that is meant."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from study.core.errors import UserError
from study.signals.readers import binary, delimited, matlab
from study.signals.readers.clock import is_axis, rate_of
from study.signals.readers.series import BLOCK, MAX_SAMPLES, MAX_SERIES, Series, Unreadable
from study.sources.cwru.catalogue import RPM, identify

SUFFIXES = {
    ".mat": matlab.read,
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat", ".asc", ".lvm"), delimited.read),
    **dict.fromkeys((".npy", ".npz"), binary.numpy),
    ".wav": binary.wav,
    **dict.fromkeys((".parquet", ".pq"), binary.parquet),
    ".tdms": binary.tdms,
}
RATE_TOLERANCE = 0.01
LONG = 64
"""Shorter series, such as a few settings, are not taken for the signal."""


@dataclass(frozen=True)
class Signal:
    samples: np.ndarray
    """One-dimensional float32, as in the file: it may hold NaN."""
    sample_rate: float | None = None
    rpm: float | None = None
    """The nominal speed, which only a CWRU record tells."""

    def contradicts(self, rate: float | None) -> bool:
        """Whether the file states another rate than the one that the user gives."""
        return bool(rate and self.sample_rate and abs(self.sample_rate / rate - 1) > RATE_TOLERANCE)


def read_signal(path: Path | str, signal: str | None = None, sensor: str | None = None) -> Signal:
    """The series called `signal`, or the file's only one, or in a CWRU record the sensor's."""
    with open_signals(Path(path)) as file:
        return file.read(signal, sensor)


@contextmanager
def open_signals(path: Path) -> Iterator["SignalFile"]:
    """For several series of one file, which is then parsed only once."""
    with ExitStack() as stack:
        with _naming(path):
            series = list(islice(_reader(path)(path, stack), MAX_SERIES + 1))
            if len(series) > MAX_SERIES:
                raise Unreadable(f"has more than {MAX_SERIES} series. Split it.")
        yield SignalFile(path, series)


def _reader(path: Path) -> Callable[[Path, ExitStack], Iterator[Series]]:
    if not path.is_file():
        raise Unreadable("is not a file." if path.exists() else "does not exist.")
    with path.open("rb") as file:
        start = file.read(16)
    if not start:
        raise Unreadable("is empty.")
    suffix = ".mat" if re.match(rb"MATLAB \d\.\d MAT", start) else path.suffix.lower()
    # Instruments write text under endings such as ".39", or none.
    if suffix not in SUFFIXES and re.search("[a-z]", suffix):
        raise Unreadable(f"has an unknown format. Save it as one of {', '.join(SUFFIXES)}.")
    return SUFFIXES.get(suffix, delimited.read)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise UserError(f"{path} {error}") from error
    except Exception as error:  # The libraries raise errors of many kinds on damaged files.
        cause = str(getattr(error, "strerror", None) or error).strip().rstrip(".")[:200]
        raise UserError(
            f"{path} cannot be read: {cause or type(error).__name__}. Copy or export it again."
        ) from error


@dataclass(frozen=True)
class SignalFile:
    path: Path
    series: list[Series]

    def read(self, signal: str | None = None, sensor: str | None = None) -> Signal:
        with _naming(self.path):
            chosen = self._cwru_channel(signal or sensor) or self._choose(signal)
            length = len(chosen.values)
            if length > MAX_SAMPLES:
                raise Unreadable(f"has a series of more than {MAX_SAMPLES} samples. Split it.")
            samples = np.empty(length, np.float32)
            with np.errstate(over="ignore", invalid="ignore"):
                for start in range(0, length, BLOCK):
                    samples[start : start + BLOCK] = chosen.values[start : start + BLOCK]
            for entry in identify([chosen.name]):
                return Signal(samples, float(entry.sample_rate), RPM[entry.load])
            return Signal(samples, chosen.sample_rate or self._clock_rate(chosen))

    def _cwru_channel(self, word: str | None) -> Series | None:
        by_name = {series.name: series for series in self.series}
        entries = identify(by_name)
        if len(entries) != 1 or not word:
            return None
        for sensor in ("DE", "FE", "BA"):
            variable = entries[0].variable(sensor)
            if word.strip().lower() in (sensor.lower(), variable.lower()):
                if (reason := entries[0].lacks(sensor)) or variable not in by_name:
                    raise Unreadable(
                        f"is CWRU record {entries[0].number} and has no {sensor} signal"
                        f"{f' ({reason})' if reason else ''}. Choose another sensor."
                    )
                return by_name[variable]
        return None

    def _choose(self, signal: str | None) -> Series:
        long = [series for series in self.series if len(series.values) >= LONG] or self.series
        offered = [series for series in long if len(long) == 1 or not is_axis(series)] or long
        if not offered:
            raise Unreadable("holds no series of real numbers.")
        matches = _matches(signal, self.series) if signal else offered
        if len(matches) == 1:
            if matches[0] in long and matches[0] not in offered:
                raise Unreadable(
                    f"has a time axis or a counter, not a signal, in '{signal}'. "
                    f"It holds: {_listed(offered)}."
                )
            return matches[0]
        if signal and not matches:
            raise Unreadable(f"has no signal '{signal}'. It holds: {_listed(offered)}.")
        raise Unreadable(
            f"holds several series: {_listed(matches)}. "
            "Name one in the manifest's signal column, or with --signal."
        )

    def _clock_rate(self, chosen: Series) -> float | None:
        beside = (s for s in self.series if s is not chosen and len(s.values) == len(chosen.values))
        rates = {rate_of(series) for series in beside if is_axis(series)} - {None}
        return rates.pop() if len(rates) == 1 else None


def _matches(signal: str, series: list[Series]) -> list[Series]:
    """By the exact name; else whatever the case, unit or enclosing struct; else by number."""
    word = signal.strip().lower()
    loose = re.compile(rf"(.*\.)?{re.escape(word)}\s*([(\[][^\d].*[)\]])?")
    return (
        [s for s in series if s.name == signal]
        or [s for s in series if s.name.lower() == word]
        or [s for s in series if loose.fullmatch(s.name.lower())]
        or [s for s in series if str(s.position) == word]
    )


def _listed(series: list[Series]) -> str:
    def shown(one: Series) -> str:
        if one.name.isdigit():
            return f"{one.name} (starts {', '.join(f'{v:g}' for v in one.values[:2])})"
        return f"{one.name} ({len(one.values)} samples)"

    more = f" and {len(series) - 20} more" if len(series) > 20 else ""
    return ", ".join(map(shown, series[:20])) + more
