"""A trial's outputs on its validation windows. They calibrate its finals and the deployed model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from study.store.files import digest, read_arrays, write_arrays
from study.store.folder import Study
from study.store.records import Trial


@dataclass(frozen=True)
class HeldOut:
    """One model of a trial on one validation suite."""

    group: str
    """The group of test suites that this one stands for."""
    recording: np.ndarray
    target: np.ndarray
    outputs: np.ndarray
    """These three have a row per window."""
    trained: np.ndarray
    """The indices of the recordings that the model was trained on."""
    shares: np.ndarray
    """For yes/no labels, the share of its training windows that have each."""

    def of(self, recordings: np.ndarray) -> Self:
        """Only the windows of these recordings."""
        rows = np.isin(self.recording, recordings)
        return replace(
            self,
            recording=self.recording[rows],
            target=self.target[rows],
            outputs=self.outputs[rows],
        )


def write_held_out(study: Study, trial: Trial, parts: Sequence[HeldOut]) -> None:
    arrays = {
        f"{index}.{field.name}": getattr(part, field.name)
        for index, part in enumerate(parts)
        for field in fields(part)
    }
    if arrays:
        write_arrays(_path(study, trial), arrays)


def read_held_out(study: Study, trial: Trial) -> list[HeldOut]:
    """Empty for a trial that did not complete, or that ran before these were stored."""
    path = _path(study, trial)
    if not path.exists():
        return []
    parts: dict[int, dict[str, Any]] = defaultdict(dict)
    for key, array in read_arrays(path).items():
        index, _, name = key.partition(".")
        parts[int(index)][name] = str(array) if name == "group" else array
    return [HeldOut(**parts[index]) for index in sorted(parts)]


def _path(study: Study, trial: Trial) -> Path:
    return study.path / "held-out" / f"{trial.trial}-{digest([trial.cell, trial.settings])}.npz"
