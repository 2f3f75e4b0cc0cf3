"""Plain training, or empirical risk minimisation: the loss on the training labels alone."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor

    from study.training.step import Step

SENTENCE = "Networks minimised the cross-entropy of the training labels."


def loss(step: "Step") -> "Tensor":
    return step.label_loss(step.logits(step.inputs), step.target)
