"""SerConv: two convolutions in series (equations 7 and 8 of the block paper)."""

from typing import Any

from torch import Tensor, nn

from study.core.task import Task
from study.models.base import Network
from study.models.frame import block_network
from study.models.geometry import Pair
from study.models.layers import Conv


class SerConv(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, square: Pair, pool: Pair, inner_relu: bool
    ) -> None:
        super().__init__()
        self.first = Conv(inputs, outputs, square, relu=inner_relu)
        self.second = Conv(outputs, outputs, square, pool=pool)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x))


def build(task: Task, **settings: Any) -> Network:
    """The settings are those of `block_network`."""
    return block_network(SerConv, task, **settings)
