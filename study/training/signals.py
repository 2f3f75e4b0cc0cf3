"""The data set's samples on a worker's device. A batch is an index into them."""

import warnings
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from study.core.windows import Windows
from study.store.files import derive_seed


def add_noise(windows: Tensor, unit_noise: Tensor, snr: Tensor | float) -> Tensor:
    """White noise at `snr` dB below the power of each window's own channel."""
    power = windows.square().mean(-1, keepdim=True)
    return windows + unit_noise * (power * 10 ** (-snr / 10)).sqrt()


def centred(windows: Tensor) -> Tensor:
    """Offsets differ from recording to recording, and would give the label away."""
    return windows - windows.mean(-1, keepdim=True)


class Signals:
    def __init__(self, samples: np.ndarray, device: torch.device) -> None:
        self.device = device
        self._samples = samples
        # Ray's object store lends its memory read-only, and nothing here writes to it.
        with warnings.catch_warnings(action="ignore"):
            self._resident = torch.from_numpy(samples).to(device)

    def read(self, start: Tensor, window: int) -> Tensor:
        """(batch, channels, window) from the starts (batch, channels), without their means."""
        if self.device.type == "cpu":
            # NumPy copies whole rows, where torch would index sample by sample.
            rows = np.lib.stride_tricks.sliding_window_view(self._samples, window)
            return centred(torch.from_numpy(rows[start.numpy()]))
        return centred(self._resident.unfold(0, window, 1)[start])

    def batches(
        self, windows: Windows, window: int, size: int, snr: float | None = None, seed: int = 0
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Windows and their context, in order. The noise is the same for every model and device."""
        start = torch.tensor(windows.start, device=self.device)
        context = torch.tensor(windows.context, device=self.device)
        for first in range(0, len(windows), size):
            batch = self.read(start[first : first + size], window)
            if snr is not None:
                noise = _unit_noise(windows.start[first : first + size], window, seed, snr)
                batch = centred(add_noise(batch, noise.to(self.device), snr))
            yield batch, context[first : first + size]


def _unit_noise(start: np.ndarray, window: int, seed: int, snr: float) -> Tensor:
    """Each window's noise depends on its place in the data alone, not on batch or order."""
    stream = derive_seed(seed, "noise", float(snr))
    noise = np.empty((start.size, window), np.float32)
    for row, place in zip(noise, start.ravel().tolist(), strict=True):
        np.random.default_rng([stream, place]).standard_normal(dtype=np.float32, out=row)
    return torch.from_numpy(noise).view(*start.shape, window)
