"""Workbooks, HDF5, Universal Format, compressed text, LabVIEW segments and MATLAB objects."""

import gzip
import struct

import h5py
import numpy as np
import pytest
import pyuff
from nptdms import ChannelObject, TdmsWriter
from openpyxl import Workbook
from scipy.io import savemat

from study.core.errors import UserError
from study.signals.readers import open_signals, read_signal
from tests.data.records import noise

A, B = (np.round(noise(seed, 300).astype(float), 4) for seed in (1, 2))
TIME = np.arange(300) / 25600


def same(signal, expected, rate=None):
    np.testing.assert_array_equal(signal.samples, np.float32(expected))
    assert signal.sample_rate == rate


def test_compressed_text_and_text_that_is_called_xls(tmp_path):
    text = "time\ta\n" + "".join(f"{t}\t{a}\n" for t, a in zip(TIME, A, strict=True))
    packed = gzip.compress(text.encode())
    (tmp_path / "a.csv.gz").write_bytes(packed)
    (tmp_path / "a.xls").write_text(text + "\0\0")
    same(read_signal(tmp_path / "a.csv.gz"), A, 25600)
    same(read_signal(tmp_path / "a.xls"), A, 25600)
    (tmp_path / "cut.csv.gz").write_bytes(packed[:-100])
    with pytest.raises(UserError, match=r"cut\.csv\.gz cannot be read"):
        read_signal(tmp_path / "cut.csv.gz")


def test_workbooks(tmp_path):
    book, path = Workbook(), tmp_path / "a.xlsx"
    book.active.append(["Only a note"])
    first = book.create_sheet("one")
    for row in [["Title"], [], ["time", "a"], *np.c_[TIME, A].tolist()]:
        first.append([None, *row])
    book.save(path)
    same(read_signal(path), A, 25600)
    second = book.create_sheet("two")
    for value in ["a", *B.tolist()]:
        second.append([value])
    book.save(path)
    same(read_signal(path, "one.a"), A, 25600)
    same(read_signal(path, "two.a"), B)
    second["A50"] = None
    book.save(path)
    with pytest.raises(UserError, match=r"sheet two.*line 50"):
        read_signal(path, "two.a")


def test_hdf5(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["run/x"], file["run/note"] = A, ["some", "words"]
        file["run"].attrs["SampleFrequency"] = 25600
        file["table"] = np.rec.fromarrays([TIME[:200], B[:200]], names="time,y")
    same(read_signal(tmp_path / "a.h5", "/run/x"), A)
    same(read_signal(tmp_path / "a.h5", "y"), B[:200], 25600)
    with open_signals(tmp_path / "a.h5") as file:
        assert file.possible_rate() == ("run.SampleFrequency", 25600)


def test_a_series_of_a_three_dimensional_array(tmp_path):
    np.savez(tmp_path / "a.npz", X=np.array([[A, B], [-A, -B], [2 * A, 2 * B]]))
    same(read_signal(tmp_path / "a.npz", "X[3:2]"), 2 * B)


@pytest.mark.parametrize("binary", [0, 1])
def test_universal_format(tmp_path, binary):
    def function(title, kind, values):
        places = {"rsp_node": 1, "rsp_dir": 1, "ref_node": 1, "ref_dir": 1}
        axes = {"abscissa_spacing": 1, "orddenom_spec_data_type": 0, "x": np.arange(300) / 51200}
        return pyuff.prepare_58(binary, id1=title, func_type=kind, data=values, **places, **axes)

    path = tmp_path / "a.uff"
    pyuff.UFF(str(path)).write_sets([function("DE", 1, A), function("PSD", 9, B)], "add")
    same(read_signal(path, "DE"), A, 51200)
    with pytest.raises(UserError, match="a spectrum"):
        read_signal(path, "2")


@pytest.mark.parametrize(
    ("unit", "step", "rate"), [("ms", 0.05, 20000), ("s", 0.001, 1000), ("ticks", 0.001, None)]
)
def test_the_unit_of_a_tdms_step_counts(tmp_path, unit, step, rate):
    properties = {"wf_increment": step, "wf_xunit_string": unit}
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        writer.write_segment([ChannelObject("rig", "x", A, properties)])
    same(read_signal(tmp_path / "a.tdms"), A, rate)


def write_lvm(path, starts, timed):
    lines = ["LabVIEW Measurement\t", "Separator\tTab", "***End_of_Header***\t"]
    for start, values in zip(starts, (A, B), strict=True):
        lines += ["\t", "Channels\t1\t", "Samples\t300\t", f"X0\t{start:.10E}\t"]
        lines += ["Delta_X\t0.001000\t", "***End_of_Header***\t\t", "X_Value\tAccel\tComment"]
        for row, value in enumerate(values):
            time = f"{start + row / 1000:.6f}" if timed else ""
            lines.append(f"{time}\t{value}")
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.mark.parametrize("timed", [True, False])
def test_labview_segments_are_joined_only_if_they_follow_on(tmp_path, timed):
    rate = 1000 if timed else None
    same(read_signal(write_lvm(tmp_path / "a.lvm", [0, 0.3], timed)), np.r_[A, B], rate)
    for later in (0, 60):
        path = write_lvm(tmp_path / "b.lvm", [0, later], timed)
        same(read_signal(path, "segment2.Accel"), B, rate)
        with pytest.raises(UserError, match=r"several series: segment1\.Accel"):
            read_signal(path)


def element(kind, content):
    return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)


def test_a_matlab_table_is_named(tmp_path):
    path = tmp_path / "a.mat"
    savemat(path, {"r": np.uint32([[0xDD000000, 2, 1, 1, 1, 1]]).T})
    header, references = path.read_bytes()[:128], path.read_bytes()[128:]
    names = b"".join(element(1, name) for name in (b"run", b"MCOS", b"timetable"))
    opaque_class = element(6, struct.pack("<II", 17, 0))
    path.write_bytes(header + element(14, opaque_class + names + references))
    with pytest.raises(UserError, match="holds a MATLAB timetable"):
        read_signal(path)

    with h5py.File(path, "w") as file:
        file["run"] = np.uint32([[0xDD000000, 2, 1, 1, 1, 1]])
        file["run"].attrs.update(MATLAB_class=np.bytes_("table"), MATLAB_object_decode=3)
    with pytest.raises(UserError, match="holds a MATLAB table"):
        read_signal(path, "run.vibration")
