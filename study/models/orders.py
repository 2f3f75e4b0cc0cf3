"""Evidence of bearing defects, measured in shaft orders. Nothing here is learnt."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from study.core.task import Task
from study.models import spectra

EVIDENCE = ("inner", "outer", "ball", "cage", "shaft", "rhythm", "impulses", "bursts", "level")
"""Natural logarithms. All but `level` are near 0 for steady noise, and ignore the gain."""

BANDS = ((0, 8), (0, 4), (2, 4), (4, 4), (0, 2), (2, 2), (4, 2), (6, 2))
"""The start and width of each demodulated band, in eighths of the spectrum."""
HARMONICS = 4
WHITENING_BINS = 15
FLOOR_BINS = 61
GEOMETRIC_TO_MEAN = 1.78
"""A noise spectrum's mean power over its geometric mean: e to Euler's constant."""
NOISE_TOOTH = 0.6
"""The mean of log(1 + power / floor) in noise."""
NOISE_COMB = 0.85
"""What the best comb of a search typically reaches in noise."""
BEST_BAND = 4
"""How sharply the soft maximum over bands prefers the best."""
REACH = 3
DOUBT = 0.25
"""Combs are sought to `REACH` x `slip` from nominal. Each `slip` past the first costs `DOUBT`."""


class Evidence(nn.Module):
    """(batch, channels, window) and the context to (batch, channels, `EVIDENCE`)."""

    ramp: Tensor
    bins: Tensor
    harmonics: Tensor
    slips: Tensor
    doubt: Tensor
    sweep: Tensor

    def __init__(self, task: Task, slip: float, whiten: bool = True, notch: bool = True) -> None:
        super().__init__()
        self.task, self.whiten, self.notch = task, whiten, notch
        self.size = spectra.fft_size(task.window)
        self.eighth = self.size // 16
        # Longer windows have sharper lines. Between two slips, no tooth moves by over a bin.
        steps = max(round(slip * self.eighth), 4)
        offsets = torch.arange(-REACH * steps, REACH * steps + 1) / steps
        for name, values in {
            "ramp": spectra.taper(task.window, 0.02),
            "bins": torch.arange(self.eighth + 1.0),
            "harmonics": torch.arange(1.0, HARMONICS + 1),
            "slips": 1 + slip * offsets,
            "doubt": DOUBT * (offsets.abs() - 1).relu(),
            "sweep": torch.linspace(0, 1, self.eighth // 2),
        }.items():
            self.register_buffer(name, values, persistent=False)

    def forward(self, windows: Tensor, context: Tensor) -> Tensor:
        return torch.stack([self._channel(signal, context) for signal in windows.unbind(1)], 1)

    def _channel(self, signal: Tensor, context: Tensor) -> Tensor:
        pairs = spectra.spectrum(spectra.standardised(signal) * self.ramp, self.size)
        power = spectra.power(pairs)
        mean = power.mean(-1, keepdim=True)
        colour = spectra.smoothed(power[:, None], WHITENING_BINS)[:, 0] if self.whiten else mean
        # Whitening stops 40 dB down, or it would lift a filter's empty stop band.
        white = pairs * (colour + 1e-4 * mean).clamp(min=spectra.TINY).rsqrt()[..., None]
        envelopes = [self._envelope(white, start, width) for start, width in BANDS]
        # The squared envelope of Gaussian noise has a mean square of 2.
        impulses = (envelopes[0].square().mean(-1) / 2).clamp(min=1).log()
        # The lowest eighth holds the shaft's and the mains' tones rather than the bearing's ring.
        level = (power[:, self.eighth :].mean(-1) / self.task.window).sqrt() * spectra.rms(signal)
        others = [impulses, _bursts(envelopes[0]), level.clamp(min=spectra.TINY).log()]
        return torch.stack(self._combs(self._lines(envelopes), context) + others, 1)

    def _envelope(self, white: Tensor, start: int, width: int) -> Tensor:
        """One band's squared envelope, of mean 1, at a rate just high enough for the band."""
        size = width * self.eighth
        band = white[:, start * self.eighth :][:, :size]
        envelope = spectra.squared_envelope(band, size)[:, : size * self.task.window // self.size]
        return envelope / envelope.mean(-1, keepdim=True).clamp(min=spectra.TINY)

    def _lines(self, envelopes: list[Tensor]) -> Tensor:
        """How far each envelope spectrum stands above its local floor, (batch, bands, bins)."""
        rows = []
        for envelope, (_, width) in zip(envelopes, BANDS, strict=True):
            amplitude = envelope.sqrt()
            pairs = spectra.spectrum(amplitude - amplitude.mean(-1, True), width * self.eighth)
            rows.append(spectra.power(pairs[:, : self.eighth + 1]))
        power = torch.stack(rows, 1).clamp(min=1e-6)
        floor = spectra.smoothed(power.log(), FLOOR_BINS).exp() * GEOMETRIC_TO_MEAN
        return torch.log1p(power / floor) - NOISE_TOOTH

    def _combs(self, lines: Tensor, context: Tensor) -> list[Tensor]:
        """The first six columns of `EVIDENCE`. Frequencies are in bins."""
        turn = context[:, :1] * (self.size / self.task.sample_rate / 60)
        inner, outer, ball = (spectra.defect_orders(context) * turn)[..., None].unbind(1)
        shaft = self._near(lines, turn)
        if self.notch:
            lines = self._without_shaft(lines, turn)
        own = [
            self._near(lines, nominal) for nominal in (inner, outer, ball, context[:, 4:] * turn)
        ]
        # From 0.7 x outer to 1.4 x inner, where the defects of a shaft's other bearings lie.
        anywhere = 0.7 * outer * (2 * inner / outer.clamp(min=1e-3)).clamp(min=1) ** self.sweep
        return [*own, shaft, self._heights(lines, anywhere).amax(1)]

    def _without_shaft(self, lines: Tensor, turn: Tensor) -> Tensor:
        """Flatten the shaft's harmonics, unless the window is too short to tell them apart."""
        nearest = (self.bins / turn.clamp(min=1e-3)).round() * turn
        reach = (0.003 * nearest).clamp(min=0.75 * self.size / self.task.window)
        near = ((self.bins - nearest).abs() < reach) & (turn > 6 * reach)
        return torch.where(near[:, None], lines.clamp(max=0), lines)

    def _near(self, lines: Tensor, nominal: Tensor) -> Tensor:
        return (self._heights(lines, nominal * self.slips) - self.doubt).amax(1)

    def _heights(self, lines: Tensor, fundamentals: Tensor) -> Tensor:
        """The height of a comb on each fundamental. Teeth beyond the spectrum count as noise."""
        places = (fundamentals[..., None] * self.harmonics).round().flatten(1)
        index = places.clamp(0, self.eighth).long()[:, None].expand(-1, len(BANDS), -1)
        teeth = lines.gather(2, index) * ((places >= 1) & (places <= self.eighth))[:, None]
        combs = teeth.unflatten(2, (-1, HARMONICS)).mean(-1)
        pooled = (BEST_BAND * combs).exp().mean(1).log() / BEST_BAND
        return ((pooled + NOISE_TOOTH) / NOISE_COMB).clamp(min=0.5).log()


def _bursts(envelope: Tensor) -> Tensor:
    """How much more the energy varies between 32 stretches of the window than in noise."""
    span = max(envelope.shape[1] // 32, 1)
    slow = functional.avg_pool1d(envelope[:, None], span)[:, 0]
    return ((slow - 1).square().mean(-1) * span).clamp(min=1).log() / 2
