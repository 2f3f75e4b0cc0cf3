"""The layers that the networks share.

They pass on *maps*: (batch, height, width, channels). A signal is a map of height 1.
Each layer has a plain form in torch's own operations, and a compiled one in `cpu`.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

from study.models.cpu import functions
from study.models.cpu.guards import is_compiled, is_stock_batch_norm, is_vector
from study.models.geometry import Geometry, Padding, Pair

LARGE_DENSE = 128
"""With this many inputs and outputs, torch's own product is quicker than the kernels."""


def as_map(signals: Tensor) -> Tensor:
    """From (batch, channels, length) to a map of height 1."""
    return signals.transpose(1, 2).unsqueeze(1)


def scaled(channels: int, width: float) -> int:
    return max(1, round(channels * width))


def pool_down_to(length: int, positions: int) -> int:
    """The widest pool that leaves at least `positions` of a map's `length`, or else all of it."""
    return max(1, length // positions)


def require_window(window: int, least: int, network: str) -> None:
    if window < least:
        raise ValueError(
            f"A window of {window} samples is too short for {network}, "
            f"whose strides and pooling need at least {least}. Use a longer window."
        )


class Layer(nn.Module):
    """A layer that has a compiled form."""

    may_compile = True


def use_plain_layers(model: nn.Module) -> None:
    """Keep all of a model's layers from the compiled kernels."""
    for layer in model.modules():
        if isinstance(layer, Layer):
            layer.may_compile = False


def _pair(size: int | Pair) -> Pair:
    return (1, size) if isinstance(size, int) else size


def _images(x: Tensor, geometry: Geometry, fill: float) -> tuple[Tensor, Pair]:
    """A map as torch's channels-last images, and the even padding that is left to apply."""
    (top, bottom), (left, right) = geometry.margins(x.shape[1], 0), geometry.margins(x.shape[2], 1)
    if (top, left) != (bottom, right):
        x = F.pad(x, (0, 0, left, right, top, bottom), value=fill)
        top = left = 0
    return x.permute(0, 3, 1, 2), (top, left)


def _pooled(x: Tensor, skip: Tensor | None, pool: Geometry) -> Tensor:
    if skip is not None:
        x = x + skip
    if pool.kernel == (1, 1):
        return x
    images, padding = _images(x, pool, -math.inf)
    return F.max_pool2d(images, pool.kernel, pool.stride, padding).permute(0, 2, 3, 1)


class MaxPool(Layer):
    """Max pooling of a map, or of its sum with `skip`."""

    def __init__(
        self, size: int | Pair, stride: int | None = None, padding: Padding = "valid"
    ) -> None:
        super().__init__()
        self.geometry = Geometry(_pair(size), _pair(stride or size), 1, padding)

    def forward(self, x: Tensor, skip: Tensor | None = None) -> Tensor:
        if self._fits_kernels(x, skip):
            return functions.Pooling.apply(self.geometry, x, skip)
        return _pooled(x, skip, self.geometry)

    def _fits_kernels(self, x: Tensor, skip: Tensor | None) -> bool:
        if not (self.may_compile and is_compiled(x) and x.ndim == 4):
            return False
        return skip is None or (is_compiled(skip) and skip.shape == x.shape)


class _Product(torch.autograd.Function):
    """The first part of `functions.Convolution`, on the same kernels."""

    @staticmethod
    def forward(ctx: Any, geometry: Geometry, weight: Tensor, x: Tensor) -> Tensor:
        ctx.plan = functions.product_plan(geometry, weight.shape, x.shape[1:])
        sources, weight = ctx.plan.padded([x]), weight.contiguous()
        ctx.save_for_backward(weight, *sources)
        return ctx.plan.forward(sources, weight, None)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        weight, *sources = ctx.saved_tensors
        needed = ctx.needs_input_grad[2:]
        return None, *ctx.plan.backward(gradient.contiguous(), sources, weight, needed)


class Convolver(Layer):
    """A `Conv` that has no weights of its own, for layers that compute theirs."""

    def __init__(
        self,
        outputs: int,
        kernel: int | Pair,
        *,
        stride: int = 1,
        dilation: int = 1,
        padding: Padding = "same",
        norm: bool = True,
        relu: bool = True,
        pool: int | Pair = 1,
    ) -> None:
        super().__init__()
        self.geometry = Geometry(_pair(kernel), _pair(stride), dilation, padding)
        self.pool, self.relu = Geometry(_pair(pool), _pair(pool)), relu
        self.norm = nn.BatchNorm2d(outputs) if norm else None

    def convolve(
        self, weight: Tensor, bias: Tensor | None, *maps: Tensor, skip: Tensor | None = None
    ) -> Tensor:
        """`weight` is (outputs, taps, inputs). `bias` is None if there is a norm."""
        norm = self.norm
        if self._fits_kernels(weight, bias, maps, skip):
            scale, shift = (None, bias) if norm is None else (norm.weight, norm.bias)
            return functions.Convolution.apply(self, norm, scale, shift, skip, weight, *maps)
        x = self._convolved(maps[0] if len(maps) == 1 else torch.cat(maps, 3), weight, bias)
        if norm is not None:
            x = norm(x)
        x = _pooled(x.permute(0, 2, 3, 1), skip, self.pool)
        return F.relu(x) if self.relu else x

    def product(self, weight: Tensor, x: Tensor) -> Tensor:
        """The convolution alone, for a layer that does what follows in fewer passes itself."""
        if self._product_fits_kernels(weight, [x]):
            return _Product.apply(self.geometry, weight, x)
        return self._convolved(x, weight, None).permute(0, 2, 3, 1)

    def _product_fits_kernels(self, weight: Tensor, maps: Sequence[Tensor]) -> bool:
        if not (self.may_compile and is_compiled(weight, *maps)):
            return False
        if weight.ndim != 3 or weight.shape[1] != math.prod(self.geometry.kernel):
            return False
        return all(x.ndim == 4 for x in maps)

    def _fits_kernels(
        self, weight: Tensor, bias: Tensor | None, maps: Sequence[Tensor], skip: Tensor | None
    ) -> bool:
        """Whether the compiled form computes just what the plain form would."""
        if not self._product_fits_kernels(weight, maps):
            return False
        outputs, norm = weight.shape[0], self.norm
        if skip is not None:
            batch, height, width, _ = maps[0].shape
            size = self.geometry.positions(height, 0), self.geometry.positions(width, 1)
            if not (is_compiled(skip) and skip.shape == (batch, *size, outputs)):
                return False
        if norm is None:
            return is_vector(bias, outputs)
        return bias is None and is_stock_batch_norm(norm, outputs)

    def _convolved(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        kernel, stride, dilation, _ = self.geometry
        images, padding = _images(x, self.geometry, 0.0)
        weight = weight.unflatten(1, kernel).permute(0, 3, 1, 2)
        return F.conv2d(images, weight, bias, stride, padding, dilation)


def starting_weights(fan_in: int, *shape: int) -> nn.Parameter:
    """Drawn as torch's own layers draw theirs."""
    bound = 1 / math.sqrt(fan_in)
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


class Conv(Convolver):
    """Convolution, batch norm (or else a bias), an optional skip, ReLU and max pooling.

    Several maps are read as if their channels were joined. `weight` is (outputs, taps, inputs).
    The options are those of `Convolver`.
    """

    def __init__(self, inputs: int, outputs: int, kernel: int | Pair, **options: Any) -> None:
        super().__init__(outputs, kernel, **options)
        taps = math.prod(self.geometry.kernel)
        self.weight = starting_weights(taps * inputs, outputs, taps, inputs)
        self.bias = starting_weights(taps * inputs, outputs) if self.norm is None else None

    def forward(self, *maps: Tensor, skip: Tensor | None = None) -> Tensor:
        # A parametrised weight is computed whenever it is read, so it is read once.
        return self.convolve(self.weight, self.bias, *maps, skip=skip)


class Dense(Conv):
    """A fully connected layer with ReLU, from (batch, ...) to (batch, outputs).

    Several inputs are flattened and joined. `skip` is added to the outputs before the ReLU.
    """

    def __init__(self, inputs: int, outputs: int, *, norm: bool = False, relu: bool = True) -> None:
        super().__init__(inputs, outputs, 1, norm=norm, relu=relu)
        if min(inputs, outputs) >= LARGE_DENSE:
            self.may_compile = False

    def forward(self, *maps: Tensor, skip: Tensor | None = None) -> Tensor:
        if skip is not None and skip.ndim > 1:
            skip = _as_point(skip)
        return super().forward(*map(_as_point, maps), skip=skip).flatten(1)

    def _convolved(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return F.linear(x.flatten(1), weight.flatten(1), bias)[:, :, None, None]


def _as_point(x: Tensor) -> Tensor:
    """From (batch, ...) to a map with one position."""
    return x.reshape(x.shape[0], 1, 1, -1)


class Dropout(nn.Dropout, Layer):
    def forward(self, input: Tensor) -> Tensor:
        if not self.training or self.p == 0:
            return input
        if self.may_compile and self.p < 1 and is_compiled(input):
            return functions.Dropping.apply(input, float(self.p), int(torch.randint(2**32, ())))
        return super().forward(input)


class Mean(nn.Module):
    """Global average pooling, from a map to (batch, channels)."""

    def forward(self, x: Tensor) -> Tensor:
        return x.mean((1, 2))
