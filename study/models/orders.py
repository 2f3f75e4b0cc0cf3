"""Evidence of bearing defects, measured in shaft orders. Nothing here is learnt."""


import torch
from torch import Tensor, nn

from study.models import spectra
from study.models.base import Task

EVIDENCE = ("inner", "outer", "ball", "cage", "shaft", "rhythm", "impulses", "bursts", "level")
"""The columns of `Evidence`. All but `level` are near 0 for steady noise, at any gain."""

BANDS = ((0, 8), (0, 4), (2, 4), (4, 4), (0, 2), (2, 2), (4, 2), (6, 2))
"""The start and width of each demodulated band, in eighths of the spectrum."""
HARMONICS = 4
SLIP_STEPS = 25
RHYTHM_STEPS = 512
WHITENING_BINS = 15
NOISE_LINE = 0.6
"""The mean of log(1 + line / floor) where there is only noise."""
NOISE_COMB = 0.85
"""What the best comb of a search typically reaches there."""


class Evidence(nn.Module):
    """(batch, channels, window) to (batch, channels, `EVIDENCE`)."""

    ramp: Tensor
    bins: Tensor
    harmonics: Tensor
    slips: Tensor
    steps: Tensor

    def __init__(self, task: Task, slip: float, whiten: bool, notch: bool) -> None:
        super().__init__()
        self.task, self.whiten, self.notch = task, whiten, notch
        self.size = spectra.fft_size(task.window)
        self.eighth = self.size // 16
        for name, values in {
            "ramp": spectra.taper(task.window, 0.02),
            "bins": torch.arange(self.eighth + 1.0),
            "harmonics": torch.arange(1.0, HARMONICS + 1),
            "slips": 1 + torch.linspace(-slip, slip, SLIP_STEPS),
            "steps": torch.linspace(0, 1, RHYTHM_STEPS),
        }.items():
            self.register_buffer(name, values, persistent=False)

    def forward(self, windows: Tensor, context: Tensor) -> Tensor:
        return torch.stack([self.channel(signal, context) for signal in windows.unbind(1)], 1)

    def channel(self, signal: Tensor, context: Tensor) -> Tensor:
        pairs = spectra.spectrum(spectra.standardised(signal) * self.ramp, self.size)
        power = spectra.power(pairs)
        mean = power.mean(-1, keepdim=True)
        level = (power[:, self.eighth :].mean(-1) / self.task.window).sqrt() * spectra.rms(signal)
        colour = spectra.smoothed(power[:, None], WHITENING_BINS)[:, 0] if self.whiten else mean
        white = pairs * (colour + 1e-4 * mean).clamp(min=spectra.TINY).rsqrt()[..., None]
        envelopes = [self.envelope(white, start, width) for start, width in BANDS]
        turn = context[:, :1] * (self.size / self.task.sample_rate / 60)
        lines = self.lines(envelopes, turn)
        return torch.stack(
            [
                *self.combs(lines, turn, context),
                (envelopes[0].square().mean(-1) / 2).clamp(min=1).log(),
                self.bursts(envelopes[0]),
                level.clamp(min=spectra.TINY).log(),
            ],
            1,
        )

    def envelope(self, white: Tensor, start: int, width: int) -> Tensor:
        size = width * self.eighth
        band = white[:, start * self.eighth :][:, :size]
        envelope = spectra.squared_envelope(band, size)[:, : size * self.task.window // self.size]
        return envelope / envelope.mean(-1, keepdim=True).clamp(min=spectra.TINY)

    def lines(self, envelopes: list[Tensor], turn: Tensor) -> Tensor:
        rows = []
        for envelope, (_, width) in zip(envelopes, BANDS, strict=True):
            amplitude = envelope.sqrt()
            pairs = spectra.spectrum(amplitude - amplitude.mean(-1, True), width * self.eighth)
            rows.append(spectra.power(pairs[:, : self.eighth + 1]))
        power = torch.stack(rows, 1).clamp(min=1e-6)
        floor = spectra.smoothed(power.log(), 61).exp() * 1.78
        return torch.log1p(power / floor) - NOISE_LINE

    def comb(self, lines: Tensor, fundamentals: Tensor) -> Tensor:
        places = (fundamentals[..., None] * self.harmonics).round().flatten(1)
        index = places.clamp(0, self.eighth).long()[:, None].expand(-1, len(BANDS), -1)
        teeth = lines.gather(2, index) * ((places >= 1) & (places <= self.eighth))[:, None]
        return teeth.unflatten(2, (-1, HARMONICS)).mean(-1)

    def combs(self, lines: Tensor, turn: Tensor, context: Tensor) -> list[Tensor]:
        def best(combs: Tensor) -> Tensor:
            pooled = (4 * combs).exp().mean(1).log() / 4
            return ((pooled.amax(1) + NOISE_LINE) / NOISE_COMB).clamp(min=0.5).log()

        shaft = best(self.comb(lines, turn * self.slips))
        if self.notch:
            nearest = (self.bins / turn.clamp(min=1e-3)).round() * turn
            reach = (0.003 * nearest).clamp(min=self.size / self.task.window * 0.75)
            near = ((self.bins - nearest).abs() < reach) & (turn > 6 * reach)
            lines = torch.where(near[:, None], lines.clamp(max=0), lines)
        inner, outer, ball = (spectra.defect_orders(context) * turn)[..., None].unbind(1)
        cage = context[:, 4:] * turn
        anywhere = 0.7 * outer * (2 * inner / outer.clamp(min=1e-3)).clamp(min=1) ** self.steps
        own = [best(self.comb(lines, f * self.slips)) for f in (inner, outer, ball, cage)]
        return [*own, shaft, best(self.comb(lines, anywhere))]

    def bursts(self, envelope: Tensor) -> Tensor:
        span = max(envelope.shape[1] // 32, 1)
        slow = nn.functional.avg_pool1d(envelope[:, None], span)[:, 0]
        spread = (slow - 1).square().mean(-1) * span
        return spread.clamp(min=1).log() / 2
