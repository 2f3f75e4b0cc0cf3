"""Temperatures and thresholds, on outputs whose true probabilities are known."""

import numpy as np
import pytest

from study.analysis.confidence import by_confidence, coverage, reliability
from study.analysis.metrics import measures, tally
from study.core.recording import Recording
from study.core.split import HELD_OUT, NOISE
from study.store.calibrating import fitted
from study.store.held_out import HeldOut

RECORDINGS = [Recording(name=f"r{i}", label="", bearing=f"b{i}", source_rate=1) for i in range(999)]


def part(target, outputs, units, shares=(), group=HELD_OUT):
    recording = 1 + np.arange(len(target)) % units
    return HeldOut(group, recording, target, outputs, np.array([0]), np.array(shares))


def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum(1, keepdims=True)


@pytest.mark.parametrize("temperature", [0.5, 1, 2])
def test_the_temperature_is_found_and_the_answers_stay(temperature):
    rng = np.random.default_rng(0)
    logits = rng.standard_normal((4000, 4))
    target = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    outputs = softmax(temperature * logits)
    calibration = fitted([part(target, outputs, 900)], RECORDINGS)
    assert calibration.temperature == pytest.approx(temperature, rel=0.1)
    calibrated = calibration(outputs)
    assert (calibrated.argmax(1) == outputs.argmax(1)).all()
    sums = tally(target, outputs, calibrated=calibrated)
    assert measures(sums, ())["calibration_error"][0] < 0.03


def test_perfect_outputs_earn_as_much_confidence_as_there_were_units():
    target = np.arange(600) % 3
    outputs = np.eye(3)[target]
    highest = [fitted([part(target, outputs, n)], RECORDINGS)(outputs).max() for n in (4, 49)]
    assert highest == pytest.approx([0.9, 0.99], abs=0.002)


def test_added_noise_has_no_say():
    target = np.arange(60) % 3
    clean, noisy = part(target, np.eye(3)[target], 6), np.eye(3)[target - 1]
    both = [clean, part(target, noisy, 6, group=NOISE)]
    assert fitted(both, RECORDINGS) == fitted([clean], RECORDINGS)


def test_a_threshold_balances_the_errors_and_leans_on_the_share_when_bearings_are_few():
    rng = np.random.default_rng(0)
    flags = (np.arange(4000) % 4 == 0)[:, None]
    odds = np.where(flags, -3, -5) + rng.standard_normal(flags.shape)
    outputs = 1 / (1 + np.exp(-odds))

    def threshold(units, target=flags):
        return fitted([part(target, outputs, units, [0.25])], RECORDINGS).thresholds[0]

    found = outputs > threshold(400)
    assert found[flags].mean() == pytest.approx(1 - found[~flags].mean(), abs=0.05)
    assert threshold(400) < threshold(4) < 0.25
    assert threshold(4, np.zeros_like(flags)) == pytest.approx(0.25, abs=0.01)


def test_reliability_and_coverage_count_the_windows():
    counts = by_confidence(np.array([0.555, 0.555, 0.955, 0.975]), np.array([0, 1, 1, 1]))
    assert np.allclose(reliability(counts), [[0.555, 0.965], [0.5, 1], [0.5, 0.5]])
    assert np.allclose(coverage(counts), [[0.97, 0.95, 0.55], [0.25, 0.5, 1], [0, 0, 0.25]])


def test_windows_that_lack_a_class_do_not_sharpen_the_answers():
    def temperature(classes):
        target = np.arange(600) % classes
        return fitted([part(target, softmax(2 * np.eye(3)[target]), 30)], RECORDINGS).temperature

    assert temperature(3) < 0.8
    assert temperature(2) == 1
