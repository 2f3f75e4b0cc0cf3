"""Signal processing for the front ends, along the last axis of a tensor.

Every transform has a power-of-two length, reached by padding with zeros: ONNX Runtime's other
lengths are wrong by about 1%. Complex numbers are pairs in a last axis, which ONNX can multiply.
"""

import torch
from torch import Tensor
from torch.nn import functional

TINY = 1e-20
"""Keeps a silent window's ratios and logarithms finite, whatever the signal's unit."""


def fft_size(length: int) -> int:
    return 1 << (length - 1).bit_length()


def frequencies(size: int, sample_rate: float) -> Tensor:
    """The frequency in Hz of each bin of `spectrum(..., size)`."""
    return torch.arange(size // 2 + 1) * (sample_rate / size)


def spectrum(signal: Tensor, size: int) -> Tensor:
    """The one-sided spectrum, (..., size / 2 + 1, 2)."""
    if size > signal.shape[-1]:
        signal = functional.pad(signal, (0, size - signal.shape[-1]))
    return torch.view_as_real(torch.fft.rfft(signal))


def power(pairs: Tensor) -> Tensor:
    return pairs[..., 0].square() + pairs[..., 1].square()


def squared_envelope(pairs: Tensor, size: int) -> Tensor:
    """The analytic signal's power, up to a factor, at `size` instants, from a band's bins."""
    padded = functional.pad(pairs, (0, 0, 0, size - pairs.shape[-2])).contiguous()
    return power(torch.view_as_real(torch.fft.ifft(torch.view_as_complex(padded))))


def rms(signal: Tensor) -> Tensor:
    return signal.square().mean(-1).sqrt()


def standardised(signal: Tensor) -> Tensor:
    """At unit RMS. A silent signal stays silent."""
    norm = torch.linalg.vector_norm(signal, dim=-1, keepdim=True)
    return signal * (signal.shape[-1] ** 0.5 / norm.clamp_min(TINY))


def defect_orders(context: Tensor) -> Tensor:
    """Impacts per shaft turn of an inner, an outer and a ball defect, (batch, 3)."""
    return torch.stack([context[:, 1], context[:, 2], 2 * context[:, 3]], 1)


def smoothed(values: Tensor, width: int) -> Tensor:
    """The moving mean of (batch, rows, length) over an odd `width`, shortened at the ends."""
    return functional.avg_pool1d(values, width, 1, width // 2, count_include_pad=False)


def taper(length: int, share: float) -> Tensor:
    """Ones, with a raised-cosine ramp over `share` of the length at each end."""
    place = (torch.arange(length) + 0.5) / length
    return torch.sin(torch.pi / 2 * (torch.minimum(place, 1 - place) / share).clamp(max=1)) ** 2
