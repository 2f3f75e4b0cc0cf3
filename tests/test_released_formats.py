"""Folders and models that a release wrote open with the scores and answers that they had."""

import json
import shutil

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from click.testing import CliRunner

from study import export, predict, replay, run
from study.core.errors import UserError
from study.deploy.predictor import Facts, Predictor
from study.plan.whole import make_plan
from study.report.__main__ import main as report
from study.settings.files import resolve
from study.signals.resample import resample
from study.store.files import digest
from study.store.folder import Study
from study.store.records import Trial
from tests.deploy.studies import call
from tests.studies import leaderboard, train
from tests.tiny import ROOT

RELEASED = ROOT / "tests/fixtures/format-1"
MODELS = ("wdcnn", "swdcnn-rf", "envelope-rf", "ordernet")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def copy(tmp_path):
    """With the upgrade step: the preset that was the default then is called `plain` now."""
    folder = shutil.copytree(RELEASED, tmp_path / "copy")
    for config in folder.glob("*.yaml"):
        if "extends" not in config.read_text():
            config.write_text(f"extends: plain\n{config.read_text()}")
    return folder


@pytest.mark.parametrize("name", ["time", "loads", "bearings"])
def test_the_report_is_rebuilt_with_the_same_scores(name, copy, tmp_path):
    before = contents(copy)
    done = CliRunner().invoke(report, [str(copy / name), "--out", str(tmp_path / "again")])
    assert done.exit_code == 0, done.output
    assert contents(copy) == before, "reading changes nothing"
    assert (tmp_path / "again/report.html").stat().st_size > 1_000_000
    for table in ("leaderboard.csv", "references.csv", "trials.csv"):
        then, now = (pd.read_csv(folder / table) for folder in (copy / name, tmp_path / "again"))
        # Intervals are worked out from the predictions, by today's method.
        scores = [c for c in then if not c.endswith(("_low", "_high")) and c != "remarks"]
        assert set(then) <= set(now)
        pd.testing.assert_frame_equal(now[scores], then[scores], rtol=1e-9)


@pytest.mark.parametrize("sensor", ["DE", "FE"])
@pytest.mark.parametrize("architecture", MODELS)
def test_a_stored_model_keeps_its_answers(architecture, sensor):
    predictor = Predictor(RELEASED / "time", architecture, sensor)
    _, now = predictor.probabilities(RELEASED / "signal.npy", Facts(sample_rate=12000, rpm=1797))
    then = np.load(RELEASED / "probabilities.npz")[f"{architecture}-{sensor}"]
    np.testing.assert_allclose(now, then, atol=1e-4)


def test_an_export_answers_like_the_released_one(tmp_path):
    words = [str(RELEASED / "time"), "--arch=swdcnn-rf", "--sensor=DE", f"--out={tmp_path}/a.onnx"]
    done = CliRunner().invoke(export.main, words)
    assert done.exit_code == 0, done.output
    then = np.load(RELEASED / "probabilities.npz")["swdcnn-rf-DE"]
    signal = resample(np.load(RELEASED / "signal.npy"), 12000, 4000)
    inputs = {
        "windows": signal[: 1024 * len(then)].reshape(-1, 1, 1024),
        "context": np.tile(np.float32([1797, 5.4152, 3.5848, 2.35675, 0.39828]), (len(then), 1)),
    }
    for path in (RELEASED / "swdcnn-rf-DE.onnx", tmp_path / "a.onnx"):
        session = onnxruntime.InferenceSession(path)
        given = {one.name: inputs[one.name] for one in session.get_inputs()}
        np.testing.assert_allclose(session.run(None, given)[0], then, atol=1e-4)


def same_command(copy, name, out, **changes):
    return make_plan(resolve(copy / f"{name}.yaml", changes), out)


def slots(results):
    return {result.cell.partition("@")[0] for result in results}


@pytest.mark.parametrize("name", ["time", "loads", "bearings"])
def test_the_same_command_finds_the_folder_that_the_release_named(name, copy, monkeypatch):
    monkeypatch.chdir(copy)
    stored = json.loads((copy / name / "study.json").read_text())
    folder = f"results/{stored['settings']['name']}-{digest(stored['identity'])}"
    shutil.copytree(copy / name, folder)
    before = contents(copy)
    assert f"Folder: {folder}" in call(run, "--config", f"{name}.yaml", "--dry-run").stdout
    assert contents(copy) == before
    train(same_command(copy, name, None))
    assert same_command(copy, name, None).folder.as_posix() == folder


@pytest.mark.parametrize("name", ["loads", "bearings"])
def test_a_finished_study_has_nothing_to_resume_and_can_be_extended(name, copy):
    then = pd.read_csv(copy / name / "leaderboard.csv")
    old = Study(copy / name)
    assert train(same_command(copy, name, copy / name))[1] == []
    now = leaderboard(same_command(copy, name, copy / name))
    assert now["overall"].tolist()[: len(then)] == pytest.approx(then["overall"].tolist())

    leaderboard(same_command(copy, name, copy / name, trials=2))
    *kept, _, _ = Study(copy / name).trials
    assert kept == old.trials


def test_only_fan_end_cells_that_read_the_geometry_start_afresh(copy):
    folder = copy / "time"
    then = pd.read_csv(folder / "leaderboard.csv").set_index(["architecture", "sensor"])
    study, added = train(same_command(copy, "time", folder))
    trials = [result for result in added if isinstance(result, Trial)]
    assert slots(trials) == {"envelope-rf/FE", "ordernet/FE"}
    defaults = {study.default(cell).trial for cell in study.manifest.cells}
    assert all(one.trial in defaults for one in added if slots([one]).isdisjoint(slots(trials)))
    assert {len(study.trials_of(cell)) for cell in study.manifest.cells} == {2}
    assert train(same_command(copy, "time", folder))[1] == []
    now = leaderboard(same_command(copy, "time", folder)).set_index(["architecture", "sensor"])
    kept = [row for row in then.index if row[1] == "DE" or "wdcnn" in row[0]]
    assert now["overall"][kept].tolist() == pytest.approx(then["overall"][kept].tolist())

    _, added = train(same_command(copy, "time", folder, architectures="wdcnn", finals=3))
    assert {final.repeat for final in added} == {2}
    assert "wdcnn+adabn" in set(leaderboard(same_command(copy, "time", folder))["architecture"])


@pytest.mark.parametrize(
    ("name", "slot"),
    [
        ("time", "wdcnn/DE"),
        ("time", "envelope-rf/FE"),
        ("loads", "envelope-rf/DE/2"),
        ("bearings", "envelope-rf/pooled"),
    ],
)
def test_a_stored_trial_replays_and_reading_never_writes(name, slot, copy):
    before = contents(copy)
    stored = next(trial for trial in Study(copy / name).trials if slots([trial]) == {slot})
    done = call(replay, copy / name, stored.trial)
    assert done.exit_code == 0, done.output
    loss = float(done.stdout.partition("replayed: complete")[2].split("loss ")[1].split(",")[0])
    assert loss == pytest.approx(stored.loss, rel=0.02), "another CPU rounds otherwise"
    facts = "--sample-rate=12000", "--rpm=1797", "--geometry", 5.4, 3.6, 2.4, 0.4
    assert call(predict, copy / name, copy / "signal.npy", *facts).exit_code == 0
    assert contents(copy) == before


def test_a_study_of_own_data_resumes_under_its_protocol_with_its_order_and_window(copy):
    with pytest.raises(UserError, match="protocol is time there and recording here"):
        same_command(copy, "own", copy / "own")
    old = Study(copy / "own")
    plan = same_command(copy, "own", copy / "own", protocol="time", finals=2)
    assert "began with window=2048" in " ".join(plan.manifest.tasks[0].notes)
    study, (added,) = train(plan)
    assert study.manifest.tasks[0].labels == ("outer", "normal")
    then, now = old.predictions(old.finals[0])["held-out"], study.predictions(added)["held-out"]
    for name in ("recording", "position", "target"):
        np.testing.assert_array_equal(getattr(now, name), getattr(then, name))
    assert leaderboard(plan)["finals"].iloc[0] == 2
    assert train(same_command(copy, "own", copy / "own", protocol="time"))[1] == []
    assert same_command(copy, "own", copy / "new", protocol="time").manifest.tasks[0].window == 4096
