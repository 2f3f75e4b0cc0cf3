"""Two convolutions, then a bidirectional LSTM (Zhao et al., ISA Transactions, 2020)."""

import math

from torch import Tensor, nn

from study.core.task import Task
from study.models.base import Network
from study.models.layers import (
    Conv,
    Dense,
    Dropout,
    pool_down_to,
    require_window,
    scaled,
)
from study.models.signals import SignalNetwork

STEPS = 25


class BothWays(nn.Module):
    """An LSTM along a map and one against it. Its outputs pass a tanh."""

    def __init__(self, inputs: int, units: int, layers: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, units, layers, bias=False, batch_first=True, bidirectional=True)

    def forward(self, x: Tensor) -> Tensor:
        outputs, _ = self.lstm(x.squeeze(1))
        return outputs.tanh()


def build(
    task: Task,
    *,
    width: float = 1.0,
    stem: int = 1,
    kernel: int = 3,
    layers: int = 2,
    dropout: float = 0.5,
) -> Network:
    """`kernel` and `stem` are the first convolution's width and stride."""
    require_window(task.window, stem * 16, f"cnn-bilstm with stem {stem}")
    first, second, units, hidden = (scaled(size, width) for size in (16, 32, 64, 256))
    length = math.ceil(task.window / stem) // 2
    pool = pool_down_to(length, STEPS)
    body = nn.Sequential(
        Conv(task.channels, first, kernel, stride=stem, pool=2),
        Conv(first, second, 3, pool=pool),
        BothWays(second, units, layers),
        Dense(length // pool * 2 * units, hidden),
    )
    classifier = nn.Sequential(Dropout(dropout), Dense(hidden, task.classes, relu=False))
    return SignalNetwork(task, body, classifier)
