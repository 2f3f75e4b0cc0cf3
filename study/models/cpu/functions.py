"""The shared layers' forward and backward passes, as calls of the compiled kernels.

The kernels trust addresses, so shapes are checked here, once for each plan.
"""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

from study.models.cpu import tables
from study.models.cpu.machine import kernels
from study.models.geometry import Geometry, Pair

FEW_CHANNELS = 8
"""Below this, the map is padded and a kernel's whole width is read as one run of numbers."""


class Product:
    """The plan of a convolution for maps of one size, whatever the batch."""

    def __init__(self, geometry: Geometry, weight: torch.Size, *maps: torch.Size) -> None:
        self.geometry, self.size = geometry, (maps[0][0], maps[0][1])
        self.outputs, self.taps, self.inputs = weight
        self.channels = [shape[2] for shape in maps]
        height, width = self.size
        self.result = geometry.positions(height, 0), geometry.positions(width, 1)
        if (
            sum(self.channels) != self.inputs
            or min(self.result) < 1
            or any(s[:2] != self.size for s in maps)
        ):
            raise ValueError(f"Maps of {maps} do not fit a convolution with weights of {weight}.")
        down, across = tables.axis_taps(geometry, height, 0), tables.axis_taps(geometry, width, 1)
        self.run, self.margins = 1, (0, 0)
        if self.inputs < FEW_CHANNELS and geometry.dilation == len(maps) == 1:
            self.run, self.margins = geometry.kernel[1], geometry.margins(width, 1)
            across = np.arange(len(across))[:, None] * geometry.stride[1]
            width += sum(self.margins)
        self.table = tables.table(tables.crossed(down, across, width), height * width)
        self.depth = self.inputs * self.run
        self.zeros = torch.zeros(max(self.depth, self.outputs))

    @cached_property
    def inverse_table(self) -> Tensor:
        taps = tables.window_taps(self.geometry, self.size)
        return tables.table(tables.inverted(taps, math.prod(self.size)), len(taps))

    def padded(self, maps: Sequence[Tensor]) -> list[Tensor]:
        if self.margins != (0, 0):
            maps = [F.pad(maps[0], (0, 0, *self.margins))]
        return [x.contiguous() for x in maps]

    def _convolve(
        self,
        out: Tensor,
        moments: Tensor | None,
        table: Tensor,
        weight: int,
        steps: tuple[int, ...],
        sources: list[Any],
    ) -> Tensor:
        columns, (_, taps, _, depth, _) = out.shape[3], steps
        code = kernels(columns)
        packed = out.new_empty((columns + code.width) * taps * depth)
        code.pack(packed, weight, columns, *steps)
        measure = moments is not None
        code.convolve(
            out,
            moments if measure else 0,
            out.numel() // columns,
            columns,
            table,
            packed,
            depth,
            self.zeros,
            measure,
            len(sources) // 3,
            *sources,
        )
        return out

    def forward(self, maps: Sequence[Tensor], weight: Tensor, moments: Tensor | None) -> Tensor:
        out = weight.new_empty((maps[0].shape[0], *self.result, self.outputs))
        sources = [
            v for x, c in zip(maps, self.channels, strict=True) for v in (x, c, c * self.run)
        ]
        steps = self.taps * self.inputs, self.taps // self.run, self.depth, self.depth, 1
        return self._convolve(out, moments, self.table, weight.data_ptr(), steps, sources)

    def backward(
        self, gradient: Tensor, maps: Sequence[Tensor], weight: Tensor, needed: Sequence[bool]
    ) -> list[Tensor | None]:
        """The gradients of the weight and of each map."""
        of_weight = torch.zeros_like(weight)
        found: list[Tensor | None] = [of_weight]
        rows, offset = gradient.numel() // self.outputs, 0
        for x, channels, need in zip(maps, self.channels, needed, strict=True):
            depth = channels * self.run
            kernels(depth).correlate(
                of_weight.data_ptr() + offset,
                self.depth,
                gradient,
                rows,
                self.outputs,
                self.table,
                x,
                channels,
                depth,
            )
            out = None
            if need:
                out = weight.new_empty((x.shape[0], *self.size, channels))
                steps = 1, self.taps, self.inputs, self.outputs, self.taps * self.inputs
                source = [gradient, self.outputs, self.outputs]
                self._convolve(
                    out, None, self.inverse_table, weight.data_ptr() + offset, steps, source
                )
            found.append(out)
            offset += 4 * channels
        return found


class Activation:
    """The plan of scale, shift, skip, max pooling and ReLU for maps of one size."""

    def __init__(self, pool: Geometry, relu: bool, size: Pair, channels: int) -> None:
        self.result = pool.positions(size[0], 0), pool.positions(size[1], 1), channels
        if min(self.result) < 1:
            raise ValueError(f"A map of {size} is smaller than its pool of {pool.kernel}.")
        taps = tables.window_taps(pool, size)
        # For a maximum, reading the pool's first row twice is as good as padding.
        taps = np.where(
            taps < 0, taps.min(1, initial=taps.max(), where=taps >= 0, keepdims=True), taps
        )
        self.table = tables.table(taps, math.prod(size))
        self.uneven = bool((np.bincount(taps.ravel(), minlength=math.prod(size)) != 1).any())
        self.floor, self.channels, self.code = (
            0.0 if relu else -math.inf,
            channels,
            kernels(channels),
        )
        self.identity = torch.tensor([1.0, 0.0, 0.0, 1.0]).repeat_interleave(channels)

    def _arguments(self, out: Tensor, raw: Tensor, skip: Tensor | None, affine: Tensor) -> tuple:
        skips, rows = skip is not None, out.numel() // self.channels
        return (
            out,
            raw,
            skip if skips else 0,
            skips,
            affine,
            rows,
            self.channels,
            self.table,
            self.floor,
        )

    def forward(self, raw: Tensor, skip: Tensor | None, affine: Tensor) -> Tensor:
        out = raw.new_empty((raw.shape[0], *self.result))
        self.code.activate(*self._arguments(out, raw, skip, affine))
        return out

    def backward(self, gradient: Tensor, *saved: Any) -> tuple[Tensor, Tensor]:
        """`saved` is the result of `forward`, then its arguments."""
        routed = (torch.zeros_like if self.uneven else torch.empty_like)(saved[1])
        sums = torch.zeros(2 * self.channels, dtype=torch.float64)
        self.code.route(routed, sums, gradient.contiguous(), self.uneven, *self._arguments(*saved))
        return routed, sums


product_plan = lru_cache(1024)(Product)
activation_plan = lru_cache(1024)(Activation)


class Convolution(torch.autograd.Function):
    """All of `layers.Conv` as one node. `scale` and `shift` are batch norm's, or `shift` a bias."""

    @staticmethod
    def forward(
        ctx: Any,
        layer: Any,
        norm: nn.BatchNorm2d | None,
        scale: Tensor,
        shift: Tensor,
        skip: Tensor | None,
        weight: Tensor,
        *maps: Tensor,
    ) -> Tensor:
        product = product_plan(layer.geometry, weight.shape, *[x.shape[1:] for x in maps])
        if any(x.shape[0] != maps[0].shape[0] for x in maps[1:]):
            raise ValueError("Maps of different batches do not fit one convolution.")
        channels = product.outputs
        activation = activation_plan(layer.pool, layer.relu, product.result, channels)
        sources, training = product.padded(maps), norm is not None and norm.training
        moments = torch.zeros(2 * channels, dtype=torch.float64) if training else None
        raw = product.forward(sources, weight, moments)
        rows, affine = raw.numel() // channels, activation.identity.clone()
        if norm is None:
            affine[channels : 2 * channels] = shift
        elif training and rows < 2:
            raise ValueError("Batch norm needs more than 1 value per channel when training.")
        else:
            activation.code.normalise(
                affine,
                moments if training else 0,
                rows,
                channels,
                scale,
                shift,
                norm.running_mean,
                norm.running_var,
                norm.num_batches_tracked,
                training,
                float(norm.momentum),
                norm.eps,
            )
        skip = None if skip is None else skip.expand_as(raw).contiguous()
        out = activation.forward(raw, skip, affine)
        ctx.plans = product, activation, norm is not None, 1 / rows if training else 0.0
        ctx.save_for_backward(out, raw, skip, affine, weight, *sources)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        product, activation, normalised, share = ctx.plans
        out, raw, skip, affine, weight, *sources = ctx.saved_tensors
        channels = product.outputs
        routed, sums = activation.backward(gradient, out, raw, skip, affine)
        if normalised:
            of_raw = routed if skip is None else torch.empty_like(raw)
            of_scale, of_shift = raw.new_empty(channels), raw.new_empty(channels)
            activation.code.denormalise(
                of_raw,
                of_scale,
                of_shift,
                routed,
                sums,
                raw,
                affine,
                raw.numel() // channels,
                channels,
                share,
            )
        else:
            of_raw, of_scale, of_shift = routed, None, sums[:channels].float()
        rest = product.backward(of_raw, sources, weight, ctx.needs_input_grad[6:])
        return None, None, of_scale, of_shift, None if skip is None else routed, *rest


class Pooling(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, pool: Geometry, x: Tensor, skip: Tensor | None) -> Tensor:
        ctx.plan = plan = activation_plan(pool, False, x.shape[1:3], x.shape[3])
        x, skip = x.contiguous(), None if skip is None else skip.expand_as(x).contiguous()
        out = plan.forward(x, skip, plan.identity)
        ctx.save_for_backward(out, x, skip, plan.identity)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        routed, _ = ctx.plan.backward(gradient, *ctx.saved_tensors)
        return None, routed, routed if ctx.needs_input_grad[2] else None


class Dropping(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, chance: float, seed: int) -> Tensor:
        ctx.draw = chance, seed
        out = x.new_empty(x.shape)
        kernels(x.numel()).drop(out, x.contiguous(), x.numel(), seed, chance, int(chance * 2**31))
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return Dropping.apply(gradient, *ctx.draw), None, None
