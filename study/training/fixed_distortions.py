"""The distortions of validation and test suites.

What is done to a window depends on the seed and on its place in the data alone. Every model meets
the same, whatever its batch size or device.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from study.core.split import Distortion
from study.store.files import derive_seed
from study.training.distortions import PATH_TERMS, add_noise, centred, stretched

SHIFT_SPEED = 0.04
SHIFT_PATH_DB = 3.0
"""A simulated condition: the greatest change of speed, and the transfer path's deviation."""

IMPULSES_PER_SECOND = 30
IMPULSE_SECONDS = 0.001
"""How quickly an impulse dies away. Impulses come at random times, and so have no rhythm."""

MAINS_HZ = 50
MAINS_HARMONICS = 7


def distorted(
    windows: Tensor,
    context: Tensor,
    start: np.ndarray,
    snr: np.ndarray | None,
    distortion: Distortion,
    seed: int,
    sample_rate: int,
) -> tuple[Tensor, Tensor]:
    """`start` holds each channel's place in the data, and `snr` each window's ratio."""
    device = windows.device
    if distortion.shift:
        draws = [
            np.r_[rng.uniform(-1, 1), rng.standard_normal(PATH_TERMS)]
            for rng in _generators(derive_seed(seed, "shift"), start.ravel())
        ]
        drawn = torch.tensor(
            np.reshape(draws, (*start.shape, -1)), dtype=torch.float32, device=device
        )
        speed, terms = 1 + SHIFT_SPEED * drawn[:, 0, 0], SHIFT_PATH_DB * drawn[..., 1:]
        windows, context = stretched(windows, context, speed, terms)
        windows = centred(windows)
    if snr is None:
        return windows, context
    noisy = torch.empty_like(windows)
    for ratio in np.unique(snr).tolist():
        rows = np.flatnonzero(snr == ratio)
        purpose = "noise" if distortion.noise == "white" else distortion.noise
        noise = np.empty((len(rows) * start.shape[1], windows.shape[-1]), np.float32)
        generators = _generators(derive_seed(seed, purpose, float(ratio)), start[rows].ravel())
        for row, rng in zip(noise, generators, strict=True):
            _NOISES[distortion.noise](rng, row, sample_rate)
        unit = torch.from_numpy(noise).view(len(rows), start.shape[1], -1).to(device)
        noisy[rows] = add_noise(windows[rows], unit, ratio)
    return centred(noisy), context


def _generators(stream: int, places: np.ndarray) -> Iterator[np.random.Generator]:
    return (np.random.default_rng([stream, place]) for place in places.tolist())


def _white(rng: np.random.Generator, out: np.ndarray, sample_rate: int) -> None:
    rng.standard_normal(dtype=np.float32, out=out)


def _impulsive(rng: np.random.Generator, out: np.ndarray, sample_rate: int) -> None:
    """Knocks of uneven strength, each a short burst of noise."""
    count = max(rng.poisson(IMPULSES_PER_SECOND * len(out) / sample_rate), 1)
    decay = max(IMPULSE_SECONDS * sample_rate, 1)
    envelope = np.exp(-np.arange(round(6 * decay)) / decay)
    out[:] = 0
    for start in rng.integers(len(out), size=count).tolist():
        burst = rng.lognormal(0, 0.5) * envelope * rng.standard_normal(len(envelope))
        out[start : start + len(burst)] += burst[: len(out) - start]
    out /= np.sqrt(np.mean(np.square(out)))


def _hum(rng: np.random.Generator, out: np.ndarray, sample_rate: int) -> None:
    """The mains and its harmonics, falling as 1/n, each at a random phase."""
    orders = np.arange(1, MAINS_HARMONICS + 1, dtype=np.float32)[:, None]
    angle = (2 * np.pi * MAINS_HZ / sample_rate * np.arange(len(out)) % (2 * np.pi)).astype("f4")
    phases = rng.uniform(0, 2 * np.pi, orders.shape).astype("f4")
    out[:] = (np.sin(orders * angle + phases) / orders).sum(0)
    out /= np.sqrt(np.mean(np.square(out)))


_NOISES = {"white": _white, "impulsive": _impulsive, "hum": _hum}
