"""A signal file of any source. A CWRU record is known by its variables, and tells more."""

from dataclasses import dataclass
from pathlib import Path

from study.core.errors import UserError
from study.signals.readers import Signal, SignalFile, open_signals
from study.sources.cwru.catalogue import RPM, identify

CWRU_SENSORS = ("DE", "FE", "BA")


@dataclass(frozen=True)
class SourceSignal(Signal):
    rpm: float | None = None
    """The nominal speed, which only a CWRU record tells."""


def read_signal(
    path: Path | str, signal: str | None = None, sensor: str | None = None
) -> SourceSignal:
    with open_signals(Path(path)) as file:
        return read_from(file, signal, sensor)


def read_from(file: SignalFile, signal: str | None, sensor: str | None) -> SourceSignal:
    """The series called `signal`, or the file's only one, or in a CWRU record the sensor's."""
    found = file.read(_cwru_variable(file, signal or sensor) or signal)
    for record in identify([found.name]):
        return SourceSignal(found.name, found.samples, float(record.sample_rate), RPM[record.load])
    return SourceSignal(found.name, found.samples, found.sample_rate)


def _cwru_variable(file: SignalFile, word: str | None) -> str | None:
    """The variable that a sensor's name stands for, if the file is one CWRU record."""
    names = {series.name for series in file.series}
    records = identify(names)
    if len(records) != 1 or not word:
        return None
    (record,) = records
    for sensor in CWRU_SENSORS:
        variable = record.variable(sensor)
        if word.strip().lower() not in (sensor.lower(), variable.lower()):
            continue
        reason = record.lacks(sensor)
        if reason or variable not in names:
            because = f" ({reason})" if reason else ""
            raise UserError(
                f"{file.path} is CWRU record {record.number} and has no {sensor} signal{because}. "
                "Choose another sensor."
            )
        return variable
    return None
