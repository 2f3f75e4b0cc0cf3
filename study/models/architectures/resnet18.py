"""ResNet-18 (He et al., 2016) with one-dimensional kernels."""

from torch import Tensor, nn

from study.core.task import Task
from study.models.base import Network
from study.models.layers import Conv, Dense, Dropout, MaxPool, Mean, require_window, scaled
from study.models.signals import SignalNetwork


class BasicBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first = Conv(inputs, outputs, 3, stride=stride)
        self.second = Conv(outputs, outputs, 3)
        self.project = (
            nn.Identity() if stride == 1 else Conv(inputs, outputs, 1, stride=stride, relu=False)
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x), skip=self.project(x))


def build(
    task: Task, *, width: float = 1.0, kernel: int = 7, stem: int = 2, dropout: float = 0.0
) -> Network:
    """`kernel` and `stem` are the first convolution's width and stride."""
    require_window(task.window, stem * 16, f"resnet18 with stem {stem}")
    inputs = scaled(64, width)
    layers: list[nn.Module] = [
        Conv(task.channels, inputs, kernel, stride=stem),
        MaxPool(3, 2, "same"),
    ]
    for channels, stride in (64, 1), (128, 2), (256, 2), (512, 2):
        outputs = scaled(channels, width)
        layers += [BasicBlock(inputs, outputs, stride), BasicBlock(outputs, outputs, 1)]
        inputs = outputs
    classifier = nn.Sequential(Dropout(dropout), Dense(inputs, task.classes, relu=False))
    return SignalNetwork(task, nn.Sequential(*layers, Mean()), classifier)
