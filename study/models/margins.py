"""Classifiers that a library fits in one call, and that are then held as tensors."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from study.core.errors import UserError
from study.models.forest import Forest

MOST_WINDOWS = 10_000
"""Fitting holds a number for each pair of training windows: 0.8 GB at this many."""
LOGITS_PER_MARGIN = 3.0
"""A yes/no label at a margin of 1 gets 95%."""
CERTAIN = 5.0
"""The margin of a label on which all training windows agree."""


class MarginClassifier(Forest):
    """Takes a forest's place. Each label's margin is fitted to 1 if it holds, and else to -1.

    A subclass says how the linear layer's inputs come about, and fits it.
    """

    weight: Tensor
    bias: Tensor

    def __init__(self, name: str, multilabel: bool, *buffers: str) -> None:
        super().__init__(0, None)
        self.name, self.multilabel = name, multilabel
        for buffer in ("weight", "bias", *buffers):
            self.register_buffer(buffer, torch.zeros(0))

    @property
    def fitted_numbers(self) -> int:
        return sum(buffer.numel() for buffer in self.buffers())

    def fit(self, inputs: Tensor, targets: Tensor, classes: int, seed: int) -> None:
        if len(inputs) > MOST_WINDOWS:
            raise UserError(
                f"{self.name} is fitted on at most {MOST_WINDOWS:,} windows, and this split has "
                f"{len(inputs):,}. Lower the setting windows.train."
            )
        self.to(inputs.device)
        holds = targets if targets.ndim == 2 else F.one_hot(targets.long(), classes)
        signs = np.where(holds.cpu().numpy() > 0.5, 1.0, -1.0)
        weight, bias = self.fit_margins(inputs, signs, seed)
        undisputed = (signs == signs[0]).all(0)
        weight[undisputed], bias[undisputed] = 0, CERTAIN * signs[0, undisputed]
        self.keep(weight=weight.astype(np.float32), bias=bias.astype(np.float32))

    def fit_margins(
        self, inputs: Tensor, signs: np.ndarray, seed: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The weights and biases that give `signs`, which are (windows, labels)."""
        raise NotImplementedError

    def keep(self, **arrays: Any) -> None:
        """Put fitted arrays into the buffers of these names."""
        device = self.bias.device
        for name, array in arrays.items():
            setattr(self, name, torch.as_tensor(array, device=device).contiguous())

    def margins(self, inputs: Tensor) -> Tensor:
        return F.linear(inputs, self.weight, self.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        logits = LOGITS_PER_MARGIN * self.margins(inputs)
        return logits.sigmoid() if self.multilabel else logits.softmax(1)
