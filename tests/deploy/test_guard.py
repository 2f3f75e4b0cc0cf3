"""Inputs on which a model must not be trusted are `unknown`, in the command, Python and ONNX."""

import io
import json
import re
import shutil

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from scipy.signal import butter, sosfilt

import study
from study import export, predict
from study.core.task import Task
from study.deploy.verdict import Judge, Scores
from study.signals.resample import resample
from study.sources.cwru.catalogue import GEOMETRY
from study.sources.simulated import Bearing, vibration
from study.training.distortions import PATH_TERMS, filtered
from tests.benchmarks.shift_cases import hum
from tests.deploy.studies import call, trained
from tests.tiny import ROOT

RATE, RPM, WINDOW = 12_000, 1797, 2048
FAULTS = ("normal", "inner", "outer", "ball")
OWN_MODEL = """
from torch import nn
def build(task):
    return nn.Sequential(
        nn.Conv1d(1, 8, 32, 8), nn.ReLU(), nn.AdaptiveAvgPool1d(1), nn.Flatten(),
        nn.Linear(8, task.classes),
    )
"""


def signal_of(fault, seconds=2.1, end="DE", **options):
    bearing = Bearing(end) if fault == "normal" else Bearing(end, fault, 14)
    return vibration(bearing, end, seconds=seconds, **{"seed": 1} | options)


def noise(seed=0, length=2 * RATE):
    return np.random.default_rng(seed).standard_normal(length)


def remounted(signal):
    """Through another transfer path, at the level that it had."""
    terms = torch.tensor(7 * noise(3, PATH_TERMS), dtype=torch.float32)
    return filtered(torch.tensor(signal)[None, None], terms[None, None])[0, 0].numpy()


def late(fault):
    return np.r_[signal_of("normal", 3), signal_of(fault, 1)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    desk = tmp_path_factory.mktemp("guard")
    (desk / "mine.py").write_text(OWN_MODEL)
    arrays = {
        "signals": [signal_of(fault, 6, seed=0) for fault in FAULTS],
        "labels": FAULTS,
        "sample_rate": RATE,
        "rpm": RPM,
        "geometry": GEOMETRY["DE"].model_dump(),
    }
    architectures = f"envelope-rf,swdcnn,{desk / 'mine.py'}"
    return trained(desk / "study", arrays, architectures=architectures, window=WINDOW, noise=[])


@pytest.fixture(scope="module")
def models(folder):
    results = study.open_study(folder)
    return {name: results.model(name) for name in ("envelope-rf", "swdcnn", "mine")}


def diagnosed(model, signal, **facts):
    return model.diagnose(signal, **{"rpm": RPM} | facts).iloc[0]


@pytest.mark.parametrize("name", ["envelope-rf", "swdcnn"])
def test_the_same_bearings_at_another_load_are_answered(models, name):
    signals = [signal_of(fault, load=2, rpm=1750) for fault in FAULTS]
    assert models[name].predict(signals, rpm=1750).tolist() == list(FAULTS)


UNTRUSTED = {
    "another machine's healthy bearing": (
        remounted(signal_of("normal", end="FE", rpm=900)),
        "unfamiliar",
    ),
    "a remounted bearing": (remounted(signal_of("outer")), "unfamiliar"),
    "upsampled": (resample(resample(signal_of("outer"), RATE, 5120), 5120, RATE), "band"),
    "low-passed": (sosfilt(butter(6, 0.3, output="sos"), signal_of("inner")), "band"),
    "silence": (np.zeros(RATE), "stopped"),
    "an offset": (np.full(RATE, 0.37), "stopped"),
    "sensor noise": (0.07 * noise(), "stopped"),
    "coarse sensor noise": (np.round(noise()), "stopped"),
    "hum": (hum(RATE, 50), "stopped"),
    "hum and noise": (hum(2 * RATE, 60) + 0.1 * noise(), "stopped"),
    "clipped": (np.clip(signal_of("outer"), -0.35, 0.35), "clipped"),
}


@pytest.mark.parametrize("name", ["envelope-rf", "swdcnn", "mine"])
@pytest.mark.parametrize("case", UNTRUSTED)
def test_what_must_not_be_trusted_is_unknown(models, name, case):
    signal, reason = UNTRUSTED[case]
    row = diagnosed(models[name], signal)
    assert (row["label"], row["confidence"], row["reason"]) == ("unknown", 0, reason)


def test_what_a_filter_would_hide_is_seen_as_it_was_recorded(models):
    slow = diagnosed(models["swdcnn"], signal_of("outer", sample_rate=5120), sample_rate=5120)
    assert "sampled at 5120 Hz" in slow["remark"]
    fast = resample(signal_of("outer"), RATE, 48_000)
    assert diagnosed(models["swdcnn"], fast, sample_rate=48_000)["label"] == "outer"
    clipped = np.clip(fast, -0.35, 0.35)
    assert diagnosed(models["swdcnn"], clipped, sample_rate=48_000)["reason"] == "clipped"


def test_a_coarse_converter_is_not_clipping(models):
    assert diagnosed(models["swdcnn"], np.round(signal_of("normal") * 25))["label"] == "normal"


@pytest.mark.parametrize("gain", [9.81, 0.01])
def test_another_unit_matters_only_to_models_that_read_the_level(models, gain):
    signals = [gain * signal_of(fault) for fault in FAULTS]
    for name in ("envelope-rf", "mine"):
        table = models[name].diagnose(signals, rpm=RPM)
        assert set(table["reason"]) == {"level"}
        named = table["remark"].str.extract(r"is (\S+) times")[0].astype(float)
        assert named.tolist() == pytest.approx([gain] * 4, rel=0.1)
    assert models["envelope-rf"].predict(signals, rpm=RPM, gain=1 / gain).tolist() == list(FAULTS)
    assert models["swdcnn"].predict(signals, rpm=RPM).tolist() == list(FAULTS)


def test_speed_and_geometry_count_where_the_model_reads_them(models):
    signal = signal_of("inner")
    assert diagnosed(models["envelope-rf"], signal, rpm=1200)["reason"] == "speed"
    assert diagnosed(models["envelope-rf"], signal, geometry="6203")["reason"] == "geometry"


def test_a_late_fault_is_placed_and_is_never_a_confident_normal(models):
    row = diagnosed(models["envelope-rf"], late("outer"))
    assert (row["label"], row["reason"]) == ("unknown", "changing")
    first, end = re.search(r"from (\S+) to (\S+) s .* say outer", row["remark"]).groups()
    assert (float(first), float(end)) == pytest.approx((3, 4), abs=0.2)
    fading = diagnosed(models["envelope-rf"], np.r_[signal_of("outer", 3), signal_of("normal", 1)])
    assert fading["label"] == "outer"
    assert "say normal" in fading["remark"]


def test_a_fault_after_the_last_whole_window_of_a_short_file_is_read(models):
    signal = np.r_[signal_of("normal")[: 2 * WINDOW], signal_of("outer")[: WINDOW - 100]]
    assert diagnosed(models["envelope-rf"], signal)["reason"] == "changing"


def test_a_signal_that_hovers_at_a_threshold_is_not_said_to_change():
    judge = Judge(Task(WINDOW, 1, ("ball",), RATE, multilabel=True), ["ball"], None, True)

    def verdict(last):
        probabilities = np.array([[0.4]] * 8 + [[last]] * 2)
        checks = np.zeros(10, int), np.zeros(10), np.ones(10)
        return judge.verdict(Scores(WINDOW * np.arange(10), RATE, probabilities, *checks))

    assert verdict(0.55).label == "normal"
    assert "2 of 10 windows say ball" in verdict(0.55).remark
    assert verdict(0.85).reason == "changing"


def test_python_warns_and_can_go_without_the_checks(folder, models):
    with pytest.warns(UserWarning, match=r"1 of 2 signals are unknown.*signals\[1\].*stopped"):
        labels = models["swdcnn"].predict([signal_of("inner"), noise()], rpm=RPM)
    assert labels.tolist() == ["inner", "unknown"]
    unchecked = study.open_study(folder).model("swdcnn", checks=False)
    assert unchecked.predict(noise(), rpm=RPM)[0] in FAULTS


def test_the_command_gives_the_reason_and_takes_a_gain(folder, tmp_path):
    np.save(tmp_path / "a.npy", 9.81 * signal_of("inner"))
    words = folder, tmp_path / "a.npy", "--arch=envelope-rf", "--sample-rate=12000", "--rpm=1797"
    done = call(predict, *words)
    assert (done.exit_code, done.stdout.splitlines()[1][-18:]) == (0, "/a.npy,unknown,0.0")
    assert "m/s2 for a study in g" in done.stderr
    assert "validated" in done.stderr
    gain = re.search(r"--gain (\S+)\.", done.stderr)[1]
    assert ",inner," in call(predict, *words, "--gain", gain).stdout
    assert "unknown" not in call(predict, *words, "--unchecked").stdout
    each = pd.read_csv(io.StringIO(call(predict, *words, "--per-window").stdout))
    assert set(each["label"]) == {"unknown"}


def test_a_folder_without_checks_keeps_its_answers_and_says_so_once(folder, tmp_path):
    old = shutil.copytree(folder, tmp_path / "old")
    (old / "deployed.jsonl").unlink()
    np.save(tmp_path / "a.npy", late("outer"))
    files = [tmp_path / "a.npy"] * 2
    done = call(predict, old, *files, "--arch=envelope-rf", "--sample-rate=12000", "--rpm=1797")
    assert done.stdout.count(",normal,") == 2
    assert done.stderr.count("run the study's command again") == 1
    assert "say outer" in done.stderr


def test_the_onnx_file_and_the_documented_rule_agree_with_python(folder, models, tmp_path):
    done = call(export, folder, "--arch=envelope-rf", "--out", tmp_path / "model.onnx")
    assert done.exit_code == 0, done.output
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    metadata = session.get_modelmeta().custom_metadata_map
    page = (ROOT / "docs/deploy.md").read_text(encoding="utf-8")
    rule = {"np": np, "json": json}
    exec(re.search(r"^def label_of_file.*?\n\n\n", page, re.S | re.M)[0], rule)

    signals = [*map(signal_of, FAULTS), late("inner"), 0.01 * signal_of("ball")]
    for signal in signals + [signal for signal, _ in UNTRUSTED.values()]:
        windows = np.float32(signal[: len(signal) // WINDOW * WINDOW]).reshape(-1, 1, WINDOW)
        context = np.float32([[RPM, *GEOMETRY["DE"].model_dump().values()]] * len(windows))
        given = {"windows": windows, "context": context}
        outputs = session.run(["probabilities", "unknown", "distance"], given)
        row = diagnosed(models["envelope-rf"], signal)
        assert rule["label_of_file"](*outputs, metadata) == (row["label"], row["reason"])


def test_a_model_of_several_rigs_accepts_a_new_one_but_no_stopped_machine(tmp_path):
    def through(rig, signal):
        terms = torch.tensor(6 * noise(rig, PATH_TERMS), dtype=torch.float32)[None, None]
        return 3**rig * filtered(torch.tensor(signal)[None, None], terms)[0, 0].numpy()

    rows = [(rig, fault) for rig in range(3) for fault in ("normal", "outer")]
    arrays = {
        "signals": [through(rig, signal_of(fault, seed=rig)) for rig, fault in rows],
        "labels": [fault for _, fault in rows],
        "rig": [f"rig {rig}" for rig, _ in rows],
        "bearing": [f"{fault} {rig}" for rig, fault in rows],
        "sample_rate": RATE,
        "rpm": RPM,
        "geometry": GEOMETRY["DE"].model_dump(),
    }
    settings = {"architectures": "envelope-rf", "protocol": "rig", "window": WINDOW, "noise": []}
    model = study.open_study(trained(tmp_path / "study", arrays, **settings)).model()
    new = [through(3, signal_of(fault, end="FE", rpm=1200)) for fault in ("normal", "outer")]
    table = model.diagnose([*new, noise()], rpm=1200, geometry="6203")
    assert table["reason"].tolist() == ["", "", "stopped"]
