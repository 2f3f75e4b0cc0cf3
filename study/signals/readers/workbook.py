"""Excel and OpenDocument workbooks, through calamine."""

import csv
import io
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO

from study.signals.readers import delimited
from study.signals.readers.layout import NoNumbers
from study.signals.readers.series import Series, Unreadable, flawed

SEPARATOR = "\t"

Rows = list[list[str]]


def sheets(path: Path, most_rows: int | None = None) -> Iterator[tuple[str, Rows]]:
    """The name of each sheet that is not empty, and its cells as text, from the first row on."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    for about in book.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
        if rows := sheet.to_python(skip_empty_area=False, nrows=most_rows):
            yield about.name, [[_text(value) for value in row] for row in rows]


def as_text(rows: Rows) -> IO[str]:
    """A sheet as delimited text, with a line for each row."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=SEPARATOR, lineterminator="\n")
    writer.writerows([cell.replace("\n", " ") for cell in row] for row in rows)
    text.seek(0)
    return text


def read(path: Path, stack: ExitStack, continuous: bool) -> Iterator[Series]:
    """The columns of every sheet. They carry their sheet's name if several sheets hold numbers."""
    tables = {}
    for name, rows in sheets(path):
        try:
            tables[name] = list(delimited.table(as_text(rows), continuous, SEPARATOR))
        except NoNumbers:
            continue
        except Unreadable as error:
            tables[name] = [flawed("all columns", f"(sheet {name}) {error}")]
    for name, columns in tables.items():
        for column in columns:
            yield replace(column, name=f"{name}.{column.name}") if len(tables) > 1 else column


def _text(value: object) -> str:
    """A workbook stores every number as a float, though it shows 3 for 3.0."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)
