import numpy as np
import pytest
from scipy.signal import hilbert

from study.settings.sections import Settings
from study.sources.cwru.catalogue import GEOMETRY
from study.sources.simulated import Bearing, vibration
from tests.tiny import load


@pytest.mark.parametrize("end", ["DE", "FE"])
@pytest.mark.parametrize("fault", ["inner", "outer", "ball"])
def test_the_envelope_peaks_at_the_defect_frequency(end, fault):
    signal = vibration(Bearing(end, fault, 21), end, rpm=1500, seconds=4)
    spectrum = np.abs(np.fft.rfft(np.abs(hilbert(np.diff(signal, prepend=0)))))
    geometry = GEOMETRY[end]
    order = {"inner": geometry.bpfi, "outer": geometry.bpfo, "ball": 2 * geometry.bsf}[fault]
    peak = 60 + spectrum[4 * 60 : 4 * 150].argmax() / 4
    assert peak == pytest.approx(25 * order, rel=0.01)


def test_the_far_sensor_hears_less():
    near, far = (vibration(Bearing("DE", "outer", 21), s, seconds=1) for s in ("DE", "FE"))
    assert vibration(Bearing(), "FE", seconds=1).std() < far.std() < near.std()


def test_the_seed_alone_decides_the_signal():
    first, again, other = (vibration(Bearing(), seconds=0.1, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_data_set_has_the_shape_of_cwru_and_says_simulated():
    info = load(Settings(data="simulated")).info
    assert (info.source, info.sample_rate, info.missing) == ("simulated", 12000, ())
    assert len({(r.label, r.condition, r.sensor) for r in info.recordings}) == 10 * 4 * 2
    assert len({r.checksum for r in info.recordings}) == 80


def test_both_ends_have_distinct_bearings():
    settings = Settings(data="simulated", protocol="bearing", labels="flags", conditions=0)
    assert len({r.bearing for r in load(settings).info.recordings}) == 20
