"""Folders and models that a release wrote open with the scores and answers that they had."""

import shutil

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from click.testing import CliRunner

from study import export
from study.deploy.predictor import Facts, Predictor
from study.report.__main__ import main as report
from study.signals.resample import resample
from tests.tiny import ROOT

RELEASED = ROOT / "tests/fixtures/format-1"
MODELS = ("wdcnn", "swdcnn-rf", "envelope-rf", "ordernet")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "copy")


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
