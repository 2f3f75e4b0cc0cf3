"""What the guard has to know about a task's recordings. Drivers work it out, without torch."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from study.core.recording import Recording
from study.signals.resample import CUT_OFF
from study.store.tasks import FINAL_TRAIN, TRAIN, StoredTask

Unit = Literal["time", "condition", "recording", "bearing", "rig"]

FLAT_SHARE = 0.9
"""Of a low-pass's cut-off, the part in which it leaves the signal as it is."""


@dataclass(frozen=True)
class Grouping:
    top: float
    """The highest frequency in Hz that all recordings have in full."""
    unit: Unit
    """The largest thing that was new to the model when it was validated."""
    units: np.ndarray
    """For each of the data's signals, the number of its unit."""
    recordings: np.ndarray
    """For each signal, a number that it shares with the other cuts of its recording."""


def grouping_of(task: StoredTask, sensor: str) -> Grouping:
    data, unit = task.data, _validated_unit(task, sensor)
    lowest_rate = min(data.sample_rate, *(r.source_rate for r in data.recordings))
    return Grouping(
        top=FLAT_SHARE * CUT_OFF * lowest_rate,
        unit=unit,
        units=_numbered(_unit_of(recording, unit) for recording in data.recordings),
        recordings=_numbered((r.unit("recording"), r.sensor, r.label) for r in data.recordings),
    )


def _validated_unit(task: StoredTask, sensor: str) -> Unit:
    """The audit tells what the suites have that training lacks, whatever the protocol."""
    if "rig" in task.protocol.reads or "rigs" in task.protocol.apart:
        return "rig"
    overlaps = [o for o in task.audit if o.sensor == sensor and o.parts[0] in (TRAIN, FINAL_TRAIN)]
    if any(overlap.bearings == 0 for overlap in overlaps):
        return "bearing"
    if "recordings" in task.protocol.apart:
        return "recording"
    has_conditions = any(recording.condition is not None for recording in task.data.recordings)
    if has_conditions and any(overlap.conditions == 0 for overlap in overlaps):
        return "condition"
    if any(not overlap.recordings for overlap in overlaps):
        return "recording"
    return "time"


def _unit_of(recording: Recording, unit: Unit) -> Hashable:
    if unit == "rig":
        return recording.source, recording.rig
    if unit == "condition":
        return recording.condition
    if unit == "time":
        return None
    return recording.unit(unit)


def _numbered(names: Iterable[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names])
