"""A random forest on five statistics and envelope-spectrum peaks (Vieira et al., 2509.22267)."""

import torch
from torch import Tensor

from study.core.task import Task
from study.models import spectra
from study.models.base import Network
from study.models.forest import Forest

BAND = (500.0, 6000.0)
HARMONICS = 5
TOLERANCE = 0.02
"""A peak is sought this far, relatively, from its nominal frequency: bearings slip by 1-2%."""


class EnvelopeForest(Network):
    hertz: Tensor
    passband: Tensor
    harmonics: Tensor

    def __init__(self, task: Task, forest: Forest) -> None:
        super().__init__(task)
        self.forest = forest
        self.size = spectra.fft_size(task.window)
        hertz = spectra.frequencies(self.size, task.sample_rate)
        # A slow recording that ends below the band keeps its upper half.
        passband = (hertz >= min(BAND[0], task.sample_rate / 4)) & (hertz <= BAND[1])
        self.register_buffer("hertz", hertz, persistent=False)
        self.register_buffer("passband", passband.float()[:, None], persistent=False)
        self.register_buffer("harmonics", torch.arange(1.0, HARMONICS + 1), persistent=False)

    def front(self, windows: Tensor, context: Tensor) -> Tensor:
        """Per channel: `statistics`, then five peaks each for inner, outer and ball."""
        return torch.cat([statistics(windows), self.peaks(windows, context)], 2).flatten(1)

    def peaks(self, windows: Tensor, context: Tensor) -> Tensor:
        length = self.task.window
        band = spectra.spectrum(windows, self.size) * self.passband
        envelope = 2 * spectra.squared_envelope(band, self.size)[..., :length].sqrt()
        envelope = envelope - envelope.mean(-1, keepdim=True)
        amplitude = spectra.power(spectra.spectrum(envelope, self.size)).sqrt() * (2 / length)
        defects = spectra.defect_orders(context) * context[:, :1] / 60
        centres = (defects[..., None] * self.harmonics).flatten(1)[..., None]
        reach = (centres * TOLERANCE).clamp(min=self.task.sample_rate / self.size)
        near = (self.hertz - centres).abs() <= reach
        return (amplitude[:, :, None] * near[:, None]).amax(-1)


def statistics(windows: Tensor) -> Tensor:
    """RMS, peak-to-peak, kurtosis, skewness and crest factor."""
    unit = spectra.standardised(windows)
    squared = unit.square()
    return torch.stack(
        [
            spectra.rms(windows),
            windows.amax(-1) - windows.amin(-1),
            squared.square().mean(-1),
            (squared * unit).mean(-1),
            unit.abs().amax(-1),
        ],
        -1,
    )


def build(task: Task, *, trees: int = 100, depth: int | None = 20, leaf: int = 1) -> Network:
    return EnvelopeForest(task, Forest(trees, depth, leaf))
