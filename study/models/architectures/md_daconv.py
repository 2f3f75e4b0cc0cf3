"""MD-DAConv: dilated branches in four directions (equations 22 to 29 of the block paper)."""

from typing import Any

from torch import Tensor, nn

from study.core.task import Task
from study.models.base import Network
from study.models.frame import block_network
from study.models.geometry import Pair
from study.models.layers import Conv

DILATION = 2


class Stage(nn.Module):
    """A convolution, four branches that look away from each position, and their 1x1 join."""

    def __init__(self, inputs: int, outputs: int, square: Pair, pool: Pair) -> None:
        super().__init__()
        # On a signal, all of a 3x1 kernel but one tap lies on padding.
        across, upright = (1, square[1]), (square[0], 1)
        self.conv = Conv(inputs, outputs, square)
        self.left = Conv(outputs, outputs, across, dilation=DILATION, padding="before")
        self.right = Conv(outputs, outputs, across, dilation=DILATION, padding="after")
        self.up = Conv(outputs, outputs, upright, dilation=DILATION, padding="before")
        self.down = Conv(outputs, outputs, upright, dilation=DILATION, padding="after")
        self.join = Conv(5 * outputs, outputs, 1, pool=pool)

    def forward(self, x: Tensor) -> Tensor:
        y = self.conv(x)
        return self.join(y, self.left(y), self.right(y), self.up(y), self.down(y))


class MDDAConv(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, square: Pair, pool: Pair) -> None:
        super().__init__(
            Stage(inputs, outputs, square, (1, 1)), Stage(outputs, outputs, square, pool)
        )


def build(task: Task, **settings: Any) -> Network:
    """The settings are those of `block_network`."""
    return block_network(MDDAConv, task, **settings)
