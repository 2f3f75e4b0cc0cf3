"""A final's answers on its suites, and their file."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from study.store.files import read_arrays, write_arrays

_ARRAYS = ("recording", "position", "target", "probabilities", "features", "feature_rows")
"""Any other array of a suite is named after the method that adapted the model."""


@dataclass(frozen=True)
class Predictions:
    """One final on one suite. Every array has a row per window."""

    recording: np.ndarray
    """Indices into the task's recordings."""
    position: np.ndarray
    """The window's first sample within its recording."""
    target: np.ndarray
    """A class index, or for yes/no labels a row of 0 and 1."""
    probabilities: np.ndarray
    adapted: dict[str, np.ndarray] = field(default_factory=dict)
    """By method, the probabilities after it adapted the model to this suite."""
    features: np.ndarray | None = None
    """What the model's head reads, on the first suite of a cell's first final. It may cover only
    every k-th window: see `feature_rows`."""
    feature_rows: np.ndarray | None = None


def write_predictions(path: Path, suites: Sequence[Predictions]) -> None:
    arrays = {}
    for index, suite in enumerate(suites):
        own = {name: getattr(suite, name) for name in _ARRAYS}
        for name, array in (suite.adapted | own).items():
            if array is not None:
                arrays[f"{index}.{name}"] = array
    write_arrays(path, arrays)


def read_predictions(path: Path) -> list[Predictions]:
    by_suite: dict[int, dict[str, np.ndarray]] = defaultdict(dict)
    for key, array in read_arrays(path).items():
        index, _, name = key.partition(".")
        by_suite[int(index)][name] = array
    suites = []
    for _, arrays in sorted(by_suite.items()):
        own = {name: arrays.pop(name) for name in _ARRAYS if name in arrays}
        suites.append(Predictions(**own, adapted=arrays))
    return suites
