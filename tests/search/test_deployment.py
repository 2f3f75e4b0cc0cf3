"""The deployed model: what it is trained on, how it is chosen, and that no test has a say."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from study.analysis.confidence import calibrations
from study.report.methods import methods
from study.report.reports import StudyReport
from study.search.deployment import chosen_trials
from study.splitting.audit import shared_samples, spans_of
from study.splitting.everything import all_allowed
from study.store.deployments import LOG, path_of, read_deployments
from study.store.folder import Study
from study.store.held_out import read_held_out, write_held_out
from study.store.records import Deployment, Trial
from study.store.writer import open_for_writing
from study.training.restore import deployed_model
from study.training.trainer import Trainer
from tests.fakes import drain
from tests.tiny import logged, samples_of, tiny_plan, tones

QUICK = {"architectures": "fft-mlp", "trials": 2, "finals": 1, "epochs": 2, "noise": []}
PITCHES = {"normal": 0.3, "inner": 0.9, "ball": 2.0}


def bearings(seed=0, each=3):
    """Noisy tones of three kinds of bearing, with a recording for each bearing."""
    rng = np.random.default_rng(seed)
    labels = [label for label in PITCHES for _ in range(each)]
    signals = [np.sin(PITCHES[x] * np.arange(3000)) + 2 * rng.standard_normal(3000) for x in labels]
    names = [f"b{number}" for number in range(len(labels))]
    return {"signals": signals, "labels": labels, "bearing": names, "sample_rate": 8000}


def run(folder, arrays=None, trainer=Trainer, **changes):
    plan = tiny_plan(arrays, folder, **QUICK | changes)
    with open_for_writing(folder, plan.manifest) as study:
        plan.store_in(study)
        return drain(study, plan, trainer(samples_of(plan))).results


def allowed(arrays=None, **changes):
    plan = tiny_plan(arrays, **QUICK | changes)
    folds = plan.tasks[0].division.folds
    return folds, all_allowed(folds, plan.tasks[0].settings)


def spans(windows):
    return spans_of(windows, 256)


def samples(windows):
    return shared_samples(spans(windows), spans(windows))


@pytest.mark.parametrize(
    "changes",
    [
        {"protocol": "time"},
        {"protocol": "time", "shift": False},
        {"protocol": "time", "train_conditions": "0"},
        {"protocol": "random", "windows": None},
        {"protocol": "load", "folds": 1},
    ],
)
def test_it_reads_training_and_validation_and_nothing_else(changes):
    (fold,), windows = allowed(**changes)
    (final,) = fold.finals
    assert samples(windows) == samples(final.train) + samples(final.validation)
    for part in (final.train, final.validation):
        assert shared_samples(spans(windows), spans(part)) == samples(part)
    assert not any(shared_samples(spans(windows), spans(test)) for _, test in final.tests)


def test_over_folds_it_reads_every_bearing_at_the_cost_of_one_final():
    folds, windows = allowed(bearings(), protocol="bearing")
    assert len(folds) == 3
    assert samples(windows) == 9 * 3000
    assert len(windows) <= len(folds[0].finals[0].train) + 9


def trials(*objectives):
    """A fold's trials. Their one setting is their number, and `None` stands for a pruned one."""
    return [
        Trial(
            cell="c",
            trial=number,
            number=number,
            seed=0,
            settings={"x": number},
            status="pruned" if objective is None else "complete",
            objective=objective,
        )
        for number, objective in enumerate(objectives)
    ]


def test_settings_are_chosen_over_all_folds_and_not_by_the_luckiest():
    easy, hard = trials(0.9, 0.99, 0.95), trials(0.5, 0.4, 0.6)
    assert [trial.number for trial in chosen_trials([easy, hard])] == [2, 2]
    assert chosen_trials([easy, trials(0.5, None, 0.6, 0.3)])[0].number == 2
    assert chosen_trials([easy]) == [easy[1]]
    assert chosen_trials([trials(0.5, 0.5)])[0].number == 0


@pytest.mark.parametrize("changes", [{"refit": True}, {"shots": 4, "windows": None, "finals": 2}])
def test_a_final_that_has_read_everything_is_reused(tmp_path, changes):
    run(tmp_path, trials=1, **changes)
    study = Study(tmp_path)
    record = deployed_model(study, None, None).record
    assert (record.reused, record.steps) == (True, 0)
    first = study.finals_of(study.manifest.cells[0])[0]
    assert path_of(study, record, ".safetensors").read_bytes() == study.weights(first)


def test_other_test_data_changes_no_choice_calibration_or_threshold(tmp_path):
    found = []
    for seed in (0, 1):
        arrays = bearings() | {"split": ["train", "validation", "test"] * 3}
        arrays["signals"][2::3] = bearings(seed)["signals"][2::3][:: 1 - 2 * seed]
        folder = tmp_path / str(seed)
        run(folder, arrays, protocol="given", labels="flags", architectures="fft-mlp,swdcnn")
        study = Study(folder)
        model = deployed_model(study, None, None)
        weights = path_of(study, model.record, ".safetensors").read_bytes()
        choice = model.cell.key, model.record.settings, model.record.validation
        found.append(((choice, model.calibration, weights), StudyReport(study).scores().value))
    assert found[0][0] == found[1][0]
    assert not found[0][1].equals(found[1][1])
    assert (model.unit, len(model.thresholds)) == ("bearing", 2)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("folds")
    run(folder, bearings(), protocol="bearing", labels="flags")
    return folder


def again(folder, **changes):
    return run(folder, bearings(), protocol="bearing", labels="flags", **changes)


def test_it_is_calibrated_on_held_out_bearings_and_named_in_the_report(finished):
    study = Study(finished)
    model = deployed_model(study, None, None)
    assert isinstance(model.record, Deployment)
    assert len(model.spans) == 9
    assert "held-out bearings" in model.description
    assert "unseen bearings" in model.validated_for
    outputs = torch.rand(50, 2)
    calibrated = model.calibrate(outputs).numpy()
    assert np.allclose(calibrated, model.calibration(outputs.numpy()), atol=1e-5)
    assert ((calibrated > 0.5) == (outputs.numpy() > model.thresholds)).all()
    report = StudyReport(study)
    assert "The deployed model is fft-mlp" in methods(report.task())
    assert {"calibration_error", "false_alarms_ball"} <= set(report.scores().metric)
    assert list(report.leaderboard().finals) == [3]


def test_an_older_folder_gains_only_its_deployed_model(finished, tmp_path):
    folder = shutil.copytree(finished, tmp_path / "older")
    for name in ("held-out", "deployed"):
        shutil.rmtree(folder / name)
    (folder / LOG).unlink()
    before = deployed_model(Study(folder), None, None)
    assert (before.calibration, before.thresholds) == (None, (0.5, 0.5))
    assert [type(record) for record in again(folder)] == [Deployment]
    for log in ("trials.jsonl", "finals.jsonl"):
        assert logged(folder, log) == logged(finished, log)
    old, new = (deployed_model(Study(one), None, None) for one in (finished, folder))
    assert new.calibration == old.calibration
    assert again(folder) == []


def test_a_damaged_or_failed_one_is_made_again(finished, tmp_path):
    class Failing(Trainer):
        def _trained(self, spec, fields):
            raise RuntimeError("no luck")

    folder = shutil.copytree(finished, tmp_path / "damaged")
    (record,) = read_deployments(Study(folder)).values()
    path_of(Study(folder), record, ".safetensors").write_bytes(b"cut")
    assert [record.status for record in again(folder, trainer=Failing)] == ["failed"]
    assert not isinstance(deployed_model(Study(folder), None, None).record, Deployment)
    assert len(StudyReport(Study(folder)).task().failed_deployments) == 1
    assert [record.status for record in again(folder)] == ["complete"]


def test_rows_are_compared_on_what_is_ranked_though_the_search_was_not(tmp_path):
    run(tmp_path, tones(), trials=1, epochs=6, noise=[-20], tune_for="held-out")
    study = Study(tmp_path)
    assert study.trials[0].score == 1
    assert deployed_model(study, None, None).record.validation < 0.9


def test_where_one_search_serves_all_splits_a_threshold_ignores_its_test_bearings(tmp_path):
    run(tmp_path, bearings(), protocol="vieira", labels="flags", folds=1, trials=1)
    study = Study(tmp_path)
    (cell,), (trial,) = study.manifest.cells, study.trials
    before = calibrations(study, cell, trial)
    tested = study.predictions(study.finals_of(cell)[0])["held-out"].recording
    parts = [
        replace(part, outputs=np.where(np.isin(part.recording, tested)[:, None], 1, part.outputs))
        for part in read_held_out(study, trial)
    ]
    write_held_out(study, trial, parts)
    after = calibrations(study, cell, trial)
    assert after["1a"] == before["1a"]
    assert after["1b"] != before["1b"]


def test_a_row_that_adapts_keeps_to_one_target(tmp_path):
    results = run(tmp_path, protocol="load", methods="erm,coral", trials=1)
    assert {record.status for record in results} == {"complete"}
    study = Study(tmp_path)
    plain, adapted = (deployed_model(study, name, None) for name in (None, "fft-mlp+coral"))
    assert [len(set(one.spans[:, 0])) for one in (plain, adapted)] == [6, 3]


def test_a_slight_gain_in_one_fold_does_not_cost_the_others_calibration():
    assert len(chosen_trials([trials(0.9, 0.91), trials(0.8), trials(0.7)])) == 3
    assert len(chosen_trials([trials(0.9, 0.96), trials(0.8), trials(0.7)])) == 1
