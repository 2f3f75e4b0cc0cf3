"""CNN-ResNeSt: table 4 of the SWDCNN-RF paper, with ResNeSt's split attention as an option."""

from torch import Tensor, nn

from study.core.task import Task
from study.models.base import Network
from study.models.layers import Conv, Dense, Dropout, Mean, require_window, scaled
from study.models.signals import SignalNetwork

POOL = 16


class Pairs(nn.Module):
    """Halves the length: even and odd samples become channels of their own."""

    def forward(self, x: Tensor) -> Tensor:
        return x[:, :, : x.shape[2] // 2 * 2].unflatten(2, (-1, 2)).flatten(3)


class SplitAttention(nn.Module):
    """`radix` convolutions side by side, mixed by weights that their average chooses."""

    def __init__(self, channels: int, radix: int, norm: bool) -> None:
        super().__init__()
        self.radix = radix
        hidden = max(channels * radix // 4, 8)
        self.branches = Conv(channels, channels * radix, 3, norm=norm)
        self.attention = nn.Sequential(
            Dense(channels, hidden), Dense(hidden, channels * radix, relu=False)
        )

    def forward(self, x: Tensor) -> Tensor:
        branches = self.branches(x).unflatten(3, (self.radix, -1))
        scores = self.attention(branches.mean((1, 2)).sum(1)).unflatten(1, (self.radix, -1))
        return (branches * scores.softmax(1)[:, None, None]).sum(3)


class Residual(nn.Module):
    def __init__(self, channels: int, radix: int, norm: bool) -> None:
        super().__init__()
        self.first = (
            SplitAttention(channels, radix, norm)
            if radix > 1
            else Conv(channels, channels, 3, norm=norm)
        )
        self.second = Conv(channels, channels, 3, norm=norm)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x), skip=x)


def build(
    task: Task,
    *,
    width: float = 1.0,
    kernel: int = 3,
    blocks: int = 2,
    radix: int = 1,
    norm: bool = False,
    dropout: float = 0.5,
) -> Network:
    require_window(task.window, 2 * (3 * POOL + kernel + 1), "cnn-resnest")
    first, channels = scaled(32, width), scaled(64, width)
    body = nn.Sequential(
        Pairs(),
        Conv(2 * task.channels, first, kernel, padding="valid", norm=norm),
        Conv(first, channels, 3, padding="valid", norm=norm, pool=POOL),
        *(Residual(channels, radix, norm) for _ in range(blocks)),
        Conv(channels, channels, 3, padding="valid", norm=norm),
        Mean(),
        Dense(channels, 256),
    )
    classifier = nn.Sequential(Dropout(dropout), Dense(256, task.classes, relu=False))
    return SignalNetwork(task, body, classifier)
