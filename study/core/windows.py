"""Windows: positions in the data set's one array, never copies."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

Channels = tuple[int, ...]
"""The recordings, made together, that are the channels of one input."""


class Stretch(NamedTuple):
    """The samples from `first` up to `end` of some channels."""

    channels: Channels
    first: int
    end: int


@dataclass(frozen=True)
class Windows:
    """Every array has a row per window."""

    recordings: np.ndarray
    """One column per channel."""
    start: np.ndarray
    """Where each channel's window starts in the data set's array."""
    position: np.ndarray
    """The same within its recording."""
    slack: np.ndarray
    """How many samples later a training window may be drawn and still be in its part."""
    target: np.ndarray
    context: np.ndarray

    def __len__(self) -> int:
        return len(self.position)

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))
