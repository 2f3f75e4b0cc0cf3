"""OSAConv: one-shot aggregation, twice (equations 10 to 14 of the block paper)."""

from typing import Any

from torch import Tensor, nn

from study.core.task import Task
from study.models.base import Network
from study.models.frame import block_network
from study.models.geometry import Pair
from study.models.layers import Conv


class OSAConv(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, square: Pair, pool: Pair, inner_relu: bool
    ) -> None:
        super().__init__()
        self.conv1 = Conv(inputs, outputs, square, relu=inner_relu)
        self.conv2 = Conv(outputs, outputs, square, relu=inner_relu)
        self.conv3 = Conv(outputs, outputs, square, relu=inner_relu)
        self.join1 = Conv(inputs + 3 * outputs, outputs, 1, relu=inner_relu)
        self.conv4 = Conv(outputs, outputs, square, relu=inner_relu)
        self.conv5 = Conv(outputs, outputs, square, relu=inner_relu)
        self.join2 = Conv(3 * outputs, outputs, 1, pool=pool)

    def forward(self, x: Tensor) -> Tensor:
        y1 = self.conv1(x)
        y2 = self.conv2(y1)
        out1 = self.join1(x, y1, y2, self.conv3(y2))
        y4 = self.conv4(out1)
        return self.join2(out1, y4, self.conv5(y4))


def build(task: Task, **settings: Any) -> Network:
    """The settings are those of `block_network`."""
    return block_network(OSAConv, task, **settings)
