from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from study.core.errors import UserError
from study.core.recording import DataInfo, Recording
from study.settings.sections import Settings
from study.splitting.audit import shared_samples, spans_of
from tests.tiny import divide, load

FAULTS = ("normal", "inner", "outer", "ball")


def rig(lengths=(5000,), bearings=3, sensors=("A", "B"), missing=()):
    recordings, offset = [], 0
    for index, (fault, number, hp) in enumerate(product(FAULTS, range(bearings), "012")):
        length = lengths[index % len(lengths)]
        for sensor in sensors:
            recordings.append(
                Recording(
                    name=f"{fault}{number}-{hp}",
                    sensor=sensor,
                    label=fault,
                    faults=() if fault == "normal" else (fault,),
                    bearing=f"{fault}{number}",
                    condition=hp,
                    source_rate=1000,
                    checksum="",
                    offset=offset,
                    length=length,
                )
            )
            offset += length
    absent = tuple(r for r in recordings if (r.name, r.sensor) in missing)
    present = tuple(r for r in recordings if r not in absent)
    return DataInfo(source="own", credit="", sample_rate=1000, recordings=present, missing=absent)


def touched(windows, window):
    """Every sample that the windows can read, found the slow way."""
    return {
        sample
        for starts, slack in zip(windows.start.tolist(), windows.slack.tolist(), strict=True)
        for start in starts
        for sample in range(start, start + slack + window)
    }


@given(
    lengths=st.lists(st.integers(700, 1500), min_size=1, max_size=4),
    protocol=st.sampled_from(["time", "load", "random", "bearing", "recording"]),
    sensor=st.sampled_from(["A", "A+B", "pooled"]),
    count=st.none() | st.integers(1, 200),
    window=st.integers(64, 100),
    refit=st.booleans(),
    seed=st.integers(0, 99),
)
def test_no_sample_is_in_two_parts(lengths, protocol, sensor, count, window, refit, seed):
    info = rig(lengths)
    counts = dict.fromkeys(("train", "validation", "test"), count)
    settings = Settings(
        protocol=protocol, sensors=sensor, windows=counts, window=window, refit=refit, seed=seed
    )
    division = divide(info, settings.given_as([]))
    for fold in division.folds[:2]:
        (search,), (final,) = fold.search, fold.finals
        tests = set().union(*(touched(windows, window) for _, windows in final.suites))
        parts = touched(search.train, window), touched(search.validation, window), tests
        assert all(parts)
        assert all(one.isdisjoint(other) for one, other in combinations(parts, 2))
        assert tests.isdisjoint(touched(final.train, window))
        ends = np.array([recording.length for recording in info.recordings])
        for windows in (search.train, search.validation, final.suites[0][1]):
            assert (
                windows.position + windows.slack + window <= ends[windows.recordings[:, 0]]
            ).all()
    assert {overlap.samples for overlap in division.audit.overlaps} == {0}


@given(st.integers(0, 999), st.integers(3, 8))
def test_every_bearing_is_tested_once_and_on_one_side(seed, bearings):
    info = rig(bearings=bearings, sensors=("A",))
    division = divide(info, Settings(protocol="bearing", window=512, seed=seed))
    folds = division.folds
    assert {(o.bearings, o.recordings) for o in division.audit.overlaps} == {(0, 0)}
    tested = [
        bearing
        for fold in folds
        for bearing in {
            info.recordings[i].bearing for i in fold.finals[0].suites[0][1].recordings.flat
        }
    ]
    assert sorted(tested) == sorted({recording.bearing for recording in info.recordings})


@given(st.integers(0, 50))
def test_the_audit_counts_what_is_really_shared(seed):
    train = divide(rig(), Settings(window=100, windows={"train": 300})).folds[0].search[0].train
    one, other = (
        train.take(rows) for rows in np.random.default_rng(seed).integers(300, size=(2, 60))
    )
    expected = len(touched(one, 100) & touched(other, 100))
    assert shared_samples(spans_of(one, 100), spans_of(other, 100)) == expected > 0


def test_time_shares_recordings_and_says_so():
    info = rig()
    overlaps = divide(info, Settings(protocol="time", window=100)).audit.overlaps
    assert {(o.recordings, o.bearings) for o in overlaps} == {(36, 12)}


def test_vieira_has_72_training_and_36_test_signals():
    settings = Settings(data="simulated", protocol="vieira", labels="flags", window=12000, noise=[])
    info = load(settings).info
    division = divide(info, settings)
    (fold,) = division.folds
    assert (fold.sensor, len(fold.search), len(fold.finals)) == ("pooled", 3, 100)
    directions = []
    for split in fold.finals:
        train, test = (
            [info.recordings[i] for i in set(w.recordings.flat)]
            for w in (split.train, split.suites[0][1])
        )
        assert (len(train), len(test)) == (72, 36)
        assert {r.bearing for r in train}.isdisjoint(r.bearing for r in test)
        assert {r.name for r in train}.isdisjoint(r.name for r in test)
        directions += {r.bearing for r in test if r.fault == "normal"}
    assert directions == ["DE-healthy", "FE-healthy"] * 50
    tuning = [o for o in division.audit.overlaps if "tuning" in o.parts]
    assert any(overlap.bearings for overlap in tuning), "the audit shows that it is not nested"


def test_a_suite_with_a_missing_signal_is_left_out_by_name():
    division = divide(
        rig(missing={("ball0-2", "B")}), Settings(window=100, train_conditions=0, noise=[])
    )
    suites = [[suite.name for suite, _ in fold.finals[0].suites] for fold in division.folds]
    assert suites == [["held-out", "load 1", "load 2"], ["held-out", "load 1"]]
    assert "ball0-2 B" in division.notes[0]


def test_an_excluded_label_takes_no_part():
    assert divide(rig(), Settings(window=100, exclude="NORMAL")).labels == FAULTS[1:]


@pytest.mark.parametrize(
    ("info", "settings", "message"),
    [
        (rig(bearings=1), {"protocol": "bearing"}, "single bearing"),
        (rig(), {"protocol": "vieira"}, "labels=flags"),
        (rig(), {"protocol": "baering"}, "Did you mean 'bearing'"),
        (rig(), {"window": 2048, "protocol": "time"}, "normal0-0 is too short"),
        (rig(), {"sensors": "C"}, "no sensor 'C'"),
        (rig(), {"protocol": "load", "train_conditions": "0,1,2"}, "a condition to test on"),
        (rig(missing={("ball0-2", "B")}), {}, "lacks signals: ball0-2 B"),
    ],
)
def test_impossible_splits_name_the_cause(info, settings, message):
    with pytest.raises(UserError, match=message):
        divide(info, Settings(**{"window": 100} | settings))
