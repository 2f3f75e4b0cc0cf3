"""CSAConv: cross-stage aggregation (equations 15 to 21 of the block paper)."""

from typing import Any

from torch import Tensor, nn

from study.core.task import Task
from study.models.base import Network
from study.models.frame import block_network
from study.models.geometry import Pair
from study.models.layers import Conv


class CSAConv(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, square: Pair, pool: Pair, inner_relu: bool
    ) -> None:
        super().__init__()
        self.conv1 = Conv(inputs, outputs, square, relu=inner_relu)
        self.conv2 = Conv(outputs, outputs, square, relu=inner_relu)
        self.join1 = Conv(2 * outputs, outputs, 1, relu=inner_relu)
        self.conv3 = Conv(outputs, outputs, square, relu=inner_relu)
        self.conv4 = Conv(outputs, outputs, square, relu=inner_relu)
        self.join2 = Conv(3 * outputs, outputs, 1, pool=pool)

    def forward(self, x: Tensor) -> Tensor:
        y1 = self.conv1(x)
        out1 = self.join1(y1, self.conv2(y1))
        # Equation 19 as printed: the fourth convolution reads the first one's output.
        return self.join2(out1, self.conv3(out1), self.conv4(y1))


def build(task: Task, **settings: Any) -> Network:
    """The settings are those of `block_network`."""
    return block_network(CSAConv, task, **settings)
