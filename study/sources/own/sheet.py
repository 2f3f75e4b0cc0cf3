"""A manifest's table: the rows of a CSV file or workbook under their column names."""

import csv
import io
import re
from pathlib import Path

from study.core.errors import UserError
from study.signals.readers import workbook
from study.signals.text import NOT_UNICODE, open_unicode

MAX_BYTES = 64 << 20
MAX_ROWS = 200_000
MAX_TITLE_ROWS = 100

ALIASES = {
    **dict.fromkeys(("file", "filename", "file_name", "filepath", "file_path"), "path"),
    **dict.fromkeys(("samplerate", "sampling_rate", "sampling_frequency", "fs"), "sample_rate"),
    "class": "label",
    "license": "licence",
}

Table = list[list[str]]


def column_name(heading: str) -> str:
    """`Sample Rate (Hz)` and `sampleRate` are `sample_rate`."""
    words = re.sub(r"[(\[].*", "", heading).lower()
    return "_".join(re.findall(r"[^\W_]+", words))


def column_names(header: list[str]) -> list[str]:
    """An alias stands in only for a column that is absent."""
    written = [column_name(heading) for heading in header]
    return [name if ALIASES.get(name) in written else ALIASES.get(name, name) for name in written]


def read_table(path: Path, labelled: bool = True) -> tuple[list[str], dict[int, list[str]]]:
    """The header, and the filled rows below it by their line number.

    Without `labelled`, the header needs only a column of paths.
    """
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than {MAX_BYTES >> 20} MB, so it is not a manifest.")
    try:
        tables = _sheets(path) if is_workbook else _splittings(path, labelled)
    except UnicodeError as error:
        raise UserError(f"{path} {NOT_UNICODE}") from error
    except Exception as error:  # The libraries raise errors of many kinds on damaged files.
        raise UserError(
            f"{path} cannot be read: {error}. Save it again as .csv or .xlsx."
        ) from error
    headers = {name: _header(table, labelled) for name, table in tables.items()}
    headed = {name: at for name, at in headers.items() if at is not None}
    if not headed:
        raise UserError(
            f"{path} has no header row with the columns path and label. A manifest lists one "
            "signal file per row, under the header path,label,sample_rate."
        )
    if len(headed) > 1:
        raise UserError(f"{path} has a manifest on several sheets: {', '.join(headed)}. Keep one.")
    ((name, at),) = headed.items()
    if len(tables[name]) > MAX_ROWS:
        raise UserError(f"{path} has more than {MAX_ROWS} rows. Join short files, or list fewer.")
    header = tables[name][at]
    rows = enumerate(tables[name][at + 1 :], at + 2)
    return header, {line: row for line, row in rows if any(row) and row != header}


def _header(table: Table, labelled: bool) -> int | None:
    """The index of the first row that names a column of paths, and if asked one of labels."""
    for index, row in enumerate(table[:MAX_TITLE_ROWS]):
        names = column_names(row)
        if "path" in names and ("label" in names or "labels_in" in names or not labelled):
            return index
    return None


def _splittings(path: Path, labelled: bool) -> dict[str, Table]:
    """The text, split by the separator that gives a header."""
    with open_unicode(path) as file:
        text = file.read()
    top = text.split("\n", MAX_TITLE_ROWS)[:MAX_TITLE_ROWS]
    marks = ",;\t|"
    if not labelled:  # The wrong separator can leave `path (relative);rpm` as one heading.
        marks = "".join(sorted(marks, key=lambda mark: -_width(top, mark)))
    for mark in marks:
        if _header([line.split(mark) for line in top], labelled) is not None:
            rows = csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True)
            return {mark: [[_cell(value) for value in row] for row in rows]}
    return {}


def _width(lines: list[str], mark: str) -> int:
    """How many columns the header has with this separator."""
    table = [line.split(mark) for line in lines]
    at = _header(table, labelled=False)
    return 0 if at is None else len(table[at])


def _sheets(path: Path) -> dict[str, Table]:
    tables = {}
    for name, rows in workbook.sheets(path, most_rows=MAX_ROWS + 1):
        tables[name] = [[_cell(value) for value in row] for row in rows]
    return tables


def _cell(value: str) -> str:
    return value.strip().strip("\u200b\ufeff")
