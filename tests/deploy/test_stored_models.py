"""Odd models keep their results, and stored ones are used only as they were trained."""

import shutil

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from study import export, predict
from study.deploy.predictor import Facts, Predictor
from study.models import spectra
from study.models.cpu import functions
from study.store.deployments import path_of
from study.store.folder import Study
from study.training.restore import deployed_model
from tests.deploy.studies import ARRAYS, call, saved, trained
from tests.tiny import ROOT, run, tiny_plan

SQUEEZING = """
from torch import nn
class Net(nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.conv, self.last = nn.Conv1d(1, 8, 16), nn.Linear(8, classes)
        self.norm = nn.BatchNorm1d(8)
    def forward(self, x):
        x = self.conv(x).abs().mean(2, keepdim=True)
        return {}
def build(task):
    return Net(task.classes)
"""
WRONG_WIDTH = """
from torch import nn
SPACE = {"extra": [0, 2]}
def build(task, extra):
    return nn.Sequential(nn.Flatten(), nn.Linear(task.window, task.classes + extra))
"""
FIXED_BATCH = """
from torch import nn
class Net(nn.Linear):
    def forward(self, x):
        assert len(x) > 2, "too few windows"
        return super().forward(x.flatten(1))
def build(task):
    return Net(task.window, task.classes)
"""
SHUFFLING_ESTIMATOR = """
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
def build(task):
    shuffled = KFold(3, shuffle=True)
    return make_pipeline(PCA(40), CalibratedClassifierCV(LogisticRegression(), cv=shuffled))
"""


def trained_on_file(folder, source, **settings):
    (folder / "mine.py").write_text(source)
    return trained(folder / "study", architectures=str(folder / "mine.py"), epochs=2, **settings)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("study"), architectures="swdcnn,swdcnn-rf", epochs=2)


@pytest.mark.parametrize(
    "ending", ["self.last(x[..., 0]).squeeze()", "self.last(self.norm(x.squeeze()))"]
)
def test_a_model_that_squeezes_is_kept_and_answers_for_one_window(tmp_path, ending):
    count = len(tiny_plan(ARRAYS).cells[0].fold.finals[0].suites[0][1])
    folder = trained_on_file(tmp_path, SQUEEZING.format(ending), batch_size=count - 1)
    study = Study(folder)
    (final,) = study.finals
    assert (final.status, final.latency_ms > 0) == ("complete", True)
    suite = next(iter(study.predictions(final).values()))
    assert len(suite.features) == len(suite.probabilities) == count

    facts = Facts(sample_rate=8000, at=[0])
    assert Predictor(folder).probabilities(saved(tmp_path, 0), facts)[1].shape == (1, 3)
    assert call(export, folder, "--unchecked", "--out", tmp_path / "mine.onnx").exit_code == 0
    session = onnxruntime.InferenceSession(tmp_path / "mine.onnx")
    windows = np.random.default_rng(0).standard_normal((3, 1, 256), np.float32)
    (alone,), (together,) = (session.run(None, {"windows": w}) for w in (windows[:1], windows))
    np.testing.assert_allclose(alone, together[:1], atol=1e-5, strict=True)


def test_a_final_outlives_a_failed_latency_probe(tmp_path):
    (final,) = Study(trained_on_file(tmp_path, FIXED_BATCH)).finals
    assert (final.status, final.has_weights, final.latency_ms) == ("complete", True, 0)


def test_a_wrong_output_width_fails_that_trial_alone(tmp_path):
    study = Study(trained_on_file(tmp_path, WRONG_WIDTH, trials=6, sampler="random"))
    outcomes = {(trial.settings["extra"], trial.status) for trial in study.trials}
    assert outcomes - {(0, "pruned")} == {(0, "complete"), (2, "failed")}
    assert all("(16, 5), not (16, 3)" in t.error for t in study.trials if t.status == "failed")
    (final,) = study.finals
    assert {p.probabilities.shape[1] for p in study.predictions(final).values()} == {3}


def test_with_compiled_off_no_kernel_trains_or_predicts(tmp_path, monkeypatch):
    for name in ("Convolution", "Pooling", "Dropping"):
        monkeypatch.delattr(functions, name)
    small = {"resconv": {"width": 0.125, "stem": 8, "dropout": 0.2}}
    folder = trained(
        tmp_path / "s", architectures="resconv", spaces=small, epochs=1, compiled=False
    )
    assert call(predict, folder, saved(tmp_path, 0), "--sample-rate=8000").exit_code == 0


@pytest.mark.parametrize("arch", ["swdcnn", "swdcnn-rf"])
def test_weights_are_refused_under_other_maths_but_not_other_rounding(stored, arch, monkeypatch):
    torch.set_num_threads(2)  # The plain form rounds differently.
    deployed_model(Study(stored), arch, None)
    standardised = spectra.standardised
    monkeypatch.setattr(spectra, "standardised", lambda signal: 1.05 * standardised(signal))
    result = call(export, stored, "--arch", arch)
    assert result.exit_code == 2
    assert "no longer gives the answers" in result.stderr


@pytest.mark.parametrize("cut", [True, False])
@pytest.mark.parametrize("kind", ["weights", "excerpts"])
def test_a_cut_or_missing_file_is_named(stored, tmp_path, kind, cut):
    study = Study(shutil.copytree(stored, tmp_path / "copy"))
    path = study.path / "excerpts.npz"
    if kind == "weights":
        path = path_of(study, deployed_model(study, None, None).record, ".safetensors")
    if cut:
        path.write_bytes(path.read_bytes()[:-100])
    else:
        path.unlink()
    for result in call(export, study.path), call(predict, study.path, saved(tmp_path, 0)):
        assert result.exit_code == 2
        assert str(path) in result.stderr


def test_an_export_replaces_only_an_export(stored, tmp_path):
    ours = shutil.copy(ROOT / "tests/fixtures/format-1/swdcnn-rf-DE.onnx", tmp_path / "ours.onnx")
    theirs = onnx.load(ours)
    del theirs.metadata_props[:]
    for content in b"file,label\n", b"", theirs.SerializeToString():
        (tmp_path / "theirs.onnx").write_bytes(content)
        result = call(export, stored, "--out", tmp_path / "theirs.onnx")
        assert "is not a model that this program exported" in result.stderr
        assert (tmp_path / "theirs.onnx").read_bytes() == content
    assert call(export, stored, "--out", tmp_path).exit_code == 2
    assert call(export, stored, "--arch=swdcnn", "--unchecked", "--out", ours).exit_code == 0
    assert {p.key: p.value for p in onnx.load(ours).metadata_props}["architecture"] == "swdcnn"


def test_the_replay_of_an_estimator_is_identical_whatever_the_shells_threads(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(SHUFFLING_ESTIMATOR)
    folder = trained(
        tmp_path / "study",
        arrays=None,
        architectures=str(tmp_path / "mine.py"),
        data="simulated",
        sensors="DE",
        conditions=0,
        finals=0,
        window=2048,
        windows={"train": 400, "validation": 60, "test": 20},
    )
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.setenv(name, "2")
    done = run("replay", folder, 0)
    assert done.stdout.endswith("\nIdentical.\n"), done.stdout + done.stderr
