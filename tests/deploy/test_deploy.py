import io
import json

import numpy as np
import onnx
import pandas as pd
import pytest
import torch
from scipy.io import wavfile

from study import export, predict
from study.core.task import Task
from study.deploy.onnx_file import difference, to_onnx
from study.deploy.predictor import Facts, Predictor
from study.models import registry
from study.store.folder import Study
from tests.deploy.studies import ARRAYS, GEOMETRY, call, saved, trained

ESTIMATOR = """
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
def spectrum(windows):
    return np.abs(np.fft.rfft(windows))
def build(task):
    return make_pipeline(FunctionTransformer(spectrum), SVC())
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With `refit`, the deployed model has the weights of a final."""
    architectures = "swdcnn,swdcnn-rf,envelope-rf"
    return trained(tmp_path_factory.mktemp("study"), architectures=architectures, refit=True)


@pytest.mark.parametrize("arch", ["swdcnn", "swdcnn-rf", "envelope-rf"])
def test_predictions_on_test_windows_equal_the_stored_ones(folder, tmp_path, arch):
    study, predictor = Study(folder), Predictor(folder, arch)
    stored = study.predictions(study.finals_of(predictor.cell)[0])["held-out"]
    for index, rate in enumerate(ARRAYS["sample_rate"]):
        rows = stored.recording == index
        facts = Facts(sample_rate=rate, rpm=1800, at=stored.position[rows].tolist())
        _, probabilities = predictor.probabilities(saved(tmp_path, index), facts)
        expected = predictor.deployed.calibration(stored.probabilities[rows])
        np.testing.assert_allclose(probabilities, expected, atol=1e-5)


def test_the_command_labels_files_and_windows(folder, tmp_path):
    files = [tmp_path / f"{index}.wav" for index in (0, 4)]
    for file in files:
        wavfile.write(file, 8000, ARRAYS["signals"][int(file.stem)].astype(np.float32))
    table = pd.read_csv(io.StringIO(call(predict, folder, *files, "--rpm=1800").stdout))
    assert list(table) == ["file", "label", "confidence"]
    assert table["label"].tolist() == ["'=1+1", "c"]
    each = call(predict, folder, files[1], "--per-window", "--arch=SWDCNN").stdout
    assert pd.read_csv(io.StringIO(each))["start"].tolist() == list(range(0, 12000 - 255, 256))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "--sample-rate"),
        (["--sample-rate=8000", "--arch=envelope-rf"], "--rpm"),
        (["--sample-rate=8000", "--arch=swdcnn", "--at=11900"], "too few"),
        (["--arch=swdcn"], "Did you mean 'swdcnn'"),
    ],
)
def test_what_is_not_known_is_asked_for(folder, tmp_path, words, message):
    result = call(predict, folder, saved(tmp_path, 0), *words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_an_export_carries_its_forest_and_metadata(folder, tmp_path):
    result = call(export, folder, "--arch=swdcnn-rf", "--out", tmp_path / "model.onnx")
    assert result.exit_code == 0, result.output
    metadata = {p.key: p.value for p in onnx.load(tmp_path / "model.onnx").metadata_props}
    assert json.loads(metadata["labels"]) == ["=1+1", "b", "c"]
    assert (metadata["sample_rate"], metadata["window"]) == ("8000", "256")
    assert b"site-packages" not in (tmp_path / "model.onnx").read_bytes()


FITTED = "-rf", "probe", "-svm", "minirocket"
"""How the names end of the models that give no answer until they are fitted."""
SHALLOW = {"drsn": {"blocks": 1}, "cnn-bilstm": {"layers": 1}}
"""An export takes time for each layer, so these leave out layers that only repeat."""


@pytest.mark.parametrize("name", [n for n in registry.names() if not n.endswith(FITTED)])
def test_every_network_exports(name):
    model = registry.build(name, Task(1200, 1, ("a", "b", "c"), 8000), SHALLOW.get(name, {})).eval()
    windows = torch.randn(5, 1, 1200, generator=torch.Generator().manual_seed(0)) + 1
    context = torch.tensor([[1800, *GEOMETRY.values()]] * 5)
    content = to_onnx(model, windows, context).SerializeToString()
    assert difference(content, model, windows, context) < 1e-4


def test_an_estimator_is_ranked_kept_and_never_run_from_the_folder(tmp_path, monkeypatch):
    (tmp_path / "svm.py").write_text(ESTIMATOR)
    folder = trained(tmp_path / "study", architectures=str(tmp_path / "svm.py"))
    words = folder, saved(tmp_path, 2), "--sample-rate=8000"
    assert ",b," in call(predict, *words).stdout
    assert "no export" in call(export, folder).stderr
    monkeypatch.setenv("BEARING_STUDY_CACHE", str(tmp_path / "another-machine"))
    assert "Give it to --arch" in call(predict, *words).stderr
    assert ",b," in call(predict, *words, "--arch", tmp_path / "svm.py").stdout
