"""What every reader returns: the numeric series of a file, by name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

CUT_OFF = "is cut off or damaged. Copy or download it again."
SPECTRUM = "holds a spectrum, not a waveform. Export the signal over time."
WINDOWS_HINT = (
    "If each row is a window, put 'rows' in the manifest's column windows_in (or 'columns', if "
    "each column is one), and say in labels_in which array or column holds their labels, if any."
)
MAX_SERIES = 100_000
BLOCK = 1 << 20
"""Samples read at a time."""
MAX_DEPTH = 32
MAX_SAMPLES = 2**31
"""In one series: two days at 12 kHz."""
LONG = 64
"""Shorter series, such as a few settings, are not taken for the signal."""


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
    flaw: str | None = None
    """Why this cannot be read, as a sentence that follows the file's name."""
    matrix: "Array | None" = None
    """The array of which this is one row or column."""


def flawed(name: str, flaw: str, position: int | None = None) -> Series:
    """Something that may be the file's signal, but cannot be read."""
    return Series(name, np.empty(0), position=position, flaw=flaw)


@dataclass(frozen=True, eq=False)
class Array:
    """A variable of a NumPy, MATLAB or HDF5 file, which may still be on disk."""

    name: str
    values: Any
    transposed: bool = False
    """MATLAB 7.3 stores the axes in the opposite order to the one that its user sees."""

    @property
    def shape(self) -> tuple[int, ...]:
        stored = tuple(self.values.shape or ())
        return stored[::-1] if self.transposed else stored

    @property
    def sides(self) -> list[int]:
        """The lengths of the axes that have more than one element, shortest first."""
        return sorted(side for side in self.shape if side != 1)

    @property
    def is_real(self) -> bool:
        return self.values.dtype.kind in "iuf" and self.values.shape is not None

    @property
    def may_be_windows(self) -> bool:
        """Whether two axes are long enough to be time, so that the shape does not tell which is."""
        return len(self.sides) > 1 and self.sides[-2] >= LONG

    def __str__(self) -> str:
        size = " x ".join(map(str, self.shape))
        return f"{self.name} ({size})" if self.name else f"an array of {size}"


def may_be_windows(what: object) -> Unreadable:
    return Unreadable(
        f"holds {what}, which may be windows that are already cut. {WINDOWS_HINT} If these are "
        "the channels of one recording, put 'none' in windows_in. For study.predict, the options "
        "are --windows-in and --labels-in."
    )


def check_not_interleaved(name: str, cells: Sequence[str]) -> None:
    """Refuse a table in which a column of words tells which channel each row belongs to."""
    words = [cell for cell in cells if cell]
    changes = sum(above != below for above, below in pairwise(words))
    if len(words) >= LONG and len(set(words)) <= 16 and 3 * changes > len(cells):
        raise interleaved(name, sorted(set(words)))


def interleaved(name: str, keys: Sequence[object]) -> Unreadable:
    return Unreadable(
        f"has rows that take turns between {', '.join(map(str, keys))} in column {name}, so it "
        "mixes several series. Save each in a column of its own."
    )


def is_remark(heading: str) -> bool:
    """Whether a column is of the kind that is usually left empty."""
    return bool(re.match(r"comment|note|remark|event|marker|annotation", heading, re.I))


@dataclass(frozen=True)
class _Lane:
    """One row or column of an array that may still be on disk."""

    array: Any
    axis: int
    place: tuple[int, ...]
    """The index on each of the other axes."""

    def __len__(self) -> int:
        return int(self.array.shape[self.axis])

    def __getitem__(self, part: slice) -> np.ndarray:
        return self.array[(*self.place[: self.axis], part, *self.place[self.axis :])]


def series_of(array: Array) -> Iterator[Series]:
    """A number or a vector as one series, and a matrix as several, along its longest side."""
    name, values = array.name, array.values
    if not array.is_real:
        return
    if 0 in array.sides:
        return
    if len(array.sides) > 3:
        yield flawed(name or "1", f"holds {array}, which has too many axes to be signals.")
        return
    if not array.sides:
        yield Series(name or "1", np.ravel(values[()]))
        return
    axis = int(np.argmax(values.shape))
    others = values.shape[:axis] + values.shape[axis + 1 :]
    for place in np.ndindex(others):
        lane = _Lane(values, axis, place)
        numbers = [str(index + 1) for index, side in zip(place, others, strict=True) if side > 1]
        number = ":".join(numbers[::-1] if array.transposed else numbers)
        if not number:
            yield Series(name or "1", lane)
        else:
            yield Series(f"{name}[{number}]" if name else number, lane, matrix=array)
