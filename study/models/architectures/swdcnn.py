"""SWDCNN: WDCNN's first two layers and an 8-unit encoder (tables 1 and 2 of its paper)."""

import math

from torch import nn

from study.core.task import Task
from study.models.layers import Conv, Dense, Dropout, require_window, scaled
from study.models.signals import SignalNetwork

STRIDE = 16


class SWDCNN(SignalNetwork):
    def __init__(
        self,
        task: Task,
        *,
        kernel: int = 64,
        width: float = 1.0,
        dropout: float = 0.2,
        spectrum: bool = True,
    ) -> None:
        require_window(task.window, STRIDE * 4, "swdcnn")
        first, second = scaled(16, width), scaled(32, width)
        body = nn.Sequential(
            Conv(task.channels * (2 if spectrum else 1), first, kernel, stride=STRIDE, pool=2),
            Conv(first, second, 3, pool=2),
            Dropout(dropout),
            Dense(math.ceil(task.window / STRIDE) // 4 * second, 32),
            Dense(32, 8),
        )
        # With only 8 units, one whose ReLU is shut from the start is a real loss.
        nn.init.constant_(body[-1].get_parameter("bias"), 0.5)
        super().__init__(task, body, Dense(8, task.classes, relu=False), spectrum=spectrum)


build = SWDCNN
