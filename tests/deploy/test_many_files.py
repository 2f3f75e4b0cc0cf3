"""`predict` on folders and manifests, past bad files, and its picture of the evidence."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile

from study import predict
from tests.deploy.studies import call, trained
from tests.deploy.test_guard import RATE, RPM, signal_of

FAULTS = ("normal", "outer")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    arrays = {
        "signals": [signal_of(fault, 4, seed=0) for fault in FAULTS],
        "labels": FAULTS,
        "sample_rate": RATE,
        "rpm": RPM,
        "geometry": "6205",
    }
    return trained(tmp_path_factory.mktemp("s"), arrays, architectures="envelope-rf", window=2048)


def labels_in(done):
    table = pd.read_csv(io.StringIO(done.stdout))
    assert list(table) == ["file", "label", "confidence"]
    return dict(zip(table["file"].str.rpartition("/")[2], table["label"], strict=True))


def test_a_folder_is_labelled_past_its_bad_files(folder, tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "a.wav").write_bytes(b"RIFF")
    wavfile.write(tmp_path / "b.wav", RATE, signal_of("outer"))
    wavfile.write(tmp_path / "c.wav", RATE, signal_of("outer")[:100])
    wavfile.write(tmp_path / "d.wav", RATE, np.float32([np.nan, *signal_of("outer")]))
    wavfile.write(tmp_path / "deep/e.wav", RATE, signal_of("normal"))
    (tmp_path / "README.txt").write_text("About these files")
    (tmp_path / "answers.csv").write_text("file,label,confidence\nb.wav,outer,0.9\n")
    done = call(predict, folder, tmp_path, tmp_path / "missing.wav", "--rpm", RPM)
    assert labels_in(done) == {"b.wav": "outer", "e.wav": "normal"}
    errors = [line for line in done.stderr.splitlines() if line.startswith("Error: ")]
    assert [line.split()[1].rpartition("/")[2] for line in errors] == [
        *("a.wav", "c.wav", "d.wav", "missing.wav")
    ]
    assert done.exit_code == 2
    assert done.stderr.endswith("2 labelled, 0 unknown, 4 refused.\n")


def test_a_manifest_needs_no_labels_and_its_columns_count(folder, tmp_path):
    np.savez(tmp_path / "two.npz", x=signal_of("outer"), y=signal_of("normal"))
    np.save(tmp_path / "fast.npy", np.repeat(signal_of("outer"), 2))
    (tmp_path / "manifest.csv").write_text(
        "File;Signal;Sample rate (Hz);rpm;bearing_model\n"
        "two.npz;x;12000;;6205\n"
        "two.npz;y;12000;900;\n"
        "fast.npy;;24000;1797;6203\n"
        "fast.npy;;fast;1797;\n"
    )
    for path in (tmp_path, tmp_path / "manifest.csv"):
        done = call(predict, folder, path, "--rpm", RPM)
        assert labels_in(done) == {
            "two.npz:x": "outer",
            "two.npz:y": "unknown",
            "fast.npy": "unknown",
        }
        assert "two.npz:y: unknown. The model reads the speed" in done.stderr
        assert "fast.npy: unknown. The model reads the defect frequencies" in done.stderr
        assert "Row 5: sample_rate 'fast'" in done.stderr
        assert done.exit_code == 2


def test_a_signal_under_a_line_that_names_its_file_is_no_manifest(folder, tmp_path):
    samples = "\n".join(f"{value:.5f}" for value in signal_of("outer"))
    (tmp_path / "a.csv").write_text(f"File name,run1.wav\nacceleration\n{samples}\n")
    done = call(predict, folder, tmp_path / "a.csv", "--sample-rate", RATE, "--rpm", RPM)
    assert labels_in(done) == {"a.csv": "outer"}


def test_a_manifest_gives_a_model_the_sensors_that_it_reads(tmp_path):
    pairs = {f: np.stack([signal_of(f, 4, seed=0), signal_of("normal", 4, "FE")]) for f in FAULTS}
    pairs["outer"][1] = signal_of("normal", 4, "FE", seed=2)
    arrays = {"signals": [*pairs.values()], "labels": FAULTS, "sensor": ["near", "far"]}
    arrays |= {"sample_rate": RATE, "rpm": RPM, "geometry": "6205"}
    both = trained(tmp_path / "s", arrays, architectures="envelope-rf", window=2048)
    for name, channel in zip(("near", "far"), pairs["outer"], strict=True):
        wavfile.write(tmp_path / f"{name}.wav", RATE, channel)
    (tmp_path / "list.csv").write_text(
        "path,sensor,recording\nfar.wav,far,one\nnear.wav,near,one\nnear.wav,near,two\n"
        "near.wav,base,one\n"
    )
    done = call(predict, both, tmp_path / "list.csv", "--rpm", RPM)
    assert labels_in(done) == {"one": "outer"}
    assert "has no row of two for far" in done.stderr
    assert "for base are left out" in done.stderr


def test_the_evidence_has_the_defect_lines_and_replaces_only_its_own(folder, tmp_path):
    wavfile.write(tmp_path / "a.wav", RATE, signal_of("outer"))
    words = folder, tmp_path / "a.wav", "--rpm", RPM, "--evidence"
    for _ in range(2):
        assert labels_in(call(predict, *words, tmp_path / "a.svg")) == {"a.wav": "outer"}
    assert "outer, 107.4 Hz" in (tmp_path / "a.svg").read_text()
    (tmp_path / "theirs.png").write_bytes(b"theirs")
    assert "is left as it is" in call(predict, *words, tmp_path / "theirs.png").stderr
    assert "End its name" in call(predict, *words, tmp_path / "a.txt").stderr
    assert "one recording" in call(predict, *words, tmp_path / "b.png", tmp_path / "a.wav").stderr
