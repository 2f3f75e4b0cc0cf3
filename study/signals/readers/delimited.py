"""CSV, TSV and plain text, through pandas."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from study.signals.readers import labview
from study.signals.readers.clock import is_axis, is_clock, seconds_of
from study.signals.readers.layout import BLANKS, GAPS, Layout, layout_of
from study.signals.readers.margins import (
    Columns,
    lines_above_footer,
    settings_in,
    without_counts,
    without_totals,
)
from study.signals.readers.series import LONG, Series, Unreadable, flawed, may_be_windows
from study.signals.text import HEAD, open_text

MAX_COLUMNS = 1024
"""A file with more numbers than this on its first line holds a series per line."""
LAYOUT_LINES = 4000
CELLS = 1 << 20
"""Parsed at a time."""


def read(path: Path, stack: ExitStack, continuous: bool) -> Iterator[Series]:
    file = stack.enter_context(open_text(path))
    head = file.read(HEAD)
    file.seek(0)
    if "\0" in head.rstrip("\0"):
        raise Unreadable("is not a text file. Check that its name ends as its format's should.")
    first_line, _, rest = head.partition("\n")
    most = MAX_COLUMNS if rest.strip() else 2
    if len(re.findall(r"\d[,;\s]+[-+.\d]", first_line)) >= most:
        yield from _series_per_line(file, continuous)
    elif head.startswith(labview.FIRST_LINE):
        text, segments = labview.without_segment_headers(file)
        yield from labview.by_segment(list(table(text, continuous)), segments)
    else:
        yield from table(file, continuous)


def table(file: IO[str], continuous: bool, separator: str | None = None) -> Iterator[Series]:
    """A series for each column, and the numbers that the header names."""
    head = file.read(HEAD)
    lines = head.rstrip("\0").split("\n")
    if len(head) == HEAD:
        lines.pop()
    layout = layout_of(lines[:LAYOUT_LINES], separator)
    if len(layout.columns) >= LONG and not continuous:
        raise may_be_windows(f"a table with {len(layout.columns)} numbers in each row")
    columns, empty_lines = _columns(file, layout)
    columns = without_totals(without_counts(columns, layout.start + 1))
    if not any(is_axis(Series("", values)) for values in columns.values()):
        _refuse_gaps(file, empty_lines, layout, rows=max(map(len, columns.values())))
    for index, values in columns.items():
        if index in layout.columns:
            yield Series(layout.columns[index] or str(index + 1), values, position=index + 1)
        elif is_clock(stamps := Series(layout.stamp_columns[index], values, position=index + 1)):
            yield stamps
    for index, name in layout.empty_columns.items():
        yield flawed(name, f"has no samples in column '{name}', which starts empty.", index + 1)
    yield from settings_in(lines[: layout.start])


def _series_per_line(file: IO[str], continuous: bool) -> Iterator[Series]:
    lines = list(islice(filter(str.strip, file), LONG))
    if len(lines) == LONG and not continuous:
        raise may_be_windows(f"a table with over {MAX_COLUMNS} numbers in each row")
    file.seek(0)
    for number, line in enumerate(filter(str.strip, file), 1):
        has_decimal_commas = re.search(r"[;\t]|,\d+ ", line)
        text = line.replace(",", "." if has_decimal_commas else ";").strip().strip(";")
        try:
            values = np.array(re.split(r" *[;\t] *| +", text), float)
        except ValueError as error:
            raise may_be_windows(f"text or an empty cell in its long row {number}") from error
        yield Series(str(number), values)


def _chunks(file: IO[str], layout: Layout) -> Iterator[Any]:
    """The rows between header and footer, with one more column for a cell too many."""
    import pandas as pd

    expected = lines_above_footer(file, layout) - layout.start
    if expected <= 0:
        raise Unreadable("has no rows of plain numbers below its header.")
    file.seek(0)
    for _ in range(layout.start):
        file.readline()
    count = 0
    try:
        for chunk in pd.read_csv(
            file,
            sep=r"\s+" if layout.separator == BLANKS else layout.separator,
            decimal=layout.decimal,
            header=None,
            names=range(layout.width + 1),
            nrows=expected,
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
            chunksize=max(CELLS // (layout.width + 1), 1),
        ):
            count += len(chunk)
            yield chunk
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise _unlike(f"line {layout.start + int(found[1])} (too many cells)") from error
        raise
    if count < expected:
        raise Unreadable("has a quotation mark that joins several lines into one. Delete it.")


def _unlike(place: str) -> Unreadable:
    return Unreadable(
        f"has a row unlike the others on {place}. Mend or delete that line, or delete a column "
        "that holds text from there on."
    )


def _columns(file: IO[str], layout: Layout) -> tuple[Columns, np.ndarray]:
    """The columns of numbers and of dates, and the numbers of the empty lines among their rows."""
    indices = sorted([*layout.columns, *layout.stamp_columns])
    parts: dict[int, list[np.ndarray]] = {index: [] for index in indices}
    ends = dict.fromkeys(indices, 0)
    empty_lines = []
    count, first_line, last_filled_line = 0, layout.start + 1, 0
    for chunk in _chunks(file, layout):
        parsed = [_numbers(chunk[index], layout.decimal) for index in layout.columns]
        values, empty, text = (np.column_stack(arrays) for arrays in zip(*parsed, strict=True))
        bad = text.any(axis=1) | chunk[layout.width].notna().to_numpy()
        if bad.any():
            row = int(bad.argmax())
            words = " ".join(map(str, chunk.iloc[row].dropna()))[:60]
            raise _unlike(f"line {first_line + row} ('{words}')")
        filled = ~empty.all(axis=1)
        for column, index in enumerate(layout.columns):
            parts[index].append(_compact(values[filled, column]))
            if len(present := np.flatnonzero(~empty[filled, column])):
                ends[index] = count + present[-1] + 1
        for index in layout.stamp_columns:
            parts[index].append(seconds_of(chunk[index][filled]))
            ends[index] += int(filled.sum())
        if filled.any():
            last_filled_line = first_line + int(np.flatnonzero(filled)[-1])
        empty_lines.append(first_line + np.flatnonzero(~filled))
        count += filled.sum()
        first_line += len(chunk)
    # Columns of a spreadsheet may differ in length.
    columns = {index: np.concatenate(parts.pop(index))[: ends[index]] for index in indices}
    lines = np.concatenate(empty_lines)
    return columns, lines[lines < last_filled_line]


def _refuse_gaps(file: IO[str], empty_lines: np.ndarray, layout: Layout, rows: int) -> None:
    """Refuse empty rows that stand for missing samples, in a table without times to tell."""
    is_double_spaced = len(empty_lines) >= rows - 1 and (np.diff(empty_lines) == 2).all()
    if not len(empty_lines) or is_double_spaced:
        return
    suspects = set(empty_lines.tolist())
    file.seek(0)
    for number, line in enumerate(file, 1):
        # In a single column, a blank line is how a spreadsheet writes an empty cell.
        if number in suspects and (line.strip(" \n") or layout.width == 1):
            raise Unreadable(
                f"has no value on line {number}, so a sample is missing. Fill it in, split the "
                "file there, or delete the line if nothing is missing."
            )


def _numbers(cells: Any, decimal: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A column's values, and which of its cells are empty and which are text."""
    import pandas as pd

    if cells.dtype.kind in "iuf":
        values = cells.to_numpy(float)
        return values, np.isnan(values), np.zeros(len(values), bool)
    words = cells.astype(object).fillna("").astype(str)
    words = words.str.strip().str.lower().str.replace("\u2212", "-")
    swapped = words.str.translate(str.maketrans(",.", ".,")) if decimal == "," else words
    values = pd.to_numeric(swapped, errors="coerce").to_numpy(float)
    return values, (words == "").to_numpy(), np.isnan(values) & ~words.isin(["", *GAPS]).to_numpy()


def _compact(values: np.ndarray) -> np.ndarray:
    """Halve the memory, unless this may be a time column, which needs its precision."""
    rises, falls = (values[1:] > values[:-1]).sum(), (values[1:] < values[:-1]).sum()
    if 10 * min(rises, falls) <= max(rises, falls):
        return values
    with np.errstate(over="ignore"):
        return values.astype(np.float32)
