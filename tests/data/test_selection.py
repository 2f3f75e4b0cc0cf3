import pytest

from study.core.errors import UserError
from study.sources.cwru.catalogue import catalogue, identify
from tests.data.records import selected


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
    selection = selected()
    assert len(selection.records) == 40
    assert selection.about("cwru", "").usual_train_conditions == ("0",)
    labels = list(dict.fromkeys(recording.label for _, recording in selection.signals()))
    faulty = [f"{fault}-{size}" for fault in ("inner", "ball", "outer") for size in (7, 14, 21)]
    assert labels == ["normal", *faulty]


@pytest.mark.parametrize(("rate", "inner"), [(8000, 105), (12000, 105), (24000, 109), (48000, 109)])
def test_rate_picks_the_nearest_higher_family(rate, inner):
    assert numbers(selected(sample_rate=rate, conditions=0).records)[:2] == [97, inner]


def test_every_sensor_has_the_geometry_of_the_bearing_that_its_label_is_about():
    signals = {(r.name, r.sensor): r for _, r in selected().signals()}
    assert signals["105", "FE"].geometry.bpfi == signals["105", "DE"].geometry.bpfi == 5.4152
    assert {r.geometry.bpfi for r in signals.values()} == {5.4152}
    assert signals["97", "FE"].bearing == "DE-healthy"


def test_by_bearing_labels_each_signal_by_its_own_end():
    selection = selected(per_bearing=True)
    assert len(selection.records) == 72
    at_three = [entry.number for entry in selection.records if entry.clock == 3]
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
        selected(**settings)
