"""Intervals over bearings and over recordings, few or very many."""

import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest

from study.analysis import units as units_module
from study.analysis.outcomes import estimates, outcome_of
from study.analysis.units import MOST_BLOCKS, units_of
from study.core.recording import Recording
from study.core.split import Suite
from study.store.predictions import Predictions


def task_of(recordings, unit):
    return SimpleNamespace(
        protocol=SimpleNamespace(unit=unit), data=SimpleNamespace(recordings=recordings)
    )


def short_recordings(target):
    return [Recording(name=str(i), label=str(one), source_rate=1) for i, one in enumerate(target)]


def scored(units, target, right):
    """The estimates from one window a recording, in two classes."""
    answer = np.eye(2)[np.where(right, target, 1 - target)]
    seen = Predictions(np.arange(len(target)), 0 * target, target, answer)
    final, suite = SimpleNamespace(repeat=0, split=""), Suite(name="a", title="A")
    return estimates([outcome_of(final, "", suite, seen, answer, units)], "01", units)


def test_100000_recordings_take_little_memory_and_all_count():
    target = np.arange(100_000) % 2
    units = units_of(task_of(short_recordings(target), "recording"))
    tracemalloc.start()
    found = scored(units, target, np.random.default_rng(0).random(len(target)) < 0.99)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6
    estimate = found["balanced_accuracy"]
    assert (estimate.values.shape, estimate.units) == ((1, 1 + MOST_BLOCKS), 100_000)
    low, high = estimate.interval()
    doubled_binomial = 2 * 1.96 * np.sqrt(2 * 0.99 * 0.01 / 100_000)
    assert high - low == pytest.approx(doubled_binomial, rel=0.2)


def test_pooling_keeps_the_interval_even_with_a_rare_fault(monkeypatch):
    target = (np.arange(1000) < 6).astype(int)
    right = np.arange(1000) % 5 > 0
    task = task_of(short_recordings(target), "recording")
    pooled = scored(units_of(task), target, right)
    monkeypatch.setattr(units_module, "MOST_BLOCKS", 1000)
    apart = scored(units_of(task), target, right)
    assert pooled["recall_1"].units == 6
    for metric in ("balanced_accuracy", "recall_1"):
        assert pooled[metric].interval() == pytest.approx(apart[metric].interval(), abs=0.01)


def test_a_bearing_that_failed_later_is_of_the_kind_of_its_faults():
    facts = [("a", ()), ("a", ("cage",)), ("b", ("cage",)), ("c", ()), ("d", ("inner", "cage"))]
    recordings = [
        Recording(name=str(index), label="x", bearing=bearing, faults=faults, source_rate=1)
        for index, (bearing, faults) in enumerate(facts)
    ]
    a, b, c, d = units_of(task_of(recordings, "bearing")).kinds
    assert a == b and len({b, c, d}) == 3
