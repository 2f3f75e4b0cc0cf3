"""What every architecture is to the trainer."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal

import torch
from torch import Tensor, nn

from study.core.task import Task
from study.models import spectra
from study.models.forest import Forest

if TYPE_CHECKING:
    from torch.optim import Optimizer
    from torch.optim.lr_scheduler import LRScheduler

Schedule = tuple["LRScheduler", Literal["epoch", "step"]]
"""A schedule of learning rates, and whether it moves on after each epoch or after each step."""


class Network(nn.Module):
    """Raw windows to probabilities: `front`, `features`, then `head` or a forest.

    `windows` is float32 (batch, channels, window), each channel with its mean removed,
    and `levelled`.
    `context` is float32 (batch, 5), see `task.CONTEXT`.
    """

    forest: Forest | None
    """If set, it is fitted on `forest_input` after the gradient epochs, and gives the answer."""

    front_views: int = 0
    """Above 0, training computes `front` for that many draws of the training windows, once, and
    the epochs take turns with them. For fronts that cost more than the rest of a step."""

    magnifies_rounding: bool = False
    """Whether another library's rounding can move its probabilities by over 0.001."""

    own_loss: Callable[[Any, Tensor], Tensor] | None
    """If set, it takes the cross-entropy's place. It is given `outputs` and the labels."""

    own_optimiser: "Callable[[list[Tensor]], Optimizer] | None"
    """If set, it makes the optimiser from the parameters, in place of the trial's recipe."""

    own_schedule: "Callable[[Optimizer, int, int], Schedule] | None"
    """If set, it makes the schedule from the optimiser, the epochs and the steps of an epoch."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.task = task
        self.forest = None
        self.own_loss = None
        self.own_optimiser = None
        self.own_schedule = None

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

    def outputs(self, inputs: Tensor) -> Any:
        """All that a training pass returns: a tensor, or tuples, lists and dicts of them."""
        return self.logits(inputs)

    def features_and_outputs(self, inputs: Tensor) -> tuple[Tensor, Any]:
        """Both from one training pass."""
        features = self.features(inputs)
        return features, self.head(features)

    def logits_of(self, outputs: Any) -> Tensor:
        """The class scores among the outputs."""
        return outputs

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
        inputs = self.front(levelled(windows, self.task), context)
        return self.decide(self.features(inputs), context)


def levelled(windows: Tensor, task: Task) -> Tensor:
    """Centred windows, each channel at a power of 1 if the task must not show its level."""
    if task.level:
        return windows
    # Centring a constant leaves a rounding error behind, which must not be scaled up.
    return spectra.standardised(windows - windows.mean(-1, keepdim=True))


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
