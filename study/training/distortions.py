"""Changes to batches of windows, (batch, channels, window). None of them waits for the device."""

from functools import cache

import torch
from torch import Tensor

PATH_TERMS = 16
"""A transfer path's response in dB is a sum of this many cosines over the spectrum."""


def centred(windows: Tensor) -> Tensor:
    """Offsets differ from recording to recording, and would give the label away."""
    return windows - windows.mean(-1, keepdim=True)


def add_noise(windows: Tensor, unit_noise: Tensor, snr: Tensor | float) -> Tensor:
    """Noise of unit power, brought to `snr` dB below the power of each window's own channel."""
    power = windows.square().mean(-1, keepdim=True)
    return windows + unit_noise * (power * 10 ** (-snr / 10)).sqrt()


def filtered(windows: Tensor, terms: Tensor) -> Tensor:
    """Each channel through a smooth frequency response, at the level that it had.

    `terms` is (batch, channels, `PATH_TERMS`). Normal numbers times s give a response whose
    standard deviation is s dB.
    """
    return _at_level_of(windows, torch.fft.irfft(_spectrum(windows, terms), windows.shape[-1]))


def stretched(
    windows: Tensor, context: Tensor, speed: Tensor, terms: Tensor | None
) -> tuple[Tensor, Tensor]:
    """Each window played at `speed` times its own, with the shaft speed that it then has.

    With `terms` it is `filtered` too. No sample outside a window is read, since that may belong
    to another part of the split: a window that runs out is continued backward.
    """
    length = windows.shape[-1]
    # At the signal's own rate, a straight line between samples would dull the high frequencies.
    fine = torch.fft.irfft(_spectrum(windows, terms), 2 * length)
    last = 2 * (length - 1)
    place = (2 * speed)[:, None, None] * _ramp(length, windows.device)
    place = place.sub_(last).abs_().neg_().add_(last).expand_as(windows)
    before = place.long()
    samples = torch.lerp(fine.gather(2, before), fine[..., 1:].gather(2, before), place.frac())
    context = torch.cat([context[:, :1] * speed[:, None], context[:, 1:]], 1)
    return _at_level_of(windows, samples), context


def _spectrum(windows: Tensor, terms: Tensor | None) -> Tensor:
    spectrum = torch.fft.rfft(windows)
    if terms is None:
        return spectrum
    return spectrum * (terms @ _cosines(spectrum.shape[-1], windows.device)).exp_()


def _at_level_of(windows: Tensor, changed: Tensor) -> Tensor:
    before, after = (torch.linalg.vector_norm(x, dim=-1, keepdim=True) for x in (windows, changed))
    return changed.mul_(before / after.clamp_min(1e-20))


def rolled(windows: Tensor, share: Tensor) -> Tensor:
    """With the first `share` of each window moved to its end. No other sample is read."""
    batch, channels, length = windows.shape
    twice = torch.cat([windows, windows], -1).view(-1)
    starts = torch.arange(0, len(twice), 2 * length, device=windows.device).view(batch, channels)
    starts = starts + (share * length).long()[:, None]
    return twice.unfold(0, length, 1).index_select(0, starts.view(-1)).view_as(windows)


def masked(windows: Tensor, start: Tensor, share: Tensor) -> Tensor:
    """With one stretch of each window silenced. Both numbers are shares of the window."""
    length = windows.shape[-1]
    place = _ramp(length, windows.device) / length - start[:, None, None]
    # Comparing in place keeps the results as floats, which torch is far quicker with.
    is_before, is_after = place.clone().lt_(0), place.ge_(share[:, None, None])
    return windows * is_before.add_(is_after)


@cache
def _ramp(length: int, device: torch.device) -> Tensor:
    """Like `_cosines`, it is never dropped, since a CUDA graph may hold its address."""
    return torch.arange(length, dtype=torch.float32, device=device)


@cache
def _cosines(bins: int, device: torch.device) -> Tensor:
    """Scaled from dB to natural logarithms. Broad terms, such as a tilt, weigh the most."""
    orders = torch.arange(1.0, PATH_TERMS + 1)[:, None]
    weights = orders.rsqrt()
    weights *= (2 / weights.square().sum()).sqrt() * torch.tensor(10.0).log() / 20
    return (weights * torch.cos(torch.pi * orders * torch.linspace(0, 1, bins))).to(device)
