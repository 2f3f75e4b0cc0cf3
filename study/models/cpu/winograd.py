"""Wide layers by Winograd's F(4, 3) along the width: 6 products for 4 outputs, in place of 12.

Lavin and Gray, "Fast algorithms for convolutional neural networks", 2016. Inputs and weights are
each mixed into 6 *planes*, each pair of planes is an ordinary `Product`, and the 6 results are
mixed into the outputs. The backward pass is the same chain transposed.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from study.models.cpu import tables
from study.models.cpu.machine import kernels
from study.models.cpu.plans import Product, rows
from study.models.cpu.products import PLANES
from study.models.geometry import Geometry

LEAST_CHANNELS = 64
LEAST_WORK = 2**21
"""Below these channels, or this many multiplications a window, the mixing costs what it saves."""
CHUNK = 2**15
CHUNK_ROWS = 192
"""Windows go a few at a time, so that their planes stay cached: a plane's numbers and rows."""

# A row for each plane, a column for each position.
_INPUT = [
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
]
_WEIGHT = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_OUTPUT = [[1, 0, 0, 0], [1, 1, 1, 1], [1, -1, 1, -1], [1, 2, 4, 8], [1, -2, 4, -8], [0, 0, 0, 1]]


class Mix:
    """Between a map and its planes. `across` has the positions that make up each tile."""

    def __init__(self, matrix: np.ndarray, across: np.ndarray, height: int, width: int) -> None:
        spare = (0, 0), (0, PLANES - across.shape[1])
        across = np.pad(
            np.where((across < 0) | (across >= width), -1, across), spare, constant_values=-1
        )
        self.matrix = torch.from_numpy(np.pad(matrix, spare).astype(np.float32))
        self.table = tables.table(
            tables.crossed(np.arange(height)[:, None], across, width), height * width
        )
        self.tiles = height, len(across)

    def planes(self, x: Tensor, channels: int) -> Tensor:
        return x.new_empty((PLANES, len(x), *self.tiles, channels))

    def spread(self, x: Tensor) -> Tensor:
        planes, channels = self.planes(x, x.shape[3]), x.shape[3]
        kernels(channels).spread(
            planes, x, self.matrix, self.table, rows(planes) // PLANES, channels
        )
        return planes

    def collect(
        self, x: Tensor, planes: Tensor, moments: Tensor | None = None, adds: bool = False
    ) -> None:
        shape = rows(planes) // PLANES, x.shape[3]
        kernels(x.shape[3]).collect(planes, x, self.matrix, self.table, *shape, moments, adds)


def _tile_starts(direct: Product) -> np.ndarray:
    """A dilated convolution is `dilation` ordinary ones, interleaved."""
    dilation, positions = direct.geometry.dilation, np.arange(direct.result[1])
    return positions[positions % (4 * dilation) < dilation]


def pays(direct: Product) -> bool:
    work = math.prod(direct.result) * direct.outputs * direct.taps * direct.inputs
    return (
        (direct.geometry.kernel[1], direct.geometry.stride, len(direct.channels)) == (3, (1, 1), 1)
        and min(direct.inputs, direct.outputs) >= LEAST_CHANNELS
        and work >= LEAST_WORK
        and 3 * len(_tile_starts(direct)) <= direct.result[1]
    )


class Winograd:
    """Stands in for the `Product` that it is made from."""

    def __init__(self, direct: Product) -> None:
        geometry, (height, width) = direct.geometry, direct.size
        self.result, self.outputs, self.inputs = direct.result, direct.outputs, direct.inputs
        self.padded = direct.padded
        tiles = _tile_starts(direct)[:, None] + geometry.dilation * np.arange(PLANES)
        self.input = Mix(np.array(_INPUT), tiles - geometry.margins(width, 1)[0], height, width)
        self.output = Mix(np.array(_OUTPUT), tiles[:, :4], *self.result)
        self.weight = Mix(_WEIGHT, np.arange(3)[None], geometry.kernel[0], 3)
        upright = Geometry((geometry.kernel[0], 1), (1, 1), geometry.dilation, geometry.padding)
        shape = self.outputs, geometry.kernel[0], self.inputs
        self.product = Product(upright, shape, (*self.input.tiles, self.inputs))
        chunk_rows = max(CHUNK_ROWS, CHUNK // max(self.inputs, self.outputs))
        self.windows = math.ceil(chunk_rows / math.prod(self.input.tiles))

    def _chunks(self, *maps: Tensor) -> Iterator[tuple[Tensor, ...]]:
        return zip(*(x.split(self.windows) for x in maps), strict=True)

    def _as_map(self, weight: Tensor) -> Tensor:
        return weight.view(self.outputs, -1, 3, self.inputs)

    def forward(self, maps: Sequence[Tensor], weight: Tensor, moments: Tensor | None) -> Tensor:
        out = weight.new_empty((len(maps[0]), *self.result, self.outputs))
        packed = [self.product.pack(plane) for plane in self.weight.spread(self._as_map(weight))]
        for x, y in self._chunks(maps[0], out):
            results = self.output.planes(y, self.outputs)
            for result, plane, weights in zip(results, self.input.spread(x), packed, strict=True):
                self.product.convolve(result, [plane], weights, None)
            self.output.collect(y, results, moments)
        return out

    def backward(
        self, gradient: Tensor, maps: Sequence[Tensor], weight: Tensor, needed: Sequence[bool]
    ) -> list[Tensor | None]:
        of_map, of_weight = torch.empty_like(maps[0]), torch.empty_like(weight)
        weights = self.weight.spread(self._as_map(weight))
        packed = [self.product.pack_transposed(plane, 0, self.inputs) for plane in weights]
        of_weights = weights.zero_()
        for x, of_x, of_y in self._chunks(maps[0], of_map, gradient):
            planes = self.input.spread(x)
            for parts in zip(of_weights, self.output.spread(of_y), planes, packed, strict=True):
                total, of_result, plane, transposed = parts
                self.product.correlate(total, 0, of_result, plane)
                self.product.convolve_transposed(plane, of_result, transposed)
            self.input.collect(of_x.zero_(), planes, adds=True)
        self.weight.collect(self._as_map(of_weight), of_weights)
        return [of_weight, of_map]
