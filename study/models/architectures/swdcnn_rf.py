"""SWDCNN-RF: a random forest on SWDCNN's encoder outputs and the nominal shaft speed."""

from typing import Any

import torch
from torch import Tensor

from study.core.task import CONTEXT, Task
from study.models.architectures.swdcnn import SWDCNN
from study.models.forest import Forest


class SWDCNNForest(SWDCNN):
    """The other settings are SWDCNN's. Its softmax head only serves to train the encoder."""

    def __init__(
        self,
        task: Task,
        *,
        speed: bool = True,
        trees: int = 100,
        depth: int | None = None,
        **encoder: Any,
    ) -> None:
        super().__init__(task, **encoder)
        self.speed = speed
        self.forest = Forest(trees, depth)

    def forest_input(self, features: Tensor, context: Tensor) -> Tensor:
        if not self.speed:
            return features
        return torch.cat([features, context[:, CONTEXT.index("rpm"), None]], 1)


build = SWDCNNForest
