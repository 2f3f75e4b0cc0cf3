"""What a model is asked to say about a recording."""

from collections.abc import Sequence

import numpy as np

from study.core.errors import UserError
from study.settings.sections import Labels
from study.store.records import FLAGS, Recording

MAX_CLASSES = 1000


def class_of(recording: Recording, labels: Labels) -> str:
    if labels == "classes":
        return recording.label
    if recording.fault is None:
        raise UserError(
            f"labels={labels} needs each recording's fault (normal, inner, outer or ball), and "
            f"the label '{recording.label}' does not tell. Add a fault column to the manifest."
        )
    return recording.fault


def label_names(recordings: Sequence[Recording], labels: Labels) -> tuple[str, ...]:
    """The names of the model's outputs."""
    found = tuple(dict.fromkeys(class_of(recording, labels) for recording in recordings))
    if not 2 <= len(found) <= MAX_CLASSES:
        raise UserError(f"A study needs 2 to {MAX_CLASSES} classes; the data has {len(found)}.")
    return FLAGS if labels == "flags" else found


def target_of(recording: Recording, labels: Labels, names: tuple[str, ...]) -> np.ndarray:
    name = class_of(recording, labels)
    if labels == "flags":
        return np.array([name == flag for flag in names], np.float32)
    return np.array(names.index(name))


def context_of(recording: Recording) -> list[float]:
    """Nominal speed and geometry, the only facts about a recording that reach a model."""
    geometry = recording.geometry
    orders = [geometry.bpfi, geometry.bpfo, geometry.bsf, geometry.ftf] if geometry else [0.0] * 4
    return [recording.rpm or 0.0, *orders]
