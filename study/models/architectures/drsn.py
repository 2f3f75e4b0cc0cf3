"""A deep residual shrinkage network with a threshold for each channel (Zhao et al., 2020)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from study.core.task import Task
from study.models.base import Network
from study.models.layers import Conv, Dense, Dropout, Mean, require_window, scaled, use_plain_layers
from study.models.norm import Norm
from study.models.signals import SignalNetwork

CHANNELS = (4, 8, 16)
JOINED_POSITIONS = 16
"""Torch is slow on rows of a few channels, so up to this many positions are read as one row."""


def _repeated(channels: Tensor, positions: int) -> Tensor:
    """Numbers for each channel, repeated to fit a row of several positions."""
    return channels[..., None, :].expand(*channels.shape[:-1], positions, -1).flatten(-2)


class ShrinkageUnit(nn.Module):
    """A pre-activation residual unit whose branch is soft-thresholded before the sum."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.stride, self.new_channels = stride, outputs - inputs
        self.branch = nn.Sequential(
            Norm(inputs),
            Conv(inputs, outputs, 3, stride=stride),
            Conv(outputs, outputs, 3, norm=False, relu=False),
        )
        self.share = nn.Sequential(
            Dense(outputs, outputs, norm=True), Dense(outputs, outputs, relu=False), nn.Sigmoid()
        )
        # These layers are so small that calling a kernel takes longer than torch's own product.
        use_plain_layers(self.share)

    def forward(self, x: Tensor) -> Tensor:
        norm, middle, last = self.branch
        assert isinstance(last, Conv)
        assert last.bias is not None
        found = last.product(last.weight, middle(norm(x)))
        if self.stride > 1:
            x = x[:, :, :: self.stride]
        if self.new_channels:
            x = F.pad(x, (0, self.new_channels))
        batch, _, length, channels = found.shape
        joined = math.gcd(length, JOINED_POSITIONS)
        found = found.reshape(batch, length // joined, joined * channels)
        found = found + _repeated(last.bias, joined)
        sign = found.detach().sign()
        size = found * sign
        mean_size = size.sum(1).unflatten(1, (joined, channels)).sum(1) / length
        threshold = mean_size * self.share(mean_size)
        excess = (size + _repeated(-threshold, joined)[:, None]).relu_()
        return torch.addcmul(x, sign.view(x.shape), excess.view(x.shape))


def build(
    task: Task,
    *,
    width: float = 1.0,
    blocks: int = 4,
    stem: int = 2,
    kernel: int = 3,
    dropout: float = 0.0,
) -> Network:
    """`blocks` is the units in each of the three stages. The first of a stage halves the length."""
    require_window(task.window, stem * 16, f"drsn with stem {stem}")
    inputs = scaled(CHANNELS[0], width)
    layers: list[nn.Module] = [
        Conv(task.channels, inputs, kernel, stride=stem, norm=False, relu=False)
    ]
    for channels in CHANNELS:
        outputs = scaled(channels, width)
        layers.append(ShrinkageUnit(inputs, outputs, 2))
        layers += [ShrinkageUnit(outputs, outputs, 1) for _ in range(blocks - 1)]
        inputs = outputs
    classifier = nn.Sequential(Dropout(dropout), Dense(inputs, task.classes, relu=False))
    return SignalNetwork(task, nn.Sequential(*layers, Norm(inputs), Mean()), classifier)
