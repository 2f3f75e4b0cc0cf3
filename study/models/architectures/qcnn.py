"""QCNN: WDCNN's frame with quadratic neurons (Liao et al., 2023)."""

import math

import torch
from torch import Tensor, nn

from study.core.task import Task
from study.models.base import Network
from study.models.geometry import Padding
from study.models.layers import Conv, Convolver, Dense, Dropout, require_window, scaled
from study.models.norm import Norm
from study.models.signals import SignalNetwork


class QuadraticConv(Convolver):
    """linear(x) * gate(x) + power(x squared), then batch norm, ReLU and max pooling by 2.

    It starts as a linear layer. The gate's and the power's weights are `pace` times their
    parameters, so that Adam moves them `pace` times as fast as the others.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int,
        pace: float,
        *,
        stride: int = 1,
        padding: Padding = "same",
    ) -> None:
        super().__init__(outputs, kernel, stride=stride, padding=padding, norm=False, relu=False)
        self.pace = pace
        self.gate = nn.Parameter(torch.zeros(outputs, kernel, inputs))
        self.gate_bias = nn.Parameter(torch.full((outputs,), 1 / pace))
        self.power = nn.Parameter(torch.zeros(outputs, kernel, inputs))
        self.linear = Conv(
            inputs, outputs, kernel, stride=stride, padding=padding, norm=False, relu=False
        )
        self.finish = Norm(outputs, pool=2)

    def forward(self, x: Tensor) -> Tensor:
        assert self.linear.bias is not None
        linear = self.product(self.linear.weight, x).add_(self.linear.bias)
        gate = self.product(self.pace * self.gate, x).add_(self.pace * self.gate_bias)
        power = self.product(self.pace * self.power, x * x)
        return self.finish(power.add_(linear * gate))


def build(
    task: Task,
    *,
    width: float = 1.0,
    stem: int = 8,
    kernel: int = 64,
    pace: float = 0.03,
    dropout: float = 0.5,
) -> Network:
    """`kernel` and `stem` are the first convolution's width and stride."""
    require_window(task.window, stem * 64, f"qcnn with stem {stem}")
    if pace <= 0:
        raise ValueError(f"qcnn's pace is above 0, not {pace}.")
    first, second, rest = (scaled(channels, width) for channels in (16, 32, 64))
    length = math.ceil(task.window / stem) // 32
    # The last convolution has no padding, unless the map is too short to do without.
    padding: Padding = "same"
    if length >= 4:
        padding, length = "valid", length - 2
    body = nn.Sequential(
        QuadraticConv(task.channels, first, kernel, pace, stride=stem),
        QuadraticConv(first, second, 3, pace),
        QuadraticConv(second, rest, 3, pace),
        QuadraticConv(rest, rest, 3, pace),
        QuadraticConv(rest, rest, 3, pace),
        QuadraticConv(rest, rest, 3, pace, padding=padding),
        Dense(length // 2 * rest, 100),
    )
    classifier = nn.Sequential(Dropout(dropout), Dense(100, task.classes, relu=False))
    return SignalNetwork(task, body, classifier)
