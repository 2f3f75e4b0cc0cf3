"""Look-up tables, which tell the kernels the source row of each tap of each output row.

They hold all padding, stride, dilation and folding, so that one kernel serves every layer.
A table covers a small group of windows and is reused for the next group. It opens with its taps,
its rows and its source's rows; an entry of -1 is padding.
"""

import numpy as np
import torch
from torch import Tensor

from study.models.geometry import Geometry, Pair

GROUP_ROWS = 384
OVERHANG = 8
"""Spare rows at the end, since the kernels look up a whole tile at a time."""


def axis_taps(geometry: Geometry, size: int, axis: int) -> np.ndarray:
    """(positions, taps) along one axis."""
    starts = np.arange(geometry.positions(size, axis)) * geometry.stride[axis]
    offsets = np.arange(geometry.kernel[axis]) * geometry.dilation
    found = starts[:, None] + offsets - geometry.margins(size, axis)[0]
    return np.where((found >= 0) & (found < size), found, -1)


def crossed(down: np.ndarray, across: np.ndarray, width: int) -> np.ndarray:
    """(rows, taps) for one window, from the taps of both axes."""
    y, x = down[:, None, :, None], across[None, :, None, :]
    return np.where((y < 0) | (x < 0), -1, y * width + x).reshape(len(down) * len(across), -1)


def window_taps(geometry: Geometry, size: Pair) -> np.ndarray:
    return crossed(axis_taps(geometry, size[0], 0), axis_taps(geometry, size[1], 1), size[1])


def inverted(taps: np.ndarray, source_rows: int) -> np.ndarray:
    """For each source row, the output row that reads it through each tap."""
    inverse = np.full((source_rows, taps.shape[1]), -1)
    row, tap = np.nonzero(taps >= 0)
    inverse[taps[row, tap], tap] = row
    return inverse


def table(taps: np.ndarray, source_rows: int) -> Tensor:
    rows, count = taps.shape
    windows = -(-GROUP_ROWS // rows)
    entries = np.where(taps < 0, -1, taps + source_rows * np.arange(windows)[:, None, None])
    header = [count, windows * rows, windows * source_rows]
    joined = np.concatenate([header, entries.ravel(), np.full(OVERHANG * count, -1)])
    return torch.from_numpy(joined.astype(np.int64))
