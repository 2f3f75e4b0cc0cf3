import numpy as np
import pytest

from study.analysis.spectra import defect_frequencies, envelope_spectrum, spectrum
from tests.analysis.studies import FAULTS, RATE, make_recordings


def test_the_spectrum_shows_the_carrier_and_the_envelope_its_modulation():
    time = np.arange(RATE) / RATE
    signal = 5 + (2 + np.cos(2 * np.pi * 162 * time)) * np.sin(2 * np.pi * 3000 * time)
    for analyse, expected in ((spectrum, (3000, 2)), (envelope_spectrum, (162, 1))):
        hertz, amplitude = analyse(signal, RATE)
        assert (hertz[amplitude.argmax()], amplitude.max()) == pytest.approx(expected, rel=1e-3)


def test_a_ball_defect_strikes_twice_a_spin():
    recording = make_recordings(["DE"], FAULTS)[0]
    assert defect_frequencies(recording)["ball"] == pytest.approx(4.7134 * 30)
    assert defect_frequencies(recording.model_copy(update={"rpm": None})) == {}
