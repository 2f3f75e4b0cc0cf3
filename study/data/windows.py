"""Windows: positions in the data set's one array, never copies."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from study.core.errors import UserError
from study.data.targets import context_of, target_of
from study.settings.sections import Settings
from study.store.records import DataInfo

Channels = tuple[int, ...]
"""The recordings, made together, that are the channels of one input."""

CLOSEST_SHARE = 32
"""Neighbouring windows are at least this fraction of a window apart: closer ones add nothing."""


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


@dataclass(frozen=True)
class Cutter:
    """Places windows in stretches of recordings."""

    info: DataInfo
    settings: Settings
    labels: tuple[str, ...]

    def whole(self, inputs: Sequence[Channels]) -> list[Stretch]:
        return [Stretch(c, 0, min(self.info.recordings[i].length for i in c)) for c in inputs]

    def training(self, stretches: Sequence[Stretch]) -> Windows:
        return self.cut(stretches, "training", self.settings.windows.train, self.settings.shift)

    def validation(self, stretches: Sequence[Stretch]) -> Windows:
        return self.cut(stretches, "validation", self.settings.windows.validation)

    def test(self, stretches: Sequence[Stretch]) -> Windows:
        return self.cut(stretches, "test", self.settings.windows.test)

    def cut(
        self, stretches: Sequence[Stretch], part: str, total: int | None, shift: bool = False
    ) -> Windows:
        """`total` windows, shared equally between the stretches; `None` lays them end to end."""
        self._refuse_short(stretches, part)
        window = self.settings.window
        positions, slacks = [], []
        for index, (_, first, end) in enumerate(stretches):
            room, tiles = end - first - window, (end - first) // window
            if total is None:
                offsets = np.arange(tiles) * window
            else:
                share = total // len(stretches) + (index < total % len(stretches))
                # However long a recording is, all of its test part is scored.
                count = max(share, tiles if part == "test" else 1)
                count = min(count, room * CLOSEST_SHARE // window + 1)
                offsets = np.linspace(0, room, count, endpoint=not shift).astype(np.int64)
            positions.append(first + offsets)
            slacks.append(np.diff(offsets, append=room) * shift)
        counts = [len(offsets) for offsets in positions]
        position = np.concatenate(positions)
        sources = [[self.info.recordings[i] for i in stretch.channels] for stretch in stretches]

        def per_window(rows: list) -> np.ndarray:
            return np.repeat(np.array(rows), counts, axis=0)

        kind = self.settings.labels
        return Windows(
            recordings=per_window([stretch.channels for stretch in stretches]),
            start=per_window([[r.offset for r in row] for row in sources]) + position[:, None],
            position=position,
            slack=np.concatenate(slacks),
            target=per_window([target_of(row[0], kind, self.labels) for row in sources]),
            context=per_window([context_of(row[0]) for row in sources]).astype(np.float32),
        )

    def _refuse_short(self, stretches: Sequence[Stretch], part: str) -> None:
        window = self.settings.window
        short = [
            f"{self.info.recordings[channels[0]].name} ({max(end - first, 0)} samples)"
            for channels, first, end in stretches
            if end - first < window
        ]
        if short:
            more = f" and {len(short) - 10} more" if len(short) > 10 else ""
            raise UserError(
                f"A window of {window} samples does not fit the {part} part of "
                f"{', '.join(short[:10])}{more}. Use longer recordings or --set window=N."
            )
