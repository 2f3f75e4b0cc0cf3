"""`results.model`, and the commands on a variant and on a class of a notebook."""

import shutil

import numpy as np
import pytest
import torch

import study
from study import export, predict, replay
from study.models import session
from study.store.cache import cache_folder
from study.store.folder import Study
from tests.deploy.studies import ARRAYS, GEOMETRY, call, saved, trained
from tests.models.research import write
from tests.models.test_session import CELL, run_cell
from tests.studies import write_manifest
from tests.tiny import tones

TONES = tones() | {"labels": [0, 0, 1, 1, 10, 10]}
WINDOWS = np.array(TONES["signals"])[:, -256:]


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    pairs = enumerate(zip(TONES["signals"], TONES["labels"], strict=True))
    rows = [{"path": f"{i}.npy", "samples": x, "label": label} for i, (x, label) in pairs]
    trained(
        folder / "study",
        None,
        data=write_manifest(folder, rows),
        architectures=f"{write(folder)}:AuxNet,swdcnn",
        variants={"swdcnn": {"short": {"kernel": 32}}},
    )
    return folder


def calibrated(model, logits):
    return model._predictor.deployed.calibration(logits.softmax(1).detach().numpy())


def test_a_model_predicts_on_arrays_and_shows_its_module(desk):
    threads = torch.get_num_threads()
    model = study.open_study(desk / "study").model("AuxNet")
    assert model.predict(WINDOWS).tolist() == TONES["labels"]
    assert model.predict(TONES["signals"]).tolist() == TONES["labels"]
    assert model.predict(torch.tensor(WINDOWS[4])).tolist() == [10]
    with pytest.warns(UserWarning, match="unknown"):
        assert model.predict([WINDOWS[4], np.zeros(256)]).tolist() == [10, "unknown"]
    assert model.features(WINDOWS[:, None]).shape == (6, 8)
    assert type(model.module).__name__ == "AuxNet"
    centred = torch.tensor(WINDOWS - WINDOWS.mean(1, keepdims=True)).float()[:, None]
    expected = calibrated(model, model.module(centred))
    np.testing.assert_allclose(model.predict_proba(WINDOWS), expected, atol=1e-5)
    assert torch.get_num_threads() == threads


def test_a_built_in_variant_is_a_module_from_windows_to_logits(desk):
    model = study.open_study(desk / "study").model("swdcnn", variant="short")
    assert (model.name, model.settings["kernel"]) == ("swdcnn-short", 32)
    expected = calibrated(model, model.module(torch.tensor(WINDOWS).float()[:, None]))
    np.testing.assert_allclose(model.predict_proba(WINDOWS), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("signals", "message"),
    [
        (WINDOWS[:, :100], "100 samples at 8000 Hz, too few for a window of 256"),
        (np.stack([WINDOWS, WINDOWS], 1), r"in the shape \(1, length\)"),
        (np.r_[WINDOWS, np.full((1, 256), np.nan)], r"signals\[6\] holds values"),
        ([], "Give"),
    ],
)
def test_signals_that_the_model_cannot_read(desk, signals, message):
    with pytest.raises(study.UserError, match=message):
        study.open_study(desk / "study").model().predict(signals)


def test_a_variant_is_restored_and_replayed_from_its_file(desk, tmp_path, monkeypatch):
    monkeypatch.setenv("BEARING_STUDY_CACHE", str(tmp_path))
    folder, word = desk / "study", f"{desk / 'model.py'}:AuxNet"
    refused = call(predict, folder, desk / "4.npy", "--arch", "AuxNet-no-attention")
    assert "code is never run from a study folder" in refused.stderr
    options = "--sample-rate", 8000, "--arch", word, "--variant", "no-attention"
    done = call(predict, folder, desk / "4.npy", *options)
    assert "Model: AuxNet-no-attention/signal" in done.stderr
    assert "4.npy,10," in done.stdout
    (trial,) = [one for one in Study(folder).trials if "no-attention" in one.cell]
    assert "Identical." in call(replay, folder, trial.trial, "--arch", word).stdout


def test_a_class_of_a_notebook_is_kept_in_the_cache_and_never_in_the_study(tmp_path, monkeypatch):
    monkeypatch.setenv("BEARING_STUDY_CACHE", str(tmp_path / "cache"))
    net = run_cell(CELL)["Net"]
    folder = trained(tmp_path / "study", TONES, architectures=session.word_for(net), epochs=1)
    results = study.open_study(folder)
    assert isinstance(results.model().module, net)
    answers = results.model().predict_proba(WINDOWS)
    assert not [path for path in folder.rglob("*.*") if b"cloudpickle" in path.read_bytes()]

    monkeypatch.setattr(session, "_originals", {})
    assert np.array_equal(results.model().predict_proba(WINDOWS), answers)
    shutil.rmtree(cache_folder("architectures"))
    with pytest.raises(study.UserError, match="never run from a study folder"):
        results.model()
    with pytest.raises(study.UserError, match="differs"):
        results.model(run_cell(CELL.replace("SCALE * ", ""))["Net"])
    assert np.array_equal(results.model(run_cell(CELL)["Net"]).predict_proba(WINDOWS), answers)


def test_arrays_get_the_answers_of_the_command(tmp_path):
    folder = trained(tmp_path / "study", architectures="envelope-rf", window=1024)
    model, signal = study.open_study(folder).model(), ARRAYS["signals"][3]
    with pytest.raises(study.UserError, match="several rates"):
        model.predict(signal, rpm=1800)
    with pytest.raises(study.UserError, match="needs the speed: give rpm="):
        model.predict(signal, sample_rate=16000)
    found = model.predict_proba(signal, sample_rate=16000, rpm=1800, geometry=GEOMETRY)
    options = "--sample-rate", 16000, "--rpm", 1800, "--unchecked"
    done = call(predict, folder, saved(tmp_path, 3), *options)
    assert float(done.stdout.split(",")[-1]) == pytest.approx(found.max(), abs=1e-5)


def test_a_variant_with_two_outputs_is_exported(desk):
    done = call(export, desk / "study", "--arch", "AuxNet-no-attention")
    assert "AuxNet-no-attention-signal.onnx\nUnder onnxruntime" in done.stdout
