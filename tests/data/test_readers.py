import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat, wavfile

from study.core.errors import UserError
from study.signals.readers import file as module
from study.sources.files import read_signal
from tests.data.records import noise, write_record

A, B = noise(1, 500), noise(2, 500)
TIME = np.arange(500) / 25600


def same(signal, expected, rate=None):
    assert signal.samples.dtype == np.float32
    np.testing.assert_array_equal(signal.samples, expected)
    assert signal.sample_rate == rate


def write_v73(path, fill):
    with h5py.File(path, "w", userblock_size=512) as file:
        fill(file)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def write_tdms(path, values):
    with TdmsWriter(path) as writer:
        writer.write_segment([ChannelObject("rig", "x", values, {"wf_increment": 1 / 25600})])


WRITERS = {
    "a.mat": lambda path: savemat(path, {"fs": 25600, "note": "x" * 99, "v": A}),
    "packed.mat": lambda path: savemat(path, {"v": A[:, None]}, do_compression=True),
    "v4.mat": lambda path: savemat(path, {"v": A}, format="4"),
    "v73.mat": lambda path: write_v73(path, lambda file: file.create_dataset("s/v", data=A[None])),
    "a.npy": lambda path: np.save(path, A.astype(">f8")),
    "a.npz": lambda path: np.savez_compressed(path, v=A, fs=25600),
    "a.WAV": lambda path: wavfile.write(path, 25600, A),
    "a.parquet": lambda path: pd.DataFrame({"v": A, "s": "x"}).to_parquet(path, row_group_size=99),
    "a.tdms": lambda path: write_tdms(path, A),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_lone_series_needs_no_name(tmp_path, name, monkeypatch):
    monkeypatch.setattr(module, "BLOCK", 77)
    WRITERS[name](tmp_path / name)
    same(read_signal(tmp_path / name), A, 25600 if name in ("a.WAV", "a.tdms") else None)


@pytest.mark.parametrize("name", WRITERS)
@given(share=st.floats(0, 0.9))
def test_a_cut_off_file_is_an_error_that_names_it(tmp_path, name, share):
    path = tmp_path / name
    WRITERS[name](path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(UserError, match=name):
        read_signal(path, "v" if name == "a.mat" else None)


def test_nested_structs_and_cells(tmp_path):
    cell = np.empty(2, object)
    cell[:] = [{"Data": A}, {"Data": B}]
    savemat(tmp_path / "a.mat", {"run": {"Y": cell, "info": {"time": TIME}}})
    with pytest.raises(UserError, match=r"several series: run.Y\[1\].Data .*run.Y\[2\].Data"):
        read_signal(tmp_path / "a.mat")
    same(read_signal(tmp_path / "a.mat", "y[2].data"), B, 25600)
    with pytest.raises(UserError, match="several"):
        read_signal(tmp_path / "a.mat", "Data")


def test_v73_cells_text_and_cycles(tmp_path):
    def fill(file):
        parts = [file.create_dataset(f"#refs#/{i}", data=v[None]).ref for i, v in enumerate((A, B))]
        file.create_dataset("c", data=[parts], dtype=h5py.ref_dtype)
        file.create_dataset("note", data=np.ones((99, 1), "u2")).attrs["MATLAB_class"] = np.bytes_(
            "char"
        )

    write_v73(tmp_path / "a.mat", fill)
    same(read_signal(tmp_path / "a.mat", "c[2]"), B)
    with pytest.raises(
        UserError, match=r"holds: c\[1\] \(500 samples\), c\[2\] \(500 samples\)\.$"
    ):
        read_signal(tmp_path / "a.mat", "note")
    write_v73(tmp_path / "b.mat", lambda file: file.__setitem__("again", file["/"]))
    with pytest.raises(UserError, match="nests deeper"):
        read_signal(tmp_path / "b.mat")


@pytest.mark.parametrize("axis", [0, 1])
def test_a_matrix_is_series_along_its_longer_side(tmp_path, axis):
    np.save(tmp_path / "a.npy", np.stack([A, B], axis))
    same(read_signal(tmp_path / "a.npy", "2"), B)
    with pytest.raises(UserError, match="several"):
        read_signal(tmp_path / "a.npy")


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([A, None], object))
    with pytest.raises(UserError, match="Python objects"):
        read_signal(tmp_path / "a.npy")


@pytest.mark.parametrize("values", [np.int16([16384, -32768] * 50), np.uint8([192, 0] * 50)])
def test_integer_audio_is_scaled(tmp_path, values):
    wavfile.write(tmp_path / "a.wav", 8000, values)
    same(read_signal(tmp_path / "a.wav"), [0.5, -1] * 50, 8000)


def test_parquet_time_column(tmp_path):
    pd.DataFrame({"time_ms": TIME * 1000, "x": A}).to_parquet(tmp_path / "a.parquet")
    same(read_signal(tmp_path / "a.parquet"), A, 25600)


def test_a_cwru_record_tells_its_rate_and_speed(tmp_path):
    path = write_record(tmp_path / "renamed.bin", 98)
    signal = read_signal(path, sensor="FE")
    same(signal, noise([98, 1]), 48000)
    assert signal.rpm == 1772
    same(read_signal(path, "de", sensor="FE"), noise([98, 0]), 48000)
    with pytest.raises(UserError, match="scaled copy"):
        read_signal(write_record(tmp_path / "189.mat", 189), "X189_FE_time")


def test_unknown_and_absent_files(tmp_path):
    (tmp_path / "a.pdf").write_text("1")
    for name, cause in (
        ("a.pdf", "unknown format"),
        ("b.csv", "does not exist"),
        ("", "not a file"),
    ):
        with pytest.raises(UserError, match=cause):
            read_signal(tmp_path / name)


def test_real_files(recordings):
    exported = read_signal(recordings / "cwru-csv" / "inner007_0_105.csv")
    same(exported, read_signal(recordings / "cwru" / "105.mat", "DE").samples)
    for name, separator in (("Bearing1_3", ","), ("Bearing1_4", ";")):
        path = recordings / "femto" / f"{name}_acc_00001.csv"
        for column in (5, 6):
            expected = np.loadtxt(path, np.float32, delimiter=separator)[:, column - 1]
            same(read_signal(path, str(column)), expected)
    lengths = [len(read_signal(path).samples) for path in (recordings / "hit-sm").iterdir()]
    assert lengths == [262144] * 14
    with pytest.raises(UserError, match="cut off"):
        read_signal(recordings / "broken" / "100.mat")
