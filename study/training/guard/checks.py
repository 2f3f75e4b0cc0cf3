"""The guard: whether a model's answer for a window may be trusted, and if not, why.

It is one torch module, so that `predict`, Python and the ONNX file agree. `fitting` makes its
statistics.
"""

from collections.abc import Collection, Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from study.core.task import Task
from study.training.guard.descriptors import (
    LOW_SHARE,
    Description,
    Descriptors,
    clipped_share,
    decibels,
    is_constant,
)

OF_SIGNAL = ("shape", "power", "rhythm")
IF_READ = ("level", "speed", "geometry")
"""These count only for a model whose answers depend on them."""
ASPECTS = (*OF_SIGNAL, *IF_READ)
FAR = 1e3
"""The distance to a class of which training had no recording."""


class Reason(IntEnum):
    """Why a window is not trusted. Of several, the first is given. ONNX files hold the numbers."""

    TRUSTED = 0
    STOPPED = 1
    CLIPPED = 2
    BAND = 3
    LEVEL = 4
    SPEED = 5
    GEOMETRY = 6
    UNFAMILIAR = 7


class Checked(NamedTuple):
    """Each has a number for each window."""

    reason: Tensor
    distance: Tensor
    """From the nearest training recording that it is compared with. The limit is 1."""
    gain: Tensor
    """The level, as a multiple of that of the most similar training recording of any class."""


class Soundness(NamedTuple):
    """Measures of a whole measuring chain, in a window's worst channel. Low values are bad."""

    above_hum: Tensor
    """How far, in dB, the power above the low tones is from that of those tones."""
    structure: Tensor
    """The resonances and rhythms, as a multiple of what chance gives to featureless noise."""
    top_band: Tensor
    """How far, in dB, the top of the band is from its lower half."""


class Guard(nn.Module):
    """`reads` names those of `IF_READ` that the model depends on."""

    targets: Tensor
    scatter: Tensor
    allowances: Tensor
    least: Tensor
    most_clipped: Tensor
    noise: Tensor

    def __init__(
        self, task: Task, statistics: Mapping[str, np.ndarray], reads: Collection[str]
    ) -> None:
        super().__init__()
        self.task, self.reads = task, tuple(reads)
        self.top = float(statistics["top"])
        """The highest frequency in Hz that the training signals all had."""
        self.by_class = not statistics.get("any_class")
        """Whether a window has to resemble the class that the model names, or any will do."""
        self.descriptors = Descriptors(task.window, task.sample_rate, self.top)
        for name in (
            *ASPECTS,
            "targets",
            "scatter",
            "allowances",
            "least",
            "most_clipped",
            "noise",
        ):
            self.register_buffer(name, torch.tensor(statistics[name], dtype=torch.float32))

    def forward(self, windows: Tensor, context: Tensor, answers: Tensor) -> Checked:
        """`windows` are raw. `answers` has a 1 for the class or the flags of each, and else 0."""
        description = self.descriptors(windows)
        aspects = aspects_of(description, context)
        distances = {name: self._distances(name, aspects[name]) for name in OF_SIGNAL + self.reads}
        of_signal = torch.stack([distances[name] for name in OF_SIGNAL])
        worst = torch.stack(list(distances.values())).amax(0)
        if self.by_class:
            worst = worst + FAR * (1 - same_class(answers, self.targets))
        distance = worst.amin(1)

        # A wrong level or speed changes the answer, so the cause is sought in every class.
        nearest = of_signal.square().sum(0).argmin(1, keepdim=True)
        resembles = of_signal.amax(0).gather(1, nearest)[:, 0] <= 1
        louder = aspects["level"].mean(1) - self.get_buffer("level").mean(1)[nearest[:, 0]]
        too_far = distance > 1
        soundness = soundness_of(description, self.noise)
        failed = {
            Reason.STOPPED: is_constant(windows)
            | (soundness.above_hum < self.least[0])
            | (soundness.structure < self.least[1]),
            Reason.CLIPPED: self.is_clipped(windows),
            Reason.BAND: soundness.top_band < self.least[2],
        }
        if "level" in self.reads:
            other_level = distances["level"].gather(1, nearest)[:, 0] > 1
            failed[Reason.LEVEL] = too_far & resembles & other_level
        for name, cause in (("speed", Reason.SPEED), ("geometry", Reason.GEOMETRY)):
            if name in self.reads:
                failed[cause] = distances[name].amin(1) > 1
        # Written so that a distance which is not a number fails too.
        failed[Reason.UNFAMILIAR] = ~(distance <= 1)
        reason = torch.zeros_like(distance, dtype=torch.int64)
        for cause in reversed(failed):
            reason = torch.where(failed[cause], int(cause), reason)
        return Checked(reason, distance, 10 ** (louder / 20))

    def is_clipped(self, windows: Tensor) -> Tensor:
        """A filter rounds flat tops off, so this also takes windows as they were recorded."""
        return clipped_share(windows) > self.most_clipped

    def _distances(self, name: str, values: Tensor) -> Tensor:
        index = ASPECTS.index(name)
        beyond = beyond_scatter(values, self.get_buffer(name), self.scatter[:, index])
        return beyond / self.allowances[index]


def aspects_of(description: Description, context: Tensor) -> dict[str, Tensor]:
    """Each of `ASPECTS` in dB, as (batch, numbers). An unknown speed or geometry is 0 dB."""
    facts = 2 * decibels(torch.where(context > 0, context, 1.0))
    aspects = {name: values.flatten(1) for name, values in description._asdict().items()}
    return aspects | {"speed": facts[:, :1], "geometry": facts[:, 1:]}


def beyond_scatter(values: Tensor, means: Tensor, scatter: Tensor) -> Tensor:
    """(windows, recordings): how much further each is from a mean than its own windows are."""
    lengths = values.square().sum(1, keepdim=True) + means.square().sum(1)
    squared = (lengths - 2 * values @ means.T) / values.shape[1]
    return (squared - scatter).clamp(min=0).sqrt()


def same_class(answers: Tensor, targets: Tensor) -> Tensor:
    """(windows, recordings): 1 where the two share a class or a flag, or neither has a flag."""
    shared = (answers @ targets.T).clamp(max=1)
    return shared + (1 - answers.amax(1, keepdim=True)) * (1 - targets.amax(1))


def soundness_of(description: Description, noise: Tensor) -> Soundness:
    """`noise` holds the two mean `features_of` white noise, and then its mean rhythm."""
    shape, power = description.shape, description.power
    bands = shape.shape[-1]
    low = max(round(LOW_SHARE * power.shape[-1]), 1)
    above_hum = power[..., -max(power.shape[-1] - low, 1) :].amax(-1) - power[..., :low].amax(-1)
    resonances, rhythms = features_of(description, noise[2])
    structure = torch.maximum(resonances / noise[0], rhythms / noise[1])
    top, lower_half = shape[..., -max(bands // 10, 1) :], shape[..., : max(bands // 2, 1)]
    top_band = top.mean(-1) - lower_half.mean(-1)
    return Soundness(above_hum.amin(1), structure.amin(1), top_band.amin(1))


def features_of(description: Description, usual_rhythm: Tensor) -> tuple[Tensor, Tensor]:
    """In dB, how far the floor is from a power law, and how far the rhythm is from that of noise.

    White and pink noise follow a power law. Steady tones change neither number much.
    """
    bands = description.shape.shape[-1]
    first = int(LOW_SHARE * (bands + 1))
    slope = np.log(np.arange(first, bands) + 1.0)
    basis = np.stack([np.ones_like(slope), slope], 1)
    residue = np.eye(len(slope)) - basis @ np.linalg.pinv(basis)
    rough = description.shape[..., first:] @ torch.tensor(residue, dtype=torch.float32)
    rhythms = (description.rhythm - usual_rhythm).square().mean(-1).sqrt()
    return rough.square().mean(-1).sqrt(), rhythms
