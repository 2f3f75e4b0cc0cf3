import numpy as np
import pytest
import torch
from scipy import signal

from study.models import spectra


@pytest.mark.parametrize(("length", "size"), [(64, 64), (65, 128), (12000, 16384)])
def test_transforms_are_padded_to_a_power_of_two(length, size):
    x = np.random.default_rng(0).normal(size=length)
    assert spectra.fft_size(length) == size
    power = spectra.power(spectra.spectrum(torch.tensor(x), size))
    np.testing.assert_allclose(power, abs(np.fft.rfft(x, size)) ** 2, rtol=1e-6)
    np.testing.assert_allclose(spectra.frequencies(size, 100), np.fft.rfftfreq(size, 0.01), 1e-6)


def test_envelope_is_that_of_the_hilbert_transform():
    time = np.arange(1024) / 1024
    x = (1 + 0.5 * np.cos(2 * np.pi * 7 * time)) * np.sin(2 * np.pi * 200 * time)
    envelope = spectra.squared_envelope(spectra.spectrum(torch.tensor(x), 1024), 1024)
    np.testing.assert_allclose(2 * envelope.sqrt(), abs(signal.hilbert(x)), atol=1e-9)


def test_smoothing_does_not_sag_at_the_ends():
    smooth = spectra.smoothed(torch.tensor([[[3.0, 3, 6, 3, 3]]]), 3)
    assert smooth.flatten().tolist() == [3, 4, 4, 4, 3]


def test_taper_is_flat_between_its_ramps():
    taper = spectra.taper(100, 0.1)
    assert (taper[10:90] == 1).all() and taper[0] < 0.01
    torch.testing.assert_close(taper, taper.flip(0))


def test_standardising_takes_any_unit_and_silence():
    x = torch.tensor([[1e-9, -1e-9], [1e9, -1e9], [0, 0]])
    torch.testing.assert_close(spectra.standardised(x), torch.tensor([[1.0, -1], [1, -1], [0, 0]]))
