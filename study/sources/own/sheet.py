"""A manifest's table: the rows of a CSV file or workbook under their column names."""

import csv
import io
import re
import warnings
from pathlib import Path

from study.core.errors import UserError
from study.signals.text import open_text

MAX_BYTES = 64 << 20
MAX_ROWS = 200_000
MAX_COLUMNS = 256
MAX_TITLE_ROWS = 100

ALIASES = {
    **dict.fromkeys(("file", "filename", "file_name", "filepath", "file_path"), "path"),
    **dict.fromkeys(("samplerate", "sampling_rate", "sampling_frequency", "fs"), "sample_rate"),
    "class": "label",
}

Table = list[list[str]]


def column_name(heading: str) -> str:
    """`Sample Rate (Hz)` and `sampleRate` are `sample_rate`."""
    words = re.sub(r"[(\[].*", "", heading).lower()
    return "_".join(re.findall(r"[^\W_]+", words))


def column_names(header: list[str]) -> list[str]:
    """An alias stands in only for a column that is absent."""
    names = [column_name(heading) for heading in header]
    return [n if ALIASES.get(n) in names else ALIASES.get(n, n) for n in names]


def read_table(path: Path) -> tuple[list[str], dict[int, list[str]]]:
    """The header, and the filled rows below it by their line number."""
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than {MAX_BYTES >> 20} MB, so it is not a manifest.")
    try:
        tables = _sheets(path) if path.suffix.lower() in (".xlsx", ".xlsm") else _splittings(path)
    except Exception as error:  # openpyxl raises errors of many kinds on damaged files.
        raise UserError(
            f"{path} cannot be read: {error}. Save it again as .csv or .xlsx."
        ) from error
    headed = {name: at for name, table in tables.items() if (at := _header(table)) is not None}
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


def _header(table: Table) -> int | None:
    rows = enumerate(table[:MAX_TITLE_ROWS])
    return next((at for at, row in rows if {"path", "label"} <= set(column_names(row))), None)


def _splittings(path: Path) -> dict[str, Table]:
    """The text, split by the separator that gives a header."""
    with open_text(path) as file:
        text = file.read()
    top = text.split("\n", MAX_TITLE_ROWS)[:MAX_TITLE_ROWS]
    for mark in ",;\t|":
        if _header([line.split(mark) for line in top]) is not None:
            rows = csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True)
            return {mark: [[_cell(value) for value in row] for row in rows]}
    return {}


def _sheets(path: Path) -> dict[str, Table]:
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        tables: dict[str, Table] = {}
        for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # Some programs write wrong ones.
            table = tables[sheet.title] = []
            for row in sheet.iter_rows(values_only=True):
                if len(table) <= MAX_ROWS or any(row):
                    table.append([_cell(value) for value in row[:MAX_COLUMNS]])
                if len(table) > MAX_ROWS + 1 or (
                    len(table) == MAX_TITLE_ROWS and _header(table) is None
                ):
                    break
            while table and not any(table[-1]):
                table.pop()
        return tables


def _cell(value: object) -> str:
    return "" if value is None else str(value).strip().strip("\u200b\ufeff")
