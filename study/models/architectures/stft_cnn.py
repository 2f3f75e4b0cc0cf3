"""A two-dimensional CNN on the spectrogram (Zhao et al., ISA Transactions, 2020)."""

import math

import torch
from torch import Tensor, nn

from study.core.task import Task
from study.models import spectra
from study.models.base import Network
from study.models.layers import (
    Conv,
    Dense,
    Dropout,
    pool_down_to,
    require_window,
    scaled,
)
from study.models.signals import FLOOR

POSITIONS = 4
"""Along each axis, after the last pooling."""
LEAST_SIZE = 32
"""Of `segment` and `frames`. The unpadded convolutions would leave nothing of a smaller image."""


def hann_transform(segment: int) -> Tensor:
    """The matrix that takes a segment to the real parts of its spectrum, then the imaginary.

    It includes a Hann window, at the gain that gives white noise of unit RMS unit power.
    """
    place = torch.arange(segment, dtype=torch.float64)[:, None]
    hann = torch.sin(torch.pi * place / segment).square()
    angles = 2 * torch.pi * place * torch.arange(segment // 2 + 1) / segment
    return (torch.cat([angles.cos(), angles.sin()], 1) * hann / hann.norm()).float()


class SpectrogramNetwork(Network):
    """Segments overlap by half. Neighbours' powers are averaged until at most `frames` remain."""

    transform: Tensor

    def __init__(
        self,
        task: Task,
        *,
        segment: int = 64,
        frames: int = 32,
        log: bool = False,
        width: float = 1.0,
        dropout: float = 0.0,
    ) -> None:
        super().__init__(task)
        if segment % 2 or min(segment, frames) < LEAST_SIZE:
            raise ValueError(
                f"stft-cnn needs an even segment, and segment and frames of at least {LEAST_SIZE}. "
                f"They are {segment} and {frames}."
            )
        require_window(task.window, segment * 8, f"stft-cnn with segment {segment}")
        self.hop, self.log = segment // 2, log
        segments = task.window // self.hop - 1
        self.averaged = math.ceil(segments / frames)
        self.frames = segments // self.averaged
        self.register_buffer("transform", hann_transform(segment), persistent=False)

        first, second, third, fourth = (scaled(size, width) for size in (16, 32, 64, 128))
        wide, narrow = scaled(1024, width), scaled(128, width)
        rows, columns = ((size - 4) // 2 - 4 for size in (self.frames, self.hop + 1))
        pool = pool_down_to(rows, POSITIONS), pool_down_to(columns, POSITIONS)
        self.body = nn.Sequential(
            Conv(task.channels, first, (3, 3), padding="valid"),
            Conv(first, second, (3, 3), padding="valid", pool=(2, 2)),
            Conv(second, third, (3, 3), padding="valid"),
            Conv(third, fourth, (3, 3), padding="valid", pool=pool),
            Dense((rows // pool[0]) * (columns // pool[1]) * fourth, wide),
            Dense(wide, narrow),
        )
        self.classifier = nn.Sequential(Dropout(dropout), Dense(narrow, task.classes, relu=False))

    def front(self, windows: Tensor, context: Tensor) -> Tensor:
        """A map of magnitudes: (batch, frames, frequencies, channels)."""
        used = (self.frames * self.averaged + 1) * self.hop
        halves = spectra.standardised(windows)[..., :used].unflatten(2, (-1, self.hop))
        parts = torch.cat([halves[:, :, :-1], halves[:, :, 1:]], 3) @ self.transform
        grouped = parts.square().unflatten(2, (self.frames, self.averaged))
        real, imaginary = grouped.mean(3).chunk(2, 3)
        magnitudes = (real + imaginary).sqrt().permute(0, 2, 3, 1)
        return (magnitudes + FLOOR).log() if self.log else magnitudes

    def features(self, inputs: Tensor) -> Tensor:
        return self.body(inputs)

    def head(self, features: Tensor) -> Tensor:
        return self.classifier(features)


build = SpectrogramNetwork
