"""MD-DAConv: dilated branches in four directions (equations 22 to 29 of the block paper)."""

from functools import partial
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

    def __init__(
        self,
        inputs: int,
        outputs: int,
        square: Pair,
        pool: Pair,
        *,
        inner_relu: bool,
        last_relu: bool,
    ) -> None:
        super().__init__()
        # On a signal, all of a 3x1 kernel but one tap lies on padding.
        across, upright = (1, square[1]), (square[0], 1)
        self.conv = Conv(inputs, outputs, square, relu=inner_relu)
        branch = partial(Conv, outputs, outputs, dilation=DILATION, relu=inner_relu)
        self.left = branch(across, padding="before")
        self.right = branch(across, padding="after")
        self.up = branch(upright, padding="before")
        self.down = branch(upright, padding="after")
        self.join = Conv(5 * outputs, outputs, 1, relu=last_relu, pool=pool)

    def forward(self, x: Tensor) -> Tensor:
        y = self.conv(x)
        return self.join(y, self.left(y), self.right(y), self.up(y), self.down(y))


class MDDAConv(nn.Sequential):
    def __init__(
        self, inputs: int, outputs: int, square: Pair, pool: Pair, inner_relu: bool
    ) -> None:
        super().__init__(
            Stage(inputs, outputs, square, (1, 1), inner_relu=inner_relu, last_relu=inner_relu),
            Stage(outputs, outputs, square, pool, inner_relu=inner_relu, last_relu=True),
        )


def build(task: Task, **settings: Any) -> Network:
    """The settings are those of `block_network`."""
    return block_network(MDDAConv, task, **settings)
