"""What every reader returns: the numeric series of a file, by name."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

CUT_OFF = "is cut off or damaged. Copy or download it again."
MAX_SERIES = 100_000
BLOCK = 1 << 20
"""Samples read at a time."""
MAX_DEPTH = 32
MAX_SAMPLES = 2**31
"""In one series: two days at 12 kHz."""


class Unreadable(Exception):
    """Why a file cannot be read, as a sentence that follows the file's name."""


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    values: Any
    """One-dimensional, and read only when sliced if its library allows."""
    sample_rate: float | None = None
    position: int | None = None
    """In a table, the column's number, from 1."""


@dataclass(frozen=True)
class _Lane:
    """One row or column of a matrix that may still be on disk."""

    matrix: Any
    axis: int
    index: int

    def __len__(self) -> int:
        return int(self.matrix.shape[self.axis])

    def __getitem__(self, part: slice) -> np.ndarray:
        where = [
            part if i == self.axis else self.index % n for i, n in enumerate(self.matrix.shape)
        ]
        return self.matrix[tuple(where)]


def series_of(name: str, array: Any) -> Iterator[Series]:
    """A vector of real numbers as one series; a matrix as several, along its longer side."""
    sides = sorted(side for side in array.shape or () if side != 1)
    if array.dtype.kind not in "iuf" or not 1 <= len(sides) <= 2 or sides[0] == 0:
        return
    axis = int(np.argmax(array.shape))
    if len(sides) == 1:
        yield Series(name or "1", _Lane(array, axis, 0))
    else:
        for index in range(sides[0]):
            label = f"{name}[{index + 1}]" if name else str(index + 1)
            yield Series(label, _Lane(array, axis, index))
