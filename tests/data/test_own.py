import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook
from scipy.io import savemat, wavfile

from study import Arrays, run_study
from study.core.errors import UserError
from study.data.__main__ import main
from study.settings.sections import Settings
from study.signals.resample import resample
from study.sources.own.arrays import from_arrays
from study.sources.own.describe import number_of
from study.sources.request import Request
from tests.data.records import noise, write_record, write_task
from tests.tiny import load

SMALL = {"window": 64}
TABLE = [
    ["path", "label", "sample_rate", "condition", "bpfi", "bpfo", "bsf", "ftf"],
    ["files/0.npy", "Gesund ä", 12000, 900, 5.415, 3.585, 2.357, 0.398],
    ["files/1.npy", "IR, small", 24000, 900, 5.415, 3.585, 2.357, 0.398],
]


@pytest.fixture
def rig(tmp_path):
    (tmp_path / "files").mkdir()
    for number in range(4):
        np.save(tmp_path / "files" / f"{number}.npy", noise(number))
    return tmp_path


def loaded(rig, *lines, encoding="utf-8", **settings):
    (rig / "manifest.csv").write_bytes("\r\n".join(lines).encode(encoding))
    return load(Settings(data=str(rig / "manifest.csv"), **SMALL | settings))


def clean(rig):
    return loaded(rig, *(",".join(f'"{cell}"' for cell in row) for row in TABLE))


def test_mixed_rates_come_to_the_lowest(rig):
    dataset = clean(rig)
    assert (dataset.info.source, dataset.info.sample_rate) == ("own", 12000)
    second = dataset.info.recordings[1]
    assert (second.name, second.sensor, second.fault) == ("files/1.npy", "signal", "inner")
    assert (second.condition, second.geometry.bsf) == ("900", 2.357)
    assert np.array_equal(dataset.signal(1), resample(noise(1), 24000, 12000, 5100))


@given(
    separator=st.sampled_from(";\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    title=st.sampled_from([[], ["Rig 2, March", ""], ["sep=;"]]),
    rate=st.sampled_from(["12000", "12 kHz", "12.000", "12,000", "12 000", "1,2E+04", "12000.0"]),
)
def test_manifests_read_alike(rig, separator, encoding, title, rate):
    lines = [
        " Path |LABEL|Sample Rate (Hz)|Condition|BPFI|BPFO|BSF|FTF|notes",
        f"files\\0.npy|Gesund ä |{rate}|900,0|5,415|3,585|2,357|0,398|new",
        "||||||||",
        "./files/1.npy|IR, small|24000|900|5.415|3.585|2.357|0.398",
    ]
    lines = [line.replace("|", separator) for line in lines]
    assert loaded(rig, *title, *lines, encoding=encoding).info == clean(rig).info


def test_a_workbook_reads_like_text(rig):
    book = Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("files")
    for row in [["Title"], [], *TABLE]:
        sheet.append([None, *row])
    book.save(rig / "manifest.xlsx")
    assert load(Settings(data=str(rig / "manifest.xlsx"), **SMALL)).info == clean(rig).info


def test_all_problems_come_together(rig):
    np.save(rig / "nan.npy", np.r_[noise(9), np.nan])
    np.save(rig / "flat.npy", np.ones(3000))
    np.save(rig / "short.npy", noise(8, 100))
    np.savetxt(rig / "copy.txt", noise(0))
    files = ["files/0.npy", "nan.npy", "flat.npy", "short.npy", "gone.npy"]
    rows = [f"{file},a,12000,1" for file in files]
    rows += ["copy.txt,b,12000,1", "files/1.npy,c,12000,2", "files/2.npy,,12,1"]
    with pytest.raises(UserError) as error:
        loaded(rig, "path,label,sample_rate,condition", *rows, train_conditions="1")
    for cause in (
        "Row 3 (nan.npy) has NaN",
        "flat.npy) is constant",
        "gone.npy does not exist",
        "under two labels, a and b",
        "Row 9: label is empty. sample_rate '12' must be",
        "lacks signals: label c",
        "short.npy is too short: 100 samples",
    ):
        assert cause in str(error.value)


def test_sensors_of_one_file_share_a_name_and_a_length(rig):
    lengths = {"a1": 3000, "a2": 2000, "b1": 3000, "b2": 3000}
    savemat(rig / "all.mat", {k: noise(i, n) for i, (k, n) in enumerate(lengths.items())})
    rows = [f"all.mat,{name[0]},8000,s{name[1]},{name}" for name in ("a1", "b1", "b2", "a2")]
    recordings = loaded(rig, "path,label,sample_rate,sensor,signal", *rows).info.recordings
    assert [(r.name[-2:], r.length) for r in recordings] == [
        ("#1", 2000),
        ("#1", 2000),
        ("#2", 3000),
        ("#2", 3000),
    ]
    assert "cut from" in recordings[0].remarks[0]


def test_conditions_filter_rows_before_files_are_read(rig):
    rows = [
        "files/0.npy,Inner,8000,slow",
        "files/1.npy,ok,8000,Slow",
        "files/2.npy,inner,8000,slow",
    ]
    header = "path,label,sample_rate,condition"
    info = loaded(rig, header, *rows, "gone.npy,ok,8000,fast", conditions="slow").info
    assert [r.label for r in info.recordings] == ["Inner", "Inner", "ok"]


def test_a_rate_may_come_from_the_file_but_not_contradict_it(rig):
    wavfile.write(rig / "a.wav", 8000, noise(7))
    write_record(rig / "97.mat", 97)
    header = "path,label,sample_rate,sensor"
    info = loaded(rig, header, "a.wav,a,,DE", "97.mat,b,,DE", sample_rate=8000).info
    assert [r.source_rate for r in info.recordings] == [8000, 48000]
    with pytest.raises(UserError, match=r"(?s)taken at 48000 Hz.*does not tell its rate"):
        loaded(rig, header, "97.mat,b,12000,DE", "files/0.npy,a,,DE")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["1,2", "3,4"], "no header row"),
        (["path,label"], "lists no files"),
        (["path,label,baering"], "Did you mean 'bearing'"),
        (["path,label,Label"], "two columns"),
        (["path,label,sample_rate", "files/0.npy,a,25,6"], "more cells"),
        (["path,label,rpm", 'files/0.npy,a,"12,000"'], "may be 12 or 12000"),
        (["path,label,bpfi", "files/0.npy,a,162"], "not Hz"),
        (["path,label,fault", "files/0.npy,a,unbalance"], "fault 'unbalance'"),
        (["path,label,sensor", "files/0.npy,a,x", "files/1.npy,b,"], "Row 3: sensor is empty"),
    ],
)
def test_mistakes_are_named(rig, lines, cause):
    with pytest.raises(UserError, match=cause):
        loaded(rig, *lines)


@given(st.integers(1000, 99_999), st.sampled_from(["", ",", ".", " ", "'"]))
def test_rates_with_thousands_separators(rate, mark):
    assert number_of(f"{rate:,}".replace(",", mark), "sample_rate") == rate


def test_arrays_take_one_value_or_one_each():
    matrix = np.stack([noise(0), noise(1)])
    geometry = {"bpfi": 5.4, "bpfo": 3.6, "bsf": 2.4, "ftf": 0.4}
    labels = pd.Series([3, 4], index=[7, 8])
    dataset = from_arrays(matrix, labels, 8000.0, Request(), rpm=[29.125, 900], geometry=geometry)
    assert np.array_equal(dataset.samples, matrix.ravel())
    facts = [(r.label, r.rpm, r.geometry.ftf) for r in dataset.info.recordings]
    assert facts == [("3", 29.125, 0.4), ("4", 900, 0.4)]
    changed = from_arrays(
        list(-matrix), labels, 8000.0, Request(), rpm=[29.125, 900], geometry=geometry
    )
    assert np.array_equal(changed.samples, -matrix.ravel())


@pytest.mark.parametrize(
    ("signals", "labels", "cause"),
    [
        (noise(0), ["a"], "one-dimensional arrays"),
        ([noise(0), noise(1)], ["a"], "2 signals, but 1 values of label"),
        ([noise(0), noise(1)], np.eye(2), "one-hot"),
        ([noise(0), noise(0)], ["a", "b"], r"signals\[1\] is the same signal as signals\[0\]"),
        ([noise(0), noise(1, 70)], ["a", "b"], r"signals\[1\]"),
    ],
)
def test_bad_arrays(signals, labels, cause):
    with pytest.raises(UserError, match=cause):
        run_study(data=Arrays(signals, labels, 8000), **SMALL)


def check(*arguments):
    return CliRunner().invoke(main, ["check", *map(str, arguments), "--window", "64"])


def test_check_writes_a_manifest_and_then_reads_it(tmp_path):
    for number, label in enumerate(["healthy", "inner, bad"]):
        (tmp_path / label).mkdir()
        wavfile.write(tmp_path / label / "a.wav", 3000, noise(number))
    assert "healthy (1), inner, bad (1)" in check(tmp_path).output
    manifest = tmp_path / "manifest.csv"
    written = manifest.read_text()
    for source in (manifest, tmp_path):
        output = check(source).output
        assert "2 signals at 3000 Hz" in output
        assert "time: possible" in output
        assert "load: not possible" in output
    assert check(tmp_path, "--out", manifest).exit_code == 2
    assert manifest.read_text() == written


def test_check_lists_cwru_records_and_writes_nothing(tmp_path):
    output = check(write_task(tmp_path, conditions=0)).output
    assert "10 of the 161 CWRU records" in output
    assert "time: possible" in output
    assert len(list(tmp_path.iterdir())) == 10
