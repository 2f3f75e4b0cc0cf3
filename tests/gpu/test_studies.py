"""Whole studies on a card, and the use of their models on the CPU."""

import numpy as np
import pytest
import torch
from scipy.io import wavfile

from study import export, predict
from study.api import open_study
from study.store.folder import Study
from study.store.writer import open_for_writing
from study.training.trainer import Trainer
from tests.deploy.studies import call
from tests.fakes import drain
from tests.gpu.cases import WITH_KINEMATICS, on_card_or_rehearsed
from tests.tiny import SMALL_SIMULATED, run, samples_of, tiny_plan


@on_card_or_rehearsed
@pytest.mark.parametrize("name", ["swdcnn-rf", "qcnn", "fft-svm"])
def test_a_model_predicts_and_is_exported_on_the_cpu(name, share, tmp_path):
    folder, file = tmp_path / "study", tmp_path / "signal.wav"
    settings = {"architectures": name, "window": 1024, "trials": 1, "finals": 1, "epochs": 10}
    plan = tiny_plan(WITH_KINEMATICS, folder, **settings)
    with open_for_writing(folder, plan.manifest) as study:
        plan.store_in(study)
        drain(study, plan, Trainer(samples_of(plan), 1, share))
    signals = np.array(WITH_KINEMATICS["signals"], np.float32)
    assert open_study(folder).model().predict(signals).tolist() == WITH_KINEMATICS["labels"]
    wavfile.write(file, WITH_KINEMATICS["sample_rate"], signals[2])
    assert ",b," in call(predict, folder, file).stdout
    exported = call(export, folder, "--out", tmp_path / "model.onnx")
    assert exported.exit_code == 0, exported.output


@on_card_or_rehearsed
def test_the_command_trains_a_study_on_its_device(share, tmp_path):
    """This goes through Ray: the check of the card, the shares, the packs and the finals."""
    words = "--arch", "swdcnn,wdcnn", "--trials", "6", "--set", "finals=2", "--out", tmp_path
    done = run("run", *SMALL_SIMULATED, *words, "--set", f"device={'cuda' if share else 'cpu'}")
    assert done.returncode == 0, done.stderr
    study = Study(tmp_path)
    assert len(study.trials) == 12
    assert {trial.status for trial in study.trials} <= {"complete", "pruned"}
    assert {final.status for final in study.finals} == {"complete"}
    if share:
        assert {final.device for final in study.finals} == {torch.cuda.get_device_name()}
