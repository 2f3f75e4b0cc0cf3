"""The layers that the networks share.

They pass on *maps*: (batch, height, width, channels). A signal is a map of height 1.
Each layer has a plain form in torch's own operations, and a compiled one in `cpu`.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from study.models.cpu import functions, machine
from study.models.geometry import Geometry, Padding, Pair


def as_map(signals: Tensor) -> Tensor:
    """From (batch, channels, length) to a map of height 1."""
    return signals.transpose(1, 2).unsqueeze(1)


def scaled(channels: int, width: float) -> int:
    return max(1, round(channels * width))


def require_window(window: int, least: int, network: str) -> None:
    if window < least:
        raise ValueError(
            f"A window of {window} samples is too short for {network}, "
            f"whose strides and pooling need at least {least}. Use a longer window."
        )


def is_compiled(*tensors: Tensor | None) -> bool:
    """Whether the compiled form applies: ordinary float32 tensors, on one thread of a CPU."""
    return (
        not (torch.compiler.is_compiling() or torch.jit.is_tracing())
        and all(t is None or (t.is_cpu and t.dtype is torch.float32) for t in tensors)
        and torch.get_num_threads() == 1
        and not torch.is_autocast_enabled("cpu")
        and bool(machine.compiled())
    )


def _pair(size: int | Pair) -> Pair:
    return (1, size) if isinstance(size, int) else size


def _images(x: Tensor, geometry: Geometry, fill: float) -> tuple[Tensor, Pair]:
    """A map as torch's channels-last images, and the even padding that is left to apply."""
    (top, bottom), (left, right) = geometry.margins(x.shape[1], 0), geometry.margins(x.shape[2], 1)
    if (top, left) != (bottom, right):
        x, top, left = F.pad(x, (0, 0, left, right, top, bottom), value=fill), 0, 0
    return x.permute(0, 3, 1, 2), (top, left)


def _pooled(x: Tensor, skip: Tensor | None, pool: Geometry) -> Tensor:
    x = x if skip is None else x + skip
    if pool.kernel == (1, 1):
        return x
    images, padding = _images(x, pool, -math.inf)
    return F.max_pool2d(images, pool.kernel, pool.stride, padding).permute(0, 2, 3, 1)


class MaxPool(nn.Module):
    """Max pooling of a map, or of its sum with `skip`."""

    def __init__(
        self, size: int | Pair, stride: int | None = None, padding: Padding = "valid"
    ) -> None:
        super().__init__()
        self.geometry = Geometry(_pair(size), _pair(stride or size), 1, padding)

    def forward(self, x: Tensor, skip: Tensor | None = None) -> Tensor:
        if is_compiled(x, skip):
            return functions.Pooling.apply(self.geometry, x, skip)
        return _pooled(x, skip, self.geometry)


class Conv(nn.Module):
    """Convolution, batch norm (or else a bias), an optional skip, ReLU and max pooling.

    Several maps are read as if their channels were joined. `weight` is (outputs, taps, inputs).
    """

    def __init__(
        self,
        inputs: int,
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
        taps = math.prod(self.geometry.kernel)
        bound = 1 / math.sqrt(taps * inputs)  # As torch's own layers start.
        self.weight = nn.Parameter(torch.empty(outputs, taps, inputs).uniform_(-bound, bound))
        self.norm = nn.BatchNorm2d(outputs) if norm else None
        self.bias = None if norm else nn.Parameter(torch.empty(outputs).uniform_(-bound, bound))

    def forward(self, *maps: Tensor, skip: Tensor | None = None) -> Tensor:
        weight, norm = self.weight, self.norm
        scale, shift = (None, self.bias) if norm is None else (norm.weight, norm.bias)
        usual = norm is None or (norm.track_running_stats and norm.momentum is not None)
        if usual and is_compiled(weight, scale, skip, *maps):
            return functions.Convolution.apply(self, norm, scale, shift, skip, weight, *maps)
        x = self._convolved(maps[0] if len(maps) == 1 else torch.cat(maps, 3))
        x = _pooled((x if norm is None else norm(x)).permute(0, 2, 3, 1), skip, self.pool)
        return F.relu(x) if self.relu else x

    def _convolved(self, x: Tensor) -> Tensor:
        kernel, stride, dilation, _ = self.geometry
        images, padding = _images(x, self.geometry, 0.0)
        weight = self.weight.unflatten(1, kernel).permute(0, 3, 1, 2)
        return F.conv2d(images, weight, self.bias, stride, padding, dilation)


class Dense(Conv):
    """A fully connected layer with ReLU, from (batch, ...) to (batch, outputs)."""

    def __init__(self, inputs: int, outputs: int, *, norm: bool = False, relu: bool = True) -> None:
        super().__init__(inputs, outputs, 1, norm=norm, relu=relu)

    def forward(self, *maps: Tensor, skip: Tensor | None = None) -> Tensor:
        return super().forward(maps[0].reshape(maps[0].shape[0], 1, 1, -1)).flatten(1)

    def _convolved(self, x: Tensor) -> Tensor:
        return F.linear(x.flatten(1), self.weight.flatten(1), self.bias)[:, :, None, None]


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        if not self.training or self.p == 0:
            return input
        if self.p < 1 and is_compiled(input):
            return functions.Dropping.apply(input, float(self.p), int(torch.randint(2**32, ())))
        return super().forward(input)


class Mean(nn.Module):
    """Global average pooling, from a map to (batch, channels)."""

    def forward(self, x: Tensor) -> Tensor:
        return x.mean((1, 2))
