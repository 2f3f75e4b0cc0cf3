"""Batch norm as a layer of its own, for networks in which it does not follow a convolution."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

from study.models.cpu import functions
from study.models.cpu.guards import is_compiled, is_stock_batch_norm
from study.models.cpu.plans import rows
from study.models.geometry import Geometry
from study.models.layers import Layer

LANES = 8
"""The kernels are slow on rows that do not fill vectors of this many numbers."""


class Norm(Layer):
    """Batch norm, ReLU and max pooling of a map."""

    def __init__(self, channels: int, *, relu: bool = True, pool: int = 1) -> None:
        super().__init__()
        self.norm, self.relu = nn.BatchNorm2d(channels), relu
        self.pool = Geometry((1, pool), (1, pool))

    def forward(self, x: Tensor) -> Tensor:
        norm = self.norm
        if self._fits_kernels(x):
            return _Normalising.apply(self, x, norm.weight, norm.bias)
        images = norm(x.permute(0, 3, 1, 2))
        if self.pool.kernel != (1, 1):
            images = F.max_pool2d(images, self.pool.kernel)
        x = images.permute(0, 2, 3, 1)
        return F.relu(x) if self.relu else x

    def _fits_kernels(self, x: Tensor) -> bool:
        if not (self.may_compile and is_compiled(x) and x.ndim == 4):
            return False
        return is_stock_batch_norm(self.norm, x.shape[3])


def _moments(x: Tensor) -> Tensor:
    """Each channel's sum, and then each channel's sum of squares, as doubles."""
    # Summing over the batch first gives torch long rows, however few the channels are.
    by_position = torch.stack([x.sum(0), (x * x).sum(0)]).flatten(1, 2)
    return by_position.double().sum(1).flatten()


def _joined_positions(layer: Norm, x: Tensor) -> int:
    """How many neighbouring positions are read as one row, so that its vectors are full."""
    wanted = LANES // math.gcd(x.shape[3], LANES)
    return wanted if layer.pool.kernel == (1, 1) and x.shape[2] % wanted == 0 else 1


def _repeated(lines: Tensor, channels: int, positions: int) -> Tensor:
    """Lines of a number for each channel, with each line repeated for the joined positions."""
    return lines.view(-1, 1, channels).expand(-1, positions, -1).contiguous().view(-1)


class _Normalising(torch.autograd.Function):
    """The part of `functions.Convolution` that follows its product, on the same kernels."""

    @staticmethod
    def forward(ctx: Any, layer: Norm, x: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
        x, measures = x.contiguous(), layer.norm.training
        batch, height, _, channels = x.shape
        affine = functions._normalised(layer.norm, x, _moments(x) if measures else None)
        ctx.share, ctx.shape = 1 / rows(x) if measures else 0.0, x.shape
        ctx.joined = joined = _joined_positions(layer, x)
        if joined > 1:
            x = x.view(batch, height, -1, joined * channels)
            affine = _repeated(affine, channels, joined)
        ctx.plan = functions.activation_plan(layer.pool, layer.relu, x.shape[1:3], x.shape[3])
        out = ctx.plan.forward(x, None, affine)
        # Reshaping in place leaves the result a tensor of its own, which a caller may change.
        out.resize_(batch, out.shape[1], joined * out.shape[2], channels)
        ctx.save_for_backward(out, x, affine)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        out, x, affine = ctx.saved_tensors
        channels, width = ctx.shape[3], x.shape[3]
        gradient = gradient.reshape(len(x), *ctx.plan.result)
        routed, sums = ctx.plan.backward(gradient, out, x, None, affine)
        if ctx.joined > 1:
            sums = _repeated(sums.view(2, ctx.joined, channels).sum(1), channels, ctx.joined)
        of_scale, of_shift = x.new_empty(width), x.new_empty(width)
        inputs = routed, sums, x, affine, rows(x), width, ctx.share
        ctx.plan.code.denormalise(routed, of_scale, of_shift, *inputs)
        return None, routed.view(ctx.shape), of_scale[:channels], of_shift[:channels]
