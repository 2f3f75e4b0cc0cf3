"""What a model is asked about: signals with their rate, read from a file or given as arrays."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from study.core.errors import UserError
from study.signals.readers import open_signals, open_windows
from study.sources.files import SourceSignal, read_from


@dataclass(frozen=True)
class Facts:
    """What the user says about a file."""

    signal: str | None = None
    sample_rate: float | None = None
    rpm: float | None = None
    geometry: Sequence[float] | None = None
    at: Sequence[int] = ()
    """First samples of the wanted windows, at the study's rate. Default: all, end to end."""
    windows_in: str | None = None
    labels_in: str | None = None
    """These two mean what the manifest's columns do. The labels are only left out."""
    gain: float | None = None
    """The factor that brings the samples to the unit of the study's data."""
    sensor: str | None = None
    """The sensor that a manifest names for it."""


@dataclass(frozen=True)
class Source:
    """The files that hold one recording. There are several only where each has some channels."""

    name: str
    files: tuple[tuple[Path, Facts], ...]

    @property
    def facts(self) -> Facts:
        return self.files[0][1]


@dataclass(frozen=True)
class Input:
    """One recording, or one window that was cut beforehand."""

    name: str
    channels: Sequence[np.ndarray]
    """As they were recorded, before any filter."""
    rate: float
    rpm: float | None = None
    gain: float = 1.0


def inputs_of(source: Source, sensor: str) -> Iterator[Input]:
    """`sensor` is the model's, such as `DE` or `DE+FE`."""
    sensors, (path, facts) = sensor.split("+"), source.files[0]
    if len(source.files) > 1:
        pairs = zip(source.files, sensors, strict=True)
        yield _input(source.name, [_read(*file, [one])[0] for file, one in pairs], facts)
    elif facts.windows_in in ("rows", "columns"):
        skipped = facts.labels_in.split(",") if facts.labels_in else []
        with open_windows(path, facts.windows_in, facts.signal, skipped) as windows:
            channels = _channels(path, windows.samples.shape[1], sensors)
            for number, window in enumerate(windows.samples, 1):
                signals = [SourceSignal("", window[i].astype(np.float32)) for i in channels]
                yield _input(f"{source.name}#{number}", signals, facts, rate_of=source.name)
    else:
        yield _input(source.name, _read(path, facts, sensors), facts)


def _input(name: str, signals: list[SourceSignal], facts: Facts, rate_of: str = "") -> Input:
    told, given, file = signals[0].sample_rate, facts.sample_rate, rate_of or name
    if signals[0].contradicts(given):
        raise UserError(f"{file} was sampled at {told:g} Hz, not at the given {given:g} Hz.")
    if not (rate := given or told):
        raise UserError(f"{file} does not tell its sample rate. Give it with --sample-rate.")
    if any(signal.contradicts(rate) for signal in signals):
        raise UserError(f"The channels of {file} have different sample rates. Give them one.")
    channels = [signal.samples for signal in signals]
    return Input(name, channels, rate, facts.rpm or signals[0].rpm, facts.gain or 1.0)


def _read(path: Path, facts: Facts, sensors: list[str]) -> list[SourceSignal]:
    names: list[str | None] = [facts.signal]
    if len(sensors) == 1:
        sensors = [facts.sensor or sensors[0]]
    else:
        names = [*(facts.signal.split(",") if facts.signal else sensors)]
    if len(names) != len(sensors):
        raise UserError(f"This model reads {'+'.join(sensors)}: give --signal a name for each.")
    with open_signals(path, continuous=facts.windows_in == "none") as file:
        pairs = zip(names, sensors, strict=True)
        return [read_from(file, name, sensor) for name, sensor in pairs]


def _channels(path: Path, count: int, sensors: list[str]) -> list[int]:
    """The index of each of the model's sensors among the channels of a window."""
    if count == len(sensors) == 1:
        return [0]
    numbers = [re.fullmatch(r"(?:.*-)?ch(\d+)", sensor) for sensor in sensors]
    channels = [int(found[1]) - 1 for found in numbers if found]
    if len(channels) < len(sensors) or not all(0 <= index < count for index in channels):
        raise UserError(
            f"The windows of {path} have {count} channels, and this model reads "
            f"{'+'.join(sensors)}. Save the windows of that sensor alone."
        )
    return channels
