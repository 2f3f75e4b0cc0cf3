"""WDCNN: a wide first kernel, then four narrow ones (table 3 of the SWDCNN-RF paper)."""

import math

from torch import nn

from study.core.task import Task
from study.models.base import Network
from study.models.layers import Conv, Dense, Dropout, require_window, scaled
from study.models.signals import SignalNetwork

STRIDE = 16


def build(task: Task, *, kernel: int = 64, width: float = 1.0, dropout: float = 0.0) -> Network:
    require_window(task.window, STRIDE * 64, "wdcnn")
    first, second, rest = (scaled(channels, width) for channels in (16, 32, 64))
    length = (math.ceil(task.window / STRIDE) // 16 - 2) // 2
    body = nn.Sequential(
        Conv(task.channels, first, kernel, stride=STRIDE, pool=2),
        Conv(first, second, 3, pool=2),
        Conv(second, rest, 3, pool=2),
        Conv(rest, rest, 3, pool=2),
        Conv(rest, rest, 3, padding="valid", pool=2),
        Dense(length * rest, 100, norm=True),
    )
    classifier = nn.Sequential(Dropout(dropout), Dense(100, task.classes, relu=False))
    return SignalNetwork(task, body, classifier)
