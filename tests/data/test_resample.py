import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal as scipy_signal

from study.core.errors import UserError
from study.signals import resample as module
from study.signals.filters import STOP_DB, Filter, low_pass_taps
from study.signals.resample import common_low_pass, resample, resampled_length
from tests.data.records import noise


def tone(frequency, rate):
    return np.sin(2 * np.pi * frequency * np.arange(round(rate)) / rate)


@pytest.mark.parametrize("source", [8000, 12000, 25600, 44100, 48000, 51200])
def test_a_tone_keeps_its_size_and_phase(source):
    result = resample(tone(3000, source), source, 12000, common_low_pass([source, 48000], 12000))
    np.testing.assert_allclose(result[500:-500], tone(3000, 12000)[500:-500], atol=1e-4)


@pytest.mark.parametrize(
    ("up", "down"), [(1, 1), (1, 4), (3, 2), (15, 32), (1000, 4069), (1, 1000), (200, 1)]
)
@pytest.mark.parametrize("length", [2, 5003])
def test_the_filters_are_scipys(up, down, length):
    cut_off, width = 0.475 / max(up, down), 0.05 / max(up, down)
    count, beta = scipy_signal.kaiserord(STOP_DB, 2 * width)
    taps = scipy_signal.firwin(count | 1, 2 * cut_off, window=("kaiser", beta))
    np.testing.assert_allclose(low_pass_taps(cut_off, width), taps, atol=1e-14)
    samples = noise(0, length).astype(float)
    if up == down:
        expected = scipy_signal.convolve(samples, taps, "same")
    else:
        expected = scipy_signal.resample_poly(samples, up, down, window=taps)
    np.testing.assert_allclose(Filter(taps, up, down)(samples), expected, atol=1e-12)


def test_nothing_aliases():
    assert np.abs(resample(tone(6100, 48000), 48000, 12000)[500:-500]).max() < 2e-5


@pytest.mark.parametrize("source", [12000, 48000])
def test_mixed_rates_lose_the_same_top_band(source):
    low_pass = common_low_pass([12000, 48000], 12000)
    gains = [
        resample(tone(f, source), source, 12000, low_pass)[600:-600].std() * 2**0.5
        for f in (4800, 5100, 5420)
    ]
    np.testing.assert_allclose(gains, [1, 0.5, 0], atol=1e-3)


def test_one_rate_needs_no_filter():
    assert common_low_pass([51200, 51200], 12000) is None
    np.testing.assert_array_equal(resample(noise(0), 12000, 12000), noise(0))


def test_an_offset_causes_no_step_at_the_ends():
    np.testing.assert_allclose(resample(np.full(5000, 1000.0), 48000, 12000, 5100), 1000, rtol=1e-5)


@given(st.sampled_from([8000, 12000, 25600, 48000]), st.integers(2, 9000))
def test_blocks_join_without_a_seam(source, length):
    whole = resample(noise(1, length), source, 12000, 3400)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "BLOCK", 700)
        pieces = resample(noise(1, length), source, 12000, 3400)
    assert len(whole) == resampled_length(length, source, 12000)
    np.testing.assert_allclose(pieces, whole, atol=1e-6)


def test_extra_memory_does_not_grow_with_the_signal(monkeypatch):
    monkeypatch.setattr(module, "BLOCK", 1 << 13)
    signal = noise(2, 2_000_000)
    resample(signal[:100], 12000, 12000, 5100)
    tracemalloc.start()
    result = resample(signal, 12000, 12000, 5100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * result.nbytes


def test_a_rate_in_kilohertz_is_refused():
    with pytest.raises(UserError, match="in Hz"):
        resample(noise(0), 12, 48000)
