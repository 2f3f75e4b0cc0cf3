"""ResConv: two convolutions, with the input added (equation 9 of the block paper)."""

from typing import Any

from torch import Tensor, nn

from study.core.task import Task
from study.models.base import Network
from study.models.frame import block_network
from study.models.geometry import Pair
from study.models.layers import Conv, MaxPool


class ResConv(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, square: Pair, pool: Pair, inner_relu: bool
    ) -> None:
        super().__init__()
        self.first = Conv(inputs, outputs, square, relu=inner_relu)
        self.second = Conv(outputs, outputs, square, pool=1 if inner_relu else pool)
        self.project = (
            nn.Identity() if inputs == outputs else Conv(inputs, outputs, 1, norm=False, relu=False)
        )
        self.pool = MaxPool(pool) if inner_relu else None

    def forward(self, x: Tensor) -> Tensor:
        if self.pool is None:
            # The block's only ReLU follows the sum, so the second layer adds and pools.
            return self.second(self.first(x), skip=self.project(x))
        return self.pool(self.second(self.first(x)), skip=self.project(x))


def build(task: Task, **settings: Any) -> Network:
    """The settings are those of `block_network`."""
    return block_network(ResConv, task, **settings)
