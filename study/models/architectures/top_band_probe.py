"""A shortcut probe: how far does the share of energy next to the Nyquist frequency go?

That band shows a recording's anti-aliasing and resampling filters more than its bearing.
"""

import torch
from torch import Tensor

from study.core.task import Task
from study.models import spectra
from study.models.base import Network
from study.models.forest import Forest

TOP = 0.1
"""The band's share of all frequencies: 5.4 to 6 kHz at a rate of 12 kHz."""
EMPTY = 1e-12
"""A smaller share nears float32's rounding, which differs from device to device."""


class TopBandProbe(Network):
    taper: Tensor

    def __init__(self, task: Task, forest: Forest) -> None:
        super().__init__(task)
        self.forest = forest
        self.size = spectra.fft_size(task.window)
        # Without a taper, leakage from the loud bands would bury this quiet one.
        self.register_buffer("taper", torch.hann_window(task.window), persistent=False)

    def front(self, windows: Tensor, context: Tensor) -> Tensor:
        """The share in decibels: the forest cannot split values that differ by under 1e-7."""
        tapered = spectra.standardised(windows) * self.taper
        power = spectra.power(spectra.spectrum(tapered, self.size))
        top = power[..., round((1 - TOP) * self.size / 2) :].sum(-1)
        return 10 * torch.log10((top / power.sum(-1).clamp(min=spectra.TINY)).clamp(min=EMPTY))


def build(task: Task, *, trees: int = 30, depth: int | None = 6) -> Network:
    return TopBandProbe(task, Forest(trees, depth))
