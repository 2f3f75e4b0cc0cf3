import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from study.core.errors import UserError
from study.signals.readers import delimited, read_signal
from tests.data.records import noise

VALUES = np.round(noise(3, 200).astype(float), 5)
LINES = [f"{value}" for value in VALUES]


def read(tmp_path, lines, signal=None, encoding="utf-8", newline="\n"):
    path = tmp_path / "signal.csv"
    path.write_bytes(newline.join([*lines, ""]).encode(encoding))
    return read_signal(path, signal)


def assert_values(signal, expected=VALUES):
    np.testing.assert_array_equal(signal.samples, np.float32(expected))


@settings(max_examples=120)
@given(
    dialect=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    block=st.sampled_from([[], ["Prüfstand 3", ""], ["Rate{}25600", "Date{}2024-01-31", "***"]]),
    header=st.sampled_from([[], ["Time{}Acc"], ["t (s){}Acc (m/s²)"], ["Time{}Acc", "s{}g"]]),
    timed=st.booleans(),
    footer=st.sampled_from([[], ["", ""], ["End of data"]]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_exports_read_alike(tmp_path, dialect, block, header, timed, footer, encoding, newline):
    separator, decimal = dialect
    rows = [f"{i / 25600:.7f}{separator}" * timed + line for i, line in enumerate(LINES)]
    header = header if timed else [line.split("{}")[1] for line in header]
    top = [line.format(separator) for line in block + header]
    lines = [*top, *(row.replace(".", decimal) for row in rows), *footer]
    signal = read(tmp_path, lines, "acc" if header else None, encoding, newline)
    assert_values(signal)
    assert signal.sample_rate == (25600 if timed else None)


@pytest.mark.parametrize("index", [True, False])
def test_pandas_column_numbers_are_not_samples(tmp_path, index):
    text = pd.DataFrame(np.c_[VALUES, -VALUES]).to_csv(index=index)
    assert_values(read(tmp_path, text.splitlines(), "0"))
    assert_values(read(tmp_path, pd.Series(VALUES).to_csv(index=index).splitlines()))


def test_several_columns_are_listed_and_chosen_by_name_or_number(tmp_path):
    lines = ["n,stamp,x,y", *(f"{i},12:00:{i % 60:02},0,{v}" for i, v in enumerate(LINES))]
    with pytest.raises(UserError, match=r"several series: x \(200 samples\), y"):
        read(tmp_path, lines)
    assert_values(read(tmp_path, lines, "Y"))
    assert read(tmp_path, lines, "4").sample_rate is None
    with pytest.raises(UserError, match="counter"):
        read(tmp_path, lines, "n")


def test_uneven_times_tell_no_rate(tmp_path):
    times = np.cumsum(np.linspace(0.001, 0.0012, len(LINES)))
    lines = [f"{time},{line}" for time, line in zip(times, LINES, strict=True)]
    assert read(tmp_path, ["time,x", *lines]).sample_rate is None


def test_a_signal_on_one_line(tmp_path):
    assert_values(read(tmp_path, [";".join(LINES).replace(".", ",")]))
    assert_values(read(tmp_path, [",".join(LINES * 10)] * 2, "2"), np.tile(VALUES, 10))


@pytest.mark.parametrize("bad", ["overload", "1,5", "0.3 5", "the amplifier was overloaded"])
@pytest.mark.parametrize("line", [3, 150])
def test_a_stray_row_is_an_error_that_names_its_line(tmp_path, monkeypatch, bad, line):
    monkeypatch.setattr(delimited, "CELLS", 100)
    with pytest.raises(UserError, match=f"line {line} "):
        read(tmp_path, ["x", *LINES[: line - 2], bad, *LINES * 2])


def test_gaps_stay_gaps_and_short_columns_end(tmp_path):
    lines = ["x;y", "1;", *(f"{v};{v}" for v in LINES), "", "NaN;", "2;"]
    assert_values(read(tmp_path, lines, "x"), [1, *VALUES, np.nan, 2])
    assert_values(read(tmp_path, lines, "y"), [np.nan, *VALUES])


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["512,34", "498,77"] * 50, "decimal comma or two columns"),
        (["x", *["987", '"1,204"'] * 50], "decimals or thousands"),
        (["t,x,y", "oops,0.1,0.2", *["0.1,0.2,0.3"] * 99], "line 2 "),
        (["only", "words"], "no rows of plain numbers"),
    ],
)
def test_ambiguous_files_are_refused(tmp_path, lines, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, lines)


@settings(max_examples=150)
@given(st.text('019.,;-e\t\n "a#', max_size=60))
def test_any_text_gives_a_signal_or_a_message(tmp_path, text):
    try:
        assert read(tmp_path, [text]).samples.ndim == 1
    except UserError as error:
        assert "signal.csv" in str(error)
