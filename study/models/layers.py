"""The layers that the networks share.

They pass on *maps*: (batch, height, width, channels). A signal is a map of height 1.
"""

import math
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Pair = tuple[int, int]
Padding = Literal["same", "valid", "before", "after"]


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


def _pair(size: int | Pair) -> Pair:
    return (1, size) if isinstance(size, int) else size


def max_pool(maps: Tensor, size: Pair) -> Tensor:
    if size == (1, 1):
        return maps
    return F.max_pool2d(maps.permute(0, 3, 1, 2), size).permute(0, 2, 3, 1)


class Conv(nn.Module):
    """Convolution, batch norm (or else a bias), an optional skip, ReLU and max pooling."""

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
        self.kernel, self.pool = _pair(kernel), _pair(pool)
        self.stride, self.dilation, self.padding, self.relu = stride, dilation, padding, relu
        bound = 1 / math.sqrt(inputs * math.prod(self.kernel))
        self.weight = nn.Parameter(
            torch.empty(outputs, *self.kernel, inputs).uniform_(-bound, bound)
        )
        self.norm = nn.BatchNorm2d(outputs) if norm else None
        self.bias = None if norm else nn.Parameter(torch.empty(outputs).uniform_(-bound, bound))

    def margins(self, size: int, axis: int) -> Pair:
        if self.padding == "valid":
            return 0, 0
        stride = (1, self.stride)[axis]
        total = max(0, self.dilation * (self.kernel[axis] - 1) - (size - 1) % stride)
        before = {"same": total // 2, "before": total, "after": 0}[self.padding]
        return before, total - before

    def forward(self, *maps: Tensor, skip: Tensor | None = None) -> Tensor:
        x = (maps[0] if len(maps) == 1 else torch.cat(maps, 3)).permute(0, 3, 1, 2)
        (top, bottom), (left, right) = self.margins(x.shape[2], 0), self.margins(x.shape[3], 1)
        if (top, left) != (bottom, right):
            x, top, left = F.pad(x, (left, right, top, bottom)), 0, 0
        weight = self.weight.permute(0, 3, 1, 2)
        x = F.conv2d(x, weight, self.bias, (1, self.stride), (top, left), self.dilation)
        x = (x if self.norm is None else self.norm(x)).permute(0, 2, 3, 1)
        x = max_pool(x if skip is None else x + skip, self.pool)
        return F.relu(x) if self.relu else x


class Dense(Conv):
    """A fully connected layer with ReLU, from anything to (batch, outputs)."""

    def __init__(self, inputs: int, outputs: int, *, norm: bool = False, relu: bool = True) -> None:
        super().__init__(inputs, outputs, 1, norm=norm, relu=relu)

    def forward(self, *maps: Tensor, skip: Tensor | None = None) -> Tensor:
        return super().forward(maps[0].flatten(1)[:, None, None]).flatten(1)


class Dropout(nn.Dropout):
    pass


class Mean(nn.Module):
    """Global average pooling, from a map to (batch, channels)."""

    def forward(self, x: Tensor) -> Tensor:
        return x.mean((1, 2))
