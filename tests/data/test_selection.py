from collections import Counter

import pytest

from study.core.errors import UserError
from study.settings.sections import Settings
from study.sources.cwru.catalogue import catalogue, identify
from study.sources.cwru.selection import select


def numbers(entries):
    return [entry.number for entry in entries]


def test_catalogue_has_every_record_once():
    entries = catalogue().values()
    assert (
        len(entries) == len({e.sha256 for e in entries}) == len({e.prefix for e in entries}) == 161
    )


@pytest.mark.parametrize(
    ("prefixes", "expected"),
    [
        (["X098", "X099"], [99]),
        (["X215", "X217"], [217]),
        (["X175", "X217"], [175]),
        (["X173"], [174]),
        (["X056"], [3001]),
        (["X105", "X118"], [105, 118]),
        (["X999"], []),
    ],
)
def test_variables_identify_records_despite_strays(prefixes, expected):
    assert numbers(identify(f"{prefix}_DE_time" for prefix in prefixes)) == expected


def test_default_task_is_ten_classes_trained_at_load_0():
    selection = select(Settings())
    assert len(selection.entries) == 40
    assert selection.required == {97, 105, 118, 130, 169, 185, 197, 209, 222, 234}
    labels = list(dict.fromkeys(recording.label for _, recording in selection.signals()))
    faulty = [f"{fault}-{size}" for fault in ("inner", "ball", "outer") for size in (7, 14, 21)]
    assert labels == ["normal", *faulty]


@pytest.mark.parametrize(("rate", "inner"), [(8000, 105), (12000, 105), (24000, 109), (48000, 109)])
def test_rate_picks_the_nearest_higher_family(rate, inner):
    assert numbers(select(Settings(sample_rate=rate, conditions=0)).entries)[:2] == [97, inner]


@pytest.mark.parametrize(
    ("settings", "loads"),
    [
        ({"protocol": "load"}, "0123"),
        ({"protocol": "load", "conditions": "1,2,3"}, "123"),
        ({"protocol": "load", "train_conditions": "2"}, "2"),
        ({"conditions": "3,1"}, "1"),
    ],
)
def test_required_records_are_those_trained_on(settings, loads):
    required = select(Settings(**settings)).required
    assert Counter(catalogue()[n].load for n in required) == dict.fromkeys(loads, 10)


def test_by_bearing_labels_each_signal_by_its_own_end():
    selection = select(Settings(protocol="vieira", labels="flags"))
    assert len(selection.required) == 72
    at_three = [entry.number for entry in selection.entries if entry.clock == 3]
    assert at_three == [309, 311, 312, 316, 317, 318]
    signals = {(r.name, r.sensor): r for _, r in selection.signals()}
    assert [(r.label, r.bearing) for r in (signals["278", "FE"], signals["278", "DE"])] == [
        ("inner-7", "FE-inner-7"),
        ("normal", "DE-healthy"),
    ]
    assert signals["278", "FE"].geometry.bpfi == 4.9469
    assert len({r.bearing for r in signals.values()}) == 20


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"conditions": "4"}, "no condition '4'"), ({"sample_rate": 96000}, "up to 48000")],
)
def test_impossible_selections_are_refused(settings, message):
    with pytest.raises(UserError, match=message):
        select(Settings(**settings))
