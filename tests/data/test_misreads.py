"""Files that look like a signal and are not one, or not all of one."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from study.core.errors import UserError
from study.signals.readers import delimited, open_signals, read_signal
from tests.data.records import noise

COUNT = 600
A, B = (np.round(noise(seed, COUNT).astype(float), 5) for seed in (1, 2))
TIME = np.arange(COUNT) / 12000
STAMPS = [f"12:00:00.{row:04}" for row in range(COUNT)]


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "CELLS", 1000)

    def write(header, *columns, footer=(), encoding="utf-8"):
        rows = [",".join(map(str, row)) for row in zip(*columns, strict=True)]
        path = tmp_path / "signal.csv"
        path.write_bytes("\n".join([*header, *rows, *footer, ""]).encode(encoding))
        return path

    return write


def assert_is_a(path, signal=None):
    np.testing.assert_array_equal(read_signal(path, signal).samples, np.float32(A))


def refused(path, cause, signal=None):
    with pytest.raises(UserError, match=cause):
        read_signal(path, signal)


@pytest.mark.parametrize("good", [40, 250, 450, 597])
@pytest.mark.parametrize("order", ["time,a,temp", "temp,a", "stamp,a,temp"])
def test_a_column_that_turns_to_text_shortens_no_signal(table, good, order):
    temp = [20 + row % 7 if row < good else "OPEN" for row in range(COUNT)]
    columns = {"time": TIME, "a": A, "temp": temp, "stamp": STAMPS}
    path = table([order], *(columns[name] for name in order.split(",")))
    refused(path, f"line ({good + 1}|{good + 2}) ", "a")


def test_a_column_that_starts_as_text_shortens_no_signal(table):
    temp = ["OPEN" if row < 100 else 20 + row % 7 for row in range(COUNT)]
    refused(table(["temp,a"], temp, A), "line 101 ", "a")


def test_rows_that_gain_a_cell_are_not_a_footer(table, monkeypatch):
    cells = [f"{value},ALARM" if row >= 500 else value for row, value in enumerate(A)]
    assert_is_a(table(["time,a"], TIME, cells))
    monkeypatch.setattr(delimited, "LAYOUT_LINES", 100)
    refused(table(["time,a"], TIME, cells), "line 502 ")


def test_an_empty_channel_is_named(table):
    refused(table(["time,a"], TIME, [""] * COUNT), "no samples in column 'a'")
    refused(table(["time,a,temp"], TIME, [""] * COUNT, B), r"several series: temp.*a \(empty")
    refused(table(["time"], TIME), "only a time axis")
    assert_is_a(table(["time,a,Comment"], TIME, A, [""] * COUNT))


@pytest.mark.parametrize("keys", [["x", "y"], [1, 2]])
def test_channels_that_take_turns_are_refused(table, tmp_path, keys):
    path = table(["time,axis,value"], np.repeat(TIME, 2), keys * COUNT, np.c_[A, B].ravel())
    pd.read_csv(path).to_parquet(tmp_path / "signal.parquet")
    for file in (path, tmp_path / "signal.parquet"):
        refused(file, f"take turns between {keys[0]}, {keys[1]} in column axis", "value")


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (np.tile(TIME[:300], 2), "restarts at sample 301,"),
        (TIME[::-1], "runs backward"),
        (1.7e9 + TIME[::-1], "runs backward"),
        (TIME + 0.001 * (np.arange(COUNT) >= 400), "jumps at sample 401,"),
    ],
)
def test_times_must_run_on(table, tmp_path, times, cause):
    refused(table(["time,a"], times, A), cause)
    savemat(tmp_path / "a.mat", {"t": times, "a": A})
    refused(tmp_path / "a.mat", cause)


def test_dates_with_times_must_run_on_too(table, tmp_path):
    def files(milliseconds):
        stamps = pd.Timestamp("2024-01-31 23:59:59.9") + pd.to_timedelta(milliseconds, "ms")
        pd.DataFrame({"timestamp": stamps, "a": A}).to_parquet(tmp_path / "signal.parquet")
        return table(["timestamp,a"], stamps, A), tmp_path / "signal.parquet"

    rows = np.arange(COUNT)
    for path in files(rows):
        assert_is_a(path)
        assert read_signal(path).sample_rate == 1000
    for path in files(rows // 200 * 1000):
        assert_is_a(path)
    for path in files(rows + 5000 * (rows >= 400)):
        refused(path, "jumps at sample 401")


def test_stray_quotation_marks_swallow_no_rows(table):
    notes = ['"' if row in (100, 300) else "ok" for row in range(COUNT)]
    refused(table(["a,note"], A, notes), "quotation mark")


def test_times_without_a_heading_must_run_on_too(table):
    refused(table([], np.tile(TIME[:300], 2), A), "restarts", "2")
    refused(table([], TIME[::-1], A), "runs backward", "2")


@pytest.mark.parametrize("decimals", [3, 4, 5])
def test_rounded_and_jittery_times_are_no_jumps(table, decimals):
    assert_is_a(table(["time,a"], TIME.round(decimals), A))
    assert_is_a(table(["time,a"], np.cumsum(1 + np.abs(B)).round(decimals) / 1000, A))


@pytest.mark.parametrize("gap", ['""', ""])
def test_a_missing_sample_is_not_closed_up(table, gap):
    cells = [gap if 100 <= row < 150 else value for row, value in enumerate(A)]
    refused(table(["a"], cells), "no value on line 102,")


def test_a_row_of_empty_cells_is_a_gap_and_double_spacing_is_none(table):
    refused(table(["a,b"], [*A[:9], "", *A[9:]], [*B[:9], "", *B[9:]]), "line 11,", "a")
    assert_is_a(table(["a", ""], [f"{value}\n" for value in A]))


def test_a_count_and_a_rate_are_not_samples(table):
    assert_is_a(table([str(COUNT), "12000"], A))
    assert_is_a(table([f"12000,{COUNT}"], A, B), "1")
    refused(table(["12000"], A), "12000 at the top, from line 1")


def test_totals_are_not_samples(table):
    assert_is_a(table(["a"], [*A, round(A.sum(), 3)]))
    assert_is_a(table(["time,a"], TIME, A, footer=[f",{COUNT}"]))
    assert_is_a(table(["time,a"], TIME, A, footer=["Sum,99", "Count,600", "", "End"]))
    assert_is_a(table(["stamp,a"], STAMPS, A, footer=["Count,600"]))


def test_a_spectrum_is_refused_and_a_run_up_is_not(table):
    refused(table(["Frequency (Hz),Amplitude"], np.arange(COUNT) / 2, np.abs(A)), "a spectrum")
    assert_is_a(table(["time,Shaft (Hz),a"], TIME, np.arange(COUNT) / 2, A))


@pytest.mark.parametrize(
    ("heading", "seconds", "rate"),
    [
        ("time (min)", 60, 12000),
        ("Time [h]", 3600, 12000),
        ("t_ms", 1e-3, 12000),
        ("Time in µs", 1e-6, 12000),
        ("time (ticks)", 1, None),
        ("time (0.1 s)", 0.1, None),
        ("時間(分)", 60, None),
    ],
)
def test_the_unit_of_time_counts(table, heading, seconds, rate):
    assert read_signal(table([f"{heading},a"], TIME / seconds, A)).sample_rate == rate


def test_headings_in_older_encodings(table):
    path = table(["Zeit (µs),a (m/s²),T (°C)"], TIME * 1e6, A, B, encoding="cp1252")
    assert_is_a(path, "a (m/s²)")
    assert read_signal(path, "T (°C)").sample_rate == 12000
    assert_is_a(table(["振動、加速度"], A, encoding="shift_jis"))


def test_a_rate_in_the_header_is_offered_but_not_stated(table):
    with open_signals(table(["Sample Rate (kHz): 25.6", "Gain: 100", "a"], A)) as file:
        assert file.possible_rate() == ("Sample Rate (kHz)", 25600)
        assert file.read().sample_rate is None
