"""What every architecture is to the trainer."""

from collections.abc import Callable
from contextlib import suppress

import torch
from torch import Tensor, nn

from study.core.task import Task
from study.models.forest import Forest


class Network(nn.Module):
    """Raw windows to probabilities: `front`, `features`, then `head` or a forest.

    `windows` is float32 (batch, channels, window), each channel with its mean removed.
    `context` is float32 (batch, 5), see `task.CONTEXT`.
    """

    forest: Forest | None
    """If set, it is fitted on `forest_input` after the gradient epochs, and gives the answer."""

    front_views: int = 0
    """Above 0, training computes `front` for that many draws of the training windows, once, and
    the epochs take turns with them. For fronts that cost more than the rest of a step."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.task = task
        self.forest = None

    def augment(self, windows: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        """The architecture's own random distortion of training windows."""
        return windows, context

    def front(self, windows: Tensor, context: Tensor) -> Tensor:
        """The fixed front end. It learns nothing, and treats each window on its own."""
        return windows

    def features(self, inputs: Tensor) -> Tensor:
        """From the front end's output to (batch, features)."""
        return inputs

    def head(self, features: Tensor) -> Tensor:
        """From features to logits. A model without parameters needs none."""
        raise NotImplementedError

    def forest_input(self, features: Tensor, context: Tensor) -> Tensor:
        return features

    def logits(self, inputs: Tensor) -> Tensor:
        """What gradient descent trains, from the front end's output."""
        return self.head(self.features(inputs))

    def squash(self, logits: Tensor) -> Tensor:
        return torch.sigmoid(logits) if self.task.multilabel else torch.softmax(logits, 1)

    def decide(self, features: Tensor, context: Tensor) -> Tensor:
        if self.forest is not None:
            return self.forest(self.forest_input(features, context))
        return self.squash(self.head(features))

    def forward(self, windows: Tensor, context: Tensor) -> Tensor:
        """Probabilities, (batch, classes)."""
        return on_any_batch(self.whole_pass, windows, context)

    def whole_pass(self, windows: Tensor, context: Tensor) -> Tensor:
        return self.decide(self.features(self.front(windows, context)), context)


def on_any_batch(function: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
    """Call a part of a model on a batch, which may hold a single window.

    A model that calls `squeeze()` loses the batch axis of a single window, or fails on it. Such a
    model is given the window twice.
    """
    if torch.compiler.is_compiling() or len(inputs[0]) > 1:
        return function(*inputs)
    with suppress(Exception):
        result = function(*inputs)
        if result.ndim > 1 and len(result) == 1:
            return result
    return function(*(torch.cat([x, x]) for x in inputs))[:1]


def require_output_shape(output: Tensor, windows: int, task: Task) -> None:
    """The loss would accept too many columns, and nothing after it could read them."""
    if output.shape != (windows, task.classes):
        raise ValueError(
            f"The model's output is {tuple(output.shape)}, not ({windows}, {task.classes}): "
            "a row for each window, and a column for each label."
        )
