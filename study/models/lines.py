"""The lines in a window's spectrum and envelope spectrum, with the speed's drift taken out."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from study.core.task import Task
from study.models import spectra
from study.models.orders import BANDS, GEOMETRIC_TO_MEAN, WHITENING_BINS

DRIFTS = (0.0, -0.01, 0.01, -0.02, 0.02, -0.03, 0.03, -0.04, 0.04)
"""The changes of speed from a window's start to its end that are tried."""
STEADY = 1.15
"""A drift is believed if it makes the lines this many times sharper."""
FLOOR_STEP = 16
FLOOR_STEPS = 7
"""The floor of a spectrum is its geometric mean over so many steps of so many bins."""
NOISE_LINE = 0.6
"""The mean of log(1 + power / floor) in noise."""
NOISE_ENVELOPE_LINE = 0.8
"""The same, once the best band is preferred in each bin."""
QUIET_BAND = 750.0
"""In Hz. A bearing's housing rings above this."""


class Lines(NamedTuple):
    """A line's height is the logarithm of the power over its floor. Its mean in noise is 0."""

    signal: Tensor
    envelope: Tensor
    impulses: Tensor
    """How heavy the envelope's tail is."""
    bursts: Tensor
    """How unevenly the energy falls on 32 stretches of the window, single spikes aside."""
    ringing: Tensor
    """How far the highest resonance stands above the noise below `QUIET_BAND`."""


class LineFinder(nn.Module):
    """(batch, window) to `Lines`, which reach to an eighth of the sample rate."""

    ramp: Tensor
    low_ramp: Tensor
    timings: Tensor
    trust: Tensor

    def __init__(self, task: Task, follow: bool) -> None:
        super().__init__()
        self.size = spectra.fft_size(max(task.window, 8 * FLOOR_STEP))
        self.length = task.window // 2
        """Envelopes have half the signal's rate. Their transforms are padded to `size`."""
        self.bins = self.size // 4
        self.bins_per_hertz = 2 * self.size / task.sample_rate
        self.line_width = 2 * self.size / task.window
        """In bins. Two lines that are closer than this merge."""
        self.quiet_bins = max(round(min(QUIET_BAND / task.sample_rate, 1 / 16) * self.size), 2)
        drifts = torch.tensor(DRIFTS if follow else DRIFTS[:1])
        share = torch.linspace(0, 1, self.length)
        bend = self.length * share * (1 - share) / 2
        for name, values in {
            "ramp": spectra.taper(task.window, 0.02),
            "low_ramp": spectra.taper(self.length, 0.25),
            # For each drift, the instants at which the shaft has turned by equal angles.
            "timings": torch.arange(self.length) + drifts[:, None] * bend,
            "trust": torch.where(drifts == 0, STEADY, 1.0),
        }.items():
            self.register_buffer(name, values, persistent=False)

    def forward(self, signal: Tensor) -> Lines:
        unit = spectra.standardised(signal)
        pairs = spectra.spectrum(unit * self.ramp, self.size)[:, :-1]
        power = spectra.power(pairs).clamp(min=1e-12)
        colour = spectra.smoothed(power[:, None], WHITENING_BINS)[:, 0]
        # Whitening stops 40 dB down, or it would lift a filter's empty stop band.
        white = pairs * (colour + 1e-4 * power.mean(-1, keepdim=True)).rsqrt()[..., None]
        squared = self._squared_envelopes(white)
        envelopes = squared.sqrt()
        envelopes = envelopes - envelopes.mean(-1, keepdim=True)

        rows = torch.cat([self._low_band(unit), envelopes], 1)
        over_floor = self._over_floor(at(rows, self._timing(envelopes[:, :1])))
        best_band = over_floor[:, 1:].square().mean(1).sqrt()
        return Lines(
            signal=torch.log1p(over_floor[:, 0]) - NOISE_LINE,
            envelope=torch.log1p(best_band) - NOISE_ENVELOPE_LINE,
            # The squared envelope of Gaussian noise has a mean square of 2.
            impulses=(squared[:, 0].square().mean(-1) / 2).clamp(min=1).log(),
            bursts=_bursts(squared[:, 0]),
            ringing=self._ringing(power),
        )

    def _squared_envelopes(self, white: Tensor) -> Tensor:
        """Those of `BANDS`, each of mean 1, (batch, bands, length)."""
        eighth, rows = self.size // 16, []
        for start, width in BANDS:
            band = white[:, start * eighth : (start + width) * eighth]
            rows.append(spectra.squared_envelope(band, self.size // 2)[:, : self.length])
        squared = torch.stack(rows, 1)
        return squared / squared.mean(-1, keepdim=True).clamp(min=spectra.TINY)

    def _low_band(self, signal: Tensor) -> Tensor:
        """The signal itself at the envelopes' rate, tapered so that a loud tone hides no other."""
        smooth = spectra.smoothed(spectra.smoothed(signal[:, None], 3), 3)
        return smooth[..., : 2 * self.length : 2] * self.low_ramp

    def _timing(self, envelope: Tensor) -> Tensor:
        """The row of `timings` that gives the envelope its sharpest lines, (batch, 1, length)."""
        tried = at(envelope, self.timings.reshape(1, 1, -1)).reshape(-1, *self.timings.shape)
        sharpness = self._over_floor(tried).square().mean(-1) * self.trust
        return self.timings[sharpness.argmax(1)][:, None]

    def _over_floor(self, rows: Tensor) -> Tensor:
        power = spectra.power(spectra.spectrum(rows, self.size)[:, :, : self.bins]).clamp(min=1e-9)
        steps = spectra.smoothed(functional.avg_pool1d(power.log(), FLOOR_STEP), FLOOR_STEPS)
        floor = steps.exp()[..., None] * GEOMETRIC_TO_MEAN
        return (power.unflatten(2, (-1, FLOOR_STEP)) / floor).flatten(2)

    def _ringing(self, power: Tensor) -> Tensor:
        # A mean of logarithms all but ignores tones.
        levels = power.log()
        bands = functional.avg_pool1d(levels[:, None, self.quiet_bins :], self.quiet_bins // 4 + 1)
        return bands[:, 0].amax(1) - levels[:, : self.quiet_bins].mean(1)


def at(values: Tensor, places: Tensor) -> Tensor:
    """Linear interpolation along the last axis. Places past an end take that end's value."""
    last = values.shape[-1] - 1
    places = places.clamp(0, last)
    before = places.floor().clamp(max=last - 1)
    index, shape = before.long(), (*values.shape[:-1], -1)
    left, right = (
        values.gather(-1, index.expand(shape)),
        values.gather(-1, (index + 1).expand(shape)),
    )
    return left + (places - before) * (right - left)


def _bursts(squared: Tensor) -> Tensor:
    span = max(squared.shape[1] // 32, 1)
    # The first and the last stretch are tapered.
    slow = functional.avg_pool1d((squared[:, None] + 0.1).log(), span)[:, 0, 1:-1]
    spread = (slow - slow.mean(-1, keepdim=True)).square().mean(-1)
    return (spread * span).clamp(min=1).log() / 2
