"""The manifest that `data check` writes for a folder, and the encoding of a manifest."""

import csv
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.io import savemat

from study.core import commands
from study.core.errors import UserError
from study.sources.own.files import load_manifest
from study.sources.own.manifest import COLUMNS, read_manifest
from study.sources.own.template import labels_of, write_manifest
from study.sources.request import Request
from tests.data.records import noise


@pytest.mark.parametrize(
    ("files", "labels"),
    [
        ("Data/B_800/B_800_1.mat Data/I_800/I_800_1.mat", ["B_800", "I_800"]),
        ("train/a/1.csv test/a/1.csv test/b/1.csv", ["a", "a", "b"]),
        ("900rpm/inner/1.csv 600rpm/normal/1.csv", ["inner", "normal"]),
        ("all/rig_IR2_900.mat all/rig_IR2_1200.mat all/rig_N_900.mat", ["IR2", "IR2", "N"]),
        ("good1.csv.gz good2.csv.gz IR007.csv.gz", ["good", "good", "IR007"]),
        ("inner/run1.wav inner/run2.wav", ["inner", "inner"]),
        ("a_1.mat b_1.mat field/c_1.mat", ["a", "b", "c"]),
        ("1.csv 2.csv", ["", ""]),
    ],
)
def test_labels_come_from_what_differs(files, labels):
    assert labels_of([Path(file) for file in files.split()]) == labels


def test_a_rate_is_offered_and_not_trusted(tmp_path):
    for number, label in enumerate(["正常", "内輪"]):
        (tmp_path / "Data" / label).mkdir(parents=True)
        savemat(tmp_path / "Data" / label / "a.mat", {"v": noise(number), "sr": 25600})
    said, manifest = [], tmp_path / "manifest.csv"
    write_manifest(tmp_path, manifest, said.append)
    assert "sr: 25600 Hz" in said[1]
    text = manifest.read_text("utf-8-sig")
    row = next(csv.DictReader(text.splitlines()))
    assert set(COLUMNS) < set(row)
    assert (row["label"], row["sample_rate"], row["rate_found"]) == ("内輪", "", "25600")
    with pytest.raises(UserError, match=r"does not tell its rate.*'sr' suggests 25600"):
        load_manifest(manifest, Request(say=said.append))
    manifest.write_text(text.replace(",,25600", ",25600,25600"), "utf-8")
    assert load_manifest(manifest, Request(say=said.append)).info.sample_rate == 25600
    assert not any("Ignoring" in line for line in said)


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("shift_jis", ["内輪", "外輪"]),
        ("gbk", ["内圈", "外圈"]),
        ("cp1251", ["норма", "шарик"]),
        ("cp1252", ["Außenring", "Wälzkörper"]),
    ],
)
def test_labels_are_never_garbled(tmp_path, encoding, labels):
    path, text = tmp_path / "manifest.csv", "path,label\na.npy,{}\nb.npy,{}\n".format(*labels)
    path.write_text(text, encoding)
    with pytest.raises(UserError, match=r"older encoding.*CSV UTF-8"):
        read_manifest(path)
    for unicode in ("utf-8", "utf-16"):
        path.write_text(text, unicode)
        assert [row.recording.label for row in read_manifest(path).rows] == labels


@pytest.mark.parametrize(
    ("platform", "quoted"), [("win32", '"my rig.csv"'), ("linux", "'my rig.csv'")]
)
def test_the_next_command_is_quoted_for_the_systems_shell(tmp_path, monkeypatch, platform, quoted):
    np.save(tmp_path / "inner.npy", np.sin(np.arange(3000)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(commands, "sys", SimpleNamespace(platform=platform))
    said = []
    write_manifest(tmp_path, Path("my rig.csv"), said.append)
    assert said[-1].endswith(f"python -m study.data check {quoted}")
