"""Plans: a layer's tables for maps of one size, whatever the batch, and its kernel calls.

The kernels trust addresses, so shapes are checked here, when a plan is made.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from study.models.cpu import tables
from study.models.cpu.machine import kernels
from study.models.geometry import Geometry, Pair

FEW_CHANNELS = 8
"""Below this, the map is padded and a kernel's whole width is read as one run of numbers."""


def rows(x: Tensor) -> int:
    return x.numel() // x.shape[-1]


def _packed(weight: Tensor, offset: int, *axes: Pair) -> Tensor:
    """`axes` are the (count, step) of the product's columns, taps and depth within `weight`."""
    (columns, _), (taps, _), (depth, _) = axes
    code = kernels(columns)
    packed = weight.new_empty((columns + code.width) * taps * depth)
    code.pack(packed, weight, offset, *axes[0], *axes[1], *axes[2])
    return packed


class Product:
    """A convolution as one matrix product. Maps are (height, width, channels), less the batch."""

    def __init__(self, geometry: Geometry, weight: Sequence[int], *maps: Sequence[int]) -> None:
        self.geometry, self.size = geometry, (maps[0][0], maps[0][1])
        self.outputs, self.taps, self.inputs = weight
        self.channels = [shape[2] for shape in maps]
        height, width = self.size
        self.result = geometry.positions(height, 0), geometry.positions(width, 1)
        aligned = all(shape[:2] == self.size for shape in maps)
        if not aligned or sum(self.channels) != self.inputs or min(self.result) < 1:
            raise ValueError(f"Maps of {maps} do not fit a convolution with weights of {weight}.")
        down, across = tables.axis_taps(geometry, height, 0), tables.axis_taps(geometry, width, 1)
        self.run, self.margins = 1, (0, 0)
        if self.inputs < FEW_CHANNELS and geometry.dilation == len(maps) == 1:
            self.run, self.margins = geometry.kernel[1], geometry.margins(width, 1)
            across = np.arange(len(across))[:, None] * geometry.stride[1]
            width += sum(self.margins)
        self.table = tables.table(tables.crossed(down, across, width), height * width)
        self.depth = self.inputs * self.run
        self.zeros = torch.from_numpy(np.zeros(max(self.depth, self.outputs), np.float32))

    @cached_property
    def inverse_table(self) -> Tensor:
        taps = tables.window_taps(self.geometry, self.size)
        return tables.table(tables.inverted(taps, math.prod(self.size)), len(taps))

    def padded(self, maps: Sequence[Tensor]) -> list[Tensor]:
        if self.margins != (0, 0):
            maps = [F.pad(maps[0], (0, 0, *self.margins))]
        return [x.contiguous() for x in maps]

    def pack(self, weight: Tensor) -> Tensor:
        columns = self.outputs, self.taps * self.inputs
        return _packed(weight, 0, columns, (self.taps // self.run, self.depth), (self.depth, 1))

    def pack_transposed(self, weight: Tensor, offset: int, channels: int) -> Tensor:
        depth = self.outputs, self.taps * self.inputs
        return _packed(weight, offset, (channels, 1), (self.taps, self.inputs), depth)

    def convolve(
        self, out: Tensor, maps: Sequence[Tensor], packed: Tensor, moments: Tensor | None
    ) -> None:
        sources = [
            v for x, c in zip(maps, self.channels, strict=True) for v in (x, c, c * self.run)
        ]
        shape = rows(out), self.outputs, self.depth, len(maps)
        kernels(self.outputs).convolve(
            out, moments, self.table, packed, self.zeros, *shape, *sources
        )

    def convolve_transposed(self, out: Tensor, gradient: Tensor, packed: Tensor) -> None:
        shape, source = (rows(out), out.shape[3], self.outputs, 1), (gradient, *[self.outputs] * 2)
        kernels(out.shape[3]).convolve(
            out, None, self.inverse_table, packed, self.zeros, *shape, *source
        )

    def correlate(self, out: Tensor, offset: int, gradient: Tensor, x: Tensor) -> None:
        depth = x.shape[3] * self.run
        shape = rows(gradient), self.outputs, self.depth
        kernels(depth).correlate(out, offset, gradient, self.table, *shape, x, x.shape[3], depth)

    def forward(self, maps: Sequence[Tensor], weight: Tensor, moments: Tensor | None) -> Tensor:
        out = weight.new_empty((maps[0].shape[0], *self.result, self.outputs))
        self.convolve(out, maps, self.pack(weight), moments)
        return out

    def backward(
        self, gradient: Tensor, maps: Sequence[Tensor], weight: Tensor, needed: Sequence[bool]
    ) -> list[Tensor | None]:
        """The gradients of the weight and of each map."""
        of_weight, offset = torch.zeros_like(weight), 0
        found: list[Tensor | None] = [of_weight]
        for x, channels, need in zip(maps, self.channels, needed, strict=True):
            self.correlate(of_weight, offset, gradient, x)
            out = weight.new_empty((x.shape[0], *self.size, channels)) if need else None
            if out is not None:
                self.convolve_transposed(
                    out, gradient, self.pack_transposed(weight, offset, channels)
                )
            found.append(out)
            offset += channels
        return found


class Activation:
    """Scale, shift, skip, max pooling and ReLU."""

    def __init__(self, pool: Geometry, relu: bool, size: Pair, channels: int) -> None:
        self.result = pool.positions(size[0], 0), pool.positions(size[1], 1), channels
        if min(self.result) < 1:
            raise ValueError(f"A map of {size} is smaller than its pool of {pool.kernel}.")
        taps = tables.window_taps(pool, size)
        # For a maximum, reading the pool's first row twice is as good as padding.
        first = taps.min(1, initial=taps.max(), where=taps >= 0, keepdims=True)
        taps = np.where(taps < 0, first, taps)
        self.table = tables.table(taps, math.prod(size))
        self.uneven = bool((np.bincount(taps.ravel(), minlength=math.prod(size)) != 1).any())
        self.constants = channels, self.table, 0.0 if relu else -math.inf
        self.channels, self.code = channels, kernels(channels)
        self.identity = torch.from_numpy(np.repeat(np.array([1, 0, 0, 1], np.float32), channels))

    def forward(self, raw: Tensor, skip: Tensor | None, affine: Tensor) -> Tensor:
        out = raw.new_empty((raw.shape[0], *self.result))
        self.code.activate(out, raw, skip, affine, rows(out), *self.constants)
        return out

    def backward(self, gradient: Tensor, *saved: Any) -> tuple[Tensor, Tensor]:
        """`saved` is the result of `forward`, then its arguments."""
        routed = (torch.zeros_like if self.uneven else torch.empty_like)(saved[1])
        sums, gradient = (
            routed.new_zeros(2 * self.channels, dtype=torch.float64),
            gradient.contiguous(),
        )
        self.code.route(
            routed, sums, gradient, self.uneven, *saved, rows(gradient), *self.constants
        )
        return routed, sums
