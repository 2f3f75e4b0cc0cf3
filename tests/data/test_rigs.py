"""Tasks across rigs: `protocol=rig`, `--test-data`, and sources that are joined."""

import numpy as np
import pytest
from scipy.signal import welch

from study.core.errors import UserError
from study.plan.whole import make_plan
from study.report.reports import StudyReport
from study.settings.files import resolve
from study.sources.own.arrays import from_arrays
from study.store.writer import open_for_writing
from study.training.trainer import Trainer
from tests.fakes import drain
from tests.tiny import TINY, samples_of

PITCH = {"normal": 400, "inner": 1100, "outer": 2000, "ball": 2800}
RIGS = {
    "pump": (8000, 1, ("normal", "inner", "outer", "ball")),
    "fan": (16000, 10, ("normal", "inner", "outer")),
    "mill": (12000, 0.01, ("normal", "outer")),
    "lathe": (8000, 3, ("normal", "inner", "outer")),
}


def load_rig(name, request):
    """Two bearings of each fault. Rigs differ in rate and loudness."""
    if name == "absent":
        raise UserError("It is not built.")
    rate, gain, labels = RIGS[name.removesuffix("-copy")]
    rng = np.random.default_rng(rate + len(labels))
    rows = [(label, f"{label}{number}") for label in labels for number in "12"]
    time = np.arange(rate // 2) / rate
    signals = [
        gain * (np.sin(2 * np.pi * PITCH[label] * time) + 0.3 * rng.standard_normal(len(time)))
        for label, _ in rows
    ]
    labels, bearings = zip(*rows, strict=True)
    dataset = from_arrays(signals, labels, rate, bearing=bearings, rpm=1800, request=request)
    return type(dataset)(dataset.info.model_copy(update={"source": name}), dataset.samples)


def plan_of(tmp_path, **settings):
    given = TINY | {"protocol": None} | settings
    given = {key: value for key, value in given.items() if value is not None}
    return make_plan(resolve("plain", given), tmp_path / "study", load_rig)


def rigs_of(plan, windows):
    return {plan.tasks[0].dataset.info.recordings[i].rig for i in windows.recordings.ravel()}


def test_each_rig_is_tested_by_a_search_that_validates_on_another(tmp_path):
    plan = plan_of(tmp_path, data=list(RIGS), protocol="rig")
    (task,) = plan.tasks
    assert [fold.name for fold in task.division.folds] == sorted(RIGS)
    for fold in task.division.folds:
        (search,), (final,) = fold.search, fold.finals
        ((suite, tested),) = final.tests
        validated = rigs_of(plan, search.validation)
        assert rigs_of(plan, tested) == {fold.name} == {suite.rig}
        assert rigs_of(plan, final.train) == RIGS.keys() - {fold.name}
        assert len(validated) == 1 and "pump" not in validated  # Only it has a ball fault.
        assert rigs_of(plan, search.train) == RIGS.keys() - {fold.name} - validated
        per_class = np.unique(final.train.target, return_counts=True)[1]
        assert per_class.max() - per_class.min() <= 2
    assert any("Only pump has ball" in note for note in task.division.notes)
    turns = [rigs_of(plan, fold.search[0].validation) for fold in task.division.folds]
    assert set().union(*turns) == RIGS.keys() - {"pump"}


def test_neither_band_nor_loudness_tells_joined_rigs_apart(tmp_path):
    plan = plan_of(tmp_path, data=["pump", "fan", "mill"], protocol="rig")
    dataset = plan.tasks[0].dataset
    assert dataset.info.sample_rate == 8000 and not plan.cells[0].task.level
    for index in range(len(dataset.info.recordings)):
        frequency, power = welch(dataset.signal(index), 8000)
        assert power[frequency > 3700].max() < 1e-3 * np.median(power)


def test_test_data_is_a_suite_for_each_source_and_scored_on_its_own_labels(tmp_path):
    plan = plan_of(
        tmp_path, data=["pump", "lathe"], test_data=["fan", "mill"], trials=1, finals=1, epochs=12
    )
    (fold,) = plan.tasks[0].division.folds
    assert rigs_of(plan, fold.finals[0].train) == {"pump", "lathe"}
    assert rigs_of(plan, fold.search[0].validation) == {"lathe"}
    with open_for_writing(plan.folder, plan.manifest) as study:
        plan.store_in(study)
        drain(study, plan, Trainer(samples_of(plan)))
        scores = StudyReport(study).scores()
    f1 = scores[(scores.architecture == "swdcnn") & (scores.metric == "macro_f1")]
    f1 = f1.set_index("suite").value
    assert f1["mill"] > 0.9 and f1["fan"] > 0.9
    assert f1["protocol"] == pytest.approx((f1["mill"] + f1["fan"]) / 2)


def test_a_single_training_rig_validates_on_bearings_of_its_own(tmp_path):
    plan = plan_of(tmp_path, data="pump", test_data="fan")
    (search,) = plan.tasks[0].division.folds[0].search
    assert rigs_of(plan, search.validation) == {"pump"}
    assert not np.isin(search.validation.recordings, search.train.recordings).any()


def test_the_order_of_the_sources_does_not_make_another_study(tmp_path):
    one = plan_of(tmp_path, data=["pump", "fan"], protocol="rig")
    with open_for_writing(one.folder, one.manifest):
        pass
    other = plan_of(tmp_path, data=["fan", "pump"], protocol="rig")
    assert [cell.key for cell in other.manifest.cells] == [cell.key for cell in one.manifest.cells]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"data": "pump", "protocol": "rig"}, "needs two rigs"),
        ({"data": "pump", "test_data": "pump"}, "Two sources of one task are called pump"),
        ({"data": "pump", "test_data": "pump-copy"}, "is the same signal as"),
        ({"data": "pump", "test_data": "fan", "protocol": "time"}, "protocol=time cannot apply"),
        ({"data": "pump", "test_data": "fan", "sensors": "DE"}, "No source has the sensor"),
        ({"data": "pump", "window": "1ms"}, "is 8 samples"),
        ({"data": "pump", "window": "1 fortnight"}, "a span such as 1s"),
    ],
)
def test_what_cannot_be_done_is_named(tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        plan_of(tmp_path, **settings)


@pytest.mark.parametrize(("span", "samples"), [("0.1s", 1600), ("50 ms", 800), ("3turns", 1600)])
def test_a_window_can_be_a_time_or_a_number_of_turns(tmp_path, span, samples):
    assert plan_of(tmp_path, data="fan", window=span).manifest.tasks[0].window == samples


def test_optional_tasks_are_made_for_each_source_and_named_where_they_are_left_out(tmp_path):
    tasks = [
        {"name": "bearings", "protocol": "bearing", "optional": True},
        {"name": "speeds", "protocol": "load", "optional": True},
        {"name": "rigs", "protocol": "rig", "optional": True},
    ]
    manifest = plan_of(tmp_path, data=["pump", "absent", "fan"], tasks=tasks).manifest
    assert [task.name for task in manifest.tasks] == ["pump-bearings", "fan-bearings", "rigs"]
    assert manifest.left_out["absent-bearings"] == "It is not built."
    assert manifest.left_out["rigs on absent"] == "It is not built."
    assert "needs every recording's condition" in manifest.left_out["pump-speeds"]


def test_a_published_figure_stands_only_beside_the_source_that_it_was_measured_on(tmp_path):
    figure = {"architecture": "swdcnn", "data": "fan", "value": 0.5, "source": "a paper"}
    plan = plan_of(tmp_path, data=["pump", "fan"], protocol="time", published=[figure])
    with open_for_writing(plan.folder, plan.manifest) as study:
        plan.store_in(study)
        drain(study, plan)
        assert [len(task.published()) for task in StudyReport(study).tasks] == [0, 1]
