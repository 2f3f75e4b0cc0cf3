"""What a window looks like, in numbers that need no model. All are in dB."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from study.models import spectra

SHAPE_BANDS = 32
POWER_BANDS = 16
LEAST_BINS = 3
"""A band is never narrower than this, so a short window has fewer bands."""
LOW_SHARE = 1 / 8
"""The lowest part of the band holds the shaft's and the mains' tones, and the defects' rhythms."""
RHYTHM_STEP = 0.04
"""Bands of the envelope spectrum lie this far apart, so that slip and load move a line little."""
SLOWEST_RHYTHM_HZ = 15
FLOOR = 1e-10
"""The share of the mean power below which float32 holds only rounding errors."""
ROUNDING = 1e-6
"""The share of an offset by which float32 samples may differ and yet hold no signal."""


class Description(NamedTuple):
    """Each is (batch, channels, numbers)."""

    shape: Tensor
    """The spectrum's floor, which resonances form and single tones hardly change."""
    power: Tensor
    """Where the power lies, tones included."""
    rhythm: Tensor
    """The envelope spectrum after whitening: how strong the impacts are, and how they repeat."""
    level: Tensor


class Descriptors(nn.Module):
    """Describes raw windows up to `top` Hz. Only `level` depends on their unit."""

    taper: Tensor
    upper: Tensor
    rhythm_bands: Tensor

    def __init__(self, window: int, sample_rate: float, top: float) -> None:
        super().__init__()
        self.window, self.size = window, spectra.fft_size(window)
        bins = max(int(top / sample_rate * self.size), 2)
        self.bands = max(min(SHAPE_BANDS, bins // LEAST_BINS) // 2 * 2, 2)
        self.width = bins // self.bands
        self.bins = self.bands * self.width
        upper = (torch.arange(self.bins) >= LOW_SHARE * self.bins).float()
        hertz = spectra.frequencies(self.size, sample_rate)
        bands = _rhythm_bands(hertz, sample_rate / window, LOW_SHARE * top)
        self.register_buffer("taper", torch.hann_window(window), persistent=False)
        self.register_buffer("upper", upper, persistent=False)
        self.register_buffer("rhythm_bands", bands, persistent=False)

    def forward(self, windows: Tensor) -> Description:
        # Twice, since a large offset leaves a rounding error behind.
        centred = windows - windows.mean(-1, keepdim=True)
        centred = centred - centred.mean(-1, keepdim=True)
        unit = spectra.standardised(centred)
        tapered = spectra.spectrum(unit * self.taper, self.size)[..., : self.bins, :]
        power = spectra.power(tapered) / self.window + FLOOR
        shape = functional.avg_pool1d(decibels(power), 2 * self.width, self.width)
        broad = functional.avg_pool1d(power, 2 * self.width)
        level = 2 * decibels(spectra.rms(centred)[..., None] + spectra.TINY)
        return Description(
            _less_mean(shape), _less_mean(decibels(broad)), self._rhythm(unit, broad), level
        )

    def _rhythm(self, unit: Tensor, broad: Tensor) -> Tensor:
        gain = broad.rsqrt()[..., None].expand(-1, -1, -1, 2 * self.width).flatten(2) * self.upper
        band = spectra.spectrum(unit, self.size)[..., : self.bins, :] * gain[..., None]
        envelope = spectra.squared_envelope(band, self.size)[..., : self.window].sqrt()
        depth = envelope / (envelope.mean(-1, keepdim=True) + spectra.TINY) - 1
        lines = spectra.spectrum(depth * self.taper, self.size)[..., : len(self.rhythm_bands), :]
        rhythm = spectra.power(lines) @ self.rhythm_bands / self.window
        # Adding the mean keeps the chance depth of the valleys between the lines from counting.
        return decibels(rhythm + rhythm.mean(-1, keepdim=True) + FLOOR)


def clipped_share(windows: Tensor) -> Tensor:
    """The share of samples that are piled up at a window's extremes, in its worst channel."""
    low, high = windows.amin(-1, keepdim=True), windows.amax(-1, keepdim=True)
    piled = _piled(high - windows, high - low) + _piled(windows - low, high - low)
    return piled.amax(-1) / windows.shape[-1]


def _piled(gaps: Tensor, span: Tensor) -> Tensor:
    """From the samples' gaps to an extreme, how many more have that value than the next one.

    A coarse converter also repeats its extreme value, but it gives the next one more often still.
    Signs are counted, since torch compares several times more slowly than it subtracts.
    """
    off_extreme = gaps.sign()
    others = gaps + (1 - off_extreme) * span
    off_next = (others - others.amin(-1, keepdim=True)).sign()
    return (off_next.sum(-1) - off_extreme.sum(-1)).clamp(min=0)


def is_constant(windows: Tensor) -> Tensor:
    """Whether a channel varies by no more than the rounding of its offset."""
    low, high = windows.amin(-1), windows.amax(-1)
    return (high - low - ROUNDING * high.abs()).amin(-1) <= 0


def decibels(power: Tensor) -> Tensor:
    return 10 * torch.log10(power)


def _less_mean(values: Tensor) -> Tensor:
    return values - values.mean(-1, keepdim=True)


def _rhythm_bands(hertz: Tensor, resolution: float, highest: float) -> Tensor:
    """Triangular weights, (bins, bands), for as many bins as they reach."""
    centres = [max(min(SLOWEST_RHYTHM_HZ, highest / 8), 3 * resolution)]
    while centres[-1] < highest:
        centres.append(centres[-1] + max(RHYTHM_STEP * centres[-1], resolution))
    centre = torch.tensor(centres).clamp(max=float(hertz[-1]))
    reach = 2 * (RHYTHM_STEP * centre).clamp(min=resolution)
    reached = hertz[hertz <= centre[-1] + reach[-1]]
    weights = (1 - (reached[:, None] - centre).abs() / reach).clamp(min=0)
    return weights / weights.sum(0)
