"""What a method's `loss` is given at each training step."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from study.models.base import Network, require_output_shape


@dataclass(frozen=True)
class Step:
    model: Network
    inputs: Tensor
    """One batch of training windows, augmented and through the model's fixed front end."""
    target: Tensor
    """A class index for each window, or for yes/no labels a row of 0 and 1."""
    smoothing: float = 0.0
    bf16: bool = False

    def logits(self, inputs: Tensor) -> Tensor:
        """The model's output, at the study's precision."""
        if self.bf16 and inputs.is_cuda:
            with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
                logits = self.model.logits(inputs).float()
        else:
            logits = self.model.logits(inputs)
        require_output_shape(logits, len(inputs), self.model.task)
        return logits

    def label_loss(self, logits: Tensor, target: Tensor) -> Tensor:
        """The cross-entropy that suits the task's labels, with the trial's label smoothing."""
        if self.model.task.multilabel:
            smoothed = target + self.smoothing * (0.5 - target)
            return functional.binary_cross_entropy_with_logits(logits, smoothed)
        return functional.cross_entropy(logits, target, label_smoothing=self.smoothing)
