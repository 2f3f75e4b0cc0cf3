"""Networks that read the waveform itself, and its fixed front ends."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from study.core.task import Task
from study.models import spectra
from study.models.base import Network
from study.models.layers import as_map


def with_spectrum(windows: Tensor) -> Tensor:
    """Adds each channel's magnitude spectrum, stretched to the window's length, as a channel."""
    power = spectra.power(spectra.spectrum(windows, spectra.fft_size(windows.shape[2])))
    magnitude = (power / windows.shape[2]).sqrt()
    stretched = F.interpolate(magnitude, windows.shape[2], mode="linear", align_corners=True)
    return torch.cat([windows, stretched], 1)


class SignalNetwork(Network):
    """Standardised windows go through `body`, as a map of height 1, and then `classifier`."""

    def __init__(
        self, task: Task, body: nn.Module, classifier: nn.Module, *, spectrum: bool = False
    ) -> None:
        super().__init__(task)
        self.body, self.classifier, self.spectrum = body, classifier, spectrum

    def front(self, windows: Tensor, context: Tensor) -> Tensor:
        windows = spectra.standardised(windows)
        return with_spectrum(windows) if self.spectrum else windows

    def features(self, inputs: Tensor) -> Tensor:
        return self.body(as_map(inputs))

    def head(self, features: Tensor) -> Tensor:
        return self.classifier(features)
