"""What a model is asked to say about a recording."""

from collections.abc import Sequence

import numpy as np

from study.core.errors import UserError
from study.core.labels import FAULTS
from study.core.recording import Recording
from study.settings.sections import Labels

MAX_CLASSES = 1000


def class_of(recording: Recording, labels: Labels) -> str:
    if labels == "classes":
        return recording.label
    if recording.fault is None:
        raise UserError(
            f"labels={labels} needs each recording's faults (normal, or {', '.join(FAULTS)}), and "
            f"the label '{recording.label}' does not tell. Add a fault column to the manifest."
        )
    return recording.fault


def outputs_of(recording: Recording, labels: Labels) -> tuple[str, ...]:
    """The outputs of the model that are true of the recording: its class, or each of its faults."""
    name = class_of(recording, labels)
    return (recording.faults or ()) if labels == "flags" else (name,)


def label_names(recordings: Sequence[Recording], labels: Labels) -> tuple[str, ...]:
    """The names of the model's outputs."""
    classes = tuple(dict.fromkeys(class_of(recording, labels) for recording in recordings))
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise UserError(f"A study needs 2 to {MAX_CLASSES} classes; the data has {len(classes)}.")
    if labels != "flags":
        return classes
    faults = {fault for recording in recordings for fault in outputs_of(recording, labels)}
    return (*(fault for fault in FAULTS if fault in faults), *sorted(faults - set(FAULTS)))


def target_of(recording: Recording, labels: Labels, names: tuple[str, ...]) -> np.ndarray:
    outputs = outputs_of(recording, labels)
    if labels == "flags":
        return np.array([name in outputs for name in names], np.float32)
    return np.array(names.index(outputs[0]))
