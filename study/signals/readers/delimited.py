"""CSV, TSV and plain text, through pandas."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np

from study.signals.readers.layout import BLANKS, GAPS, Layout, layout_of
from study.signals.readers.series import Series, Unreadable
from study.signals.text import HEAD, open_text

MAX_COLUMNS = 1024
"""A file with more numbers than this on its first line holds a series per line."""
LAYOUT_LINES = 4000
CELLS = 1 << 20
"""Parsed at a time."""


def read(path: Path, stack: ExitStack) -> Iterator[Series]:
    file = stack.enter_context(open_text(path))
    head = file.read(HEAD)
    file.seek(0)
    if "\0" in head:
        raise Unreadable("is not a text file. Check that its name ends as its format's should.")
    lines = head.split("\n")
    most = MAX_COLUMNS if any(map(str.strip, lines[1:])) else 2
    if len(re.findall(r"\d[,;\s]+[-+.\d]", lines[0])) >= most:
        yield from _rows(file)
        return
    layout = layout_of((lines[:-1] if len(head) == HEAD else lines)[:LAYOUT_LINES])
    # Room to notice a row that has too many numbers, and for a footer's words.
    width = max(layout.width + 1, _footer_width(path))
    for index, values in _columns(file, layout, width).items():
        yield Series(layout.columns[index] or str(index + 1), values, position=index + 1)


def _rows(file: IO[str]) -> Iterator[Series]:
    for number, line in enumerate(filter(str.strip, file), 1):
        text = line.replace(",", "." if re.search(r"[;\t]|,\d+ ", line) else " ").replace(";", " ")
        yield Series(str(number), np.fromstring(text, sep=" "))


def _footer_width(path: Path) -> int:
    """At least as many cells as any of the last lines has."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 2048, 0))
        return max(len(re.split(rb"[,;|\t]| +", line)) for line in file.read().splitlines())


def _chunks(file: IO[str], layout: Layout, width: int) -> Iterator[Any]:
    import pandas as pd

    for _ in range(layout.start):
        file.readline()
    try:
        yield from pd.read_csv(
            file,
            sep=r"\s+" if layout.separator == BLANKS else layout.separator,
            decimal=layout.decimal,
            header=None,
            names=range(width),
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
            chunksize=max(CELLS // width, 1),
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise _unlike(f"line {layout.start + int(found[1])} (too many cells)") from error
        raise


def _unlike(place: str) -> Unreadable:
    return Unreadable(f"has a row unlike the others on {place}. Mend or delete that line.")


def _columns(file: IO[str], layout: Layout, width: int) -> dict[int, np.ndarray]:
    """The numeric columns. Text below the last row of numbers is a footer; above it, an error."""
    parts: dict[int, list[np.ndarray]] = {index: [] for index in layout.columns}
    ends = dict.fromkeys(layout.columns, 0)
    count, stray = 0, None
    for chunk in _chunks(file, layout, width):
        cells = chunk[list(layout.columns)]
        parsed = [_numbers(cells[index], layout.decimal) for index in layout.columns]
        values, empty, text = (np.column_stack(arrays) for arrays in zip(*parsed, strict=True))
        bad = text.any(axis=1) | chunk[layout.width].notna().to_numpy()
        good = ~bad & ~empty.all(axis=1)
        after = 0
        if stray is None and bad.any():
            after = int(bad.argmax())
            words = " ".join(map(str, chunk.iloc[after].dropna()))[:60]
            stray = f"line {layout.start + chunk.index[after] + 1} ('{words}')"
        if stray and good[after:].any():
            raise _unlike(stray)
        for column, index in enumerate(layout.columns):
            parts[index].append(_compact(values[good, column]))
            if len(filled := np.flatnonzero(~empty[good, column])):
                ends[index] = count + filled[-1] + 1
        count += good.sum()
    # Columns of a spreadsheet may differ in length.
    return {index: np.concatenate(parts.pop(index))[: ends[index]] for index in layout.columns}


def _numbers(cells: Any, decimal: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A column's values, and which of its cells are empty and which are text."""
    import pandas as pd

    if cells.dtype.kind in "iuf":
        values = cells.to_numpy(float)
        return values, np.isnan(values), np.zeros(len(values), bool)
    words = (
        cells.astype(object)
        .fillna("")
        .astype(str)
        .str.strip()
        .str.lower()
        .str.replace("\u2212", "-")
    )
    swapped = words.str.translate(str.maketrans(",.", ".,")) if decimal == "," else words
    values = pd.to_numeric(swapped, errors="coerce").to_numpy(float)
    return values, (words == "").to_numpy(), np.isnan(values) & ~words.isin(["", *GAPS]).to_numpy()


def _compact(values: np.ndarray) -> np.ndarray:
    """Halve the memory, unless this may be a time column, which needs its precision."""
    with np.errstate(over="ignore"):
        return values if (values[1:] >= values[:-1]).all() else values.astype(np.float32)
