"""What stands above and below the samples of a text file: settings, counts, totals and footers."""

import re
from collections.abc import Iterator
from typing import IO

import numpy as np

from study.signals.readers.clock import is_axis
from study.signals.readers.layout import Layout, cells_of, kinds_of
from study.signals.readers.series import LONG, Series, Unreadable
from study.signals.text import HEAD

MAX_FOOTER_LINES = 100
MAX_SUMMARY_ROWS = 8
"""The rows of bare numbers, such as a count or a total, that may stand at either end."""

_SETTING = re.compile(
    r"""[#%"\s]*(?P<name>[a-z][a-z_ ]*(?:[(\[]\w+[)\]])?)["\s:=,;|]+"""
    r"""(?P<number>\d+(?:\.\d+)?(?:e\+?\d+)?)\s*(?P<kilo>k)?(?:hz|s/s)?["\s,;|]*""",
    re.I,
)

Columns = dict[int, np.ndarray]


def settings_in(header: list[str]) -> Iterator[Series]:
    """The lines such as `Sample rate: 25600`, each as a series of one number."""
    for line in header:
        if len(line) < 200 and (found := _SETTING.fullmatch(line)):
            number = float(found["number"]) * (1000 if found["kilo"] else 1)
            yield Series(found["name"].strip(), np.array([number]))


def lines_above_footer(file: IO[str], layout: Layout) -> int:
    """How many lines the file has, not counting its footer."""
    file.seek(0)
    count, earlier, latest = 1, "", ""
    while block := file.read(HEAD):
        count += block.count("\n")
        earlier, latest = latest, block
    tail = (earlier + latest).rstrip("\0").split("\n")
    filled = 0
    while len(tail) > 1 and count > layout.start and filled < MAX_FOOTER_LINES:
        cells = cells_of(tail.pop(), layout.separator)
        if not _is_footer(cells, cells_of(tail[-1], layout.separator), layout):
            break
        count -= 1
        filled += any(cells)
    return count


def _is_footer(cells: list[str], above: list[str], layout: Layout) -> bool:
    """Whether a line holds no sample: it has no number, or a caption such as `Mean` leads it."""
    kinds = kinds_of(cells)
    has_number = any(kinds[index : index + 1] == "n" for index in layout.columns)
    if not has_number:
        return True
    if kinds[0] != "t" or layout.starts_with_text:
        return False
    # A word that repeats, such as OPEN, is what a dead sensor writes beside the others' samples.
    return above[:1] != cells[:1] or not re.search(r"\w", cells[0])


def without_counts(columns: Columns, first_line: int) -> Columns:
    """Drop the leading rows that give the number of samples, with a rate that stands beside it."""
    length = max(map(len, columns.values()))
    if length < LONG:
        return columns
    leading = 0
    for values in columns.values():
        leading = max(leading, _leading_outliers(values))
    if not leading:
        return columns
    numbers = np.concatenate([values[:leading] for values in columns.values()])
    if length - leading not in numbers:
        raise Unreadable(
            f"has {np.nanmax(numbers):g} at the top, from line {first_line}, far outside the "
            "samples below. If that is a count or a rate, delete it or put a name before it."
        )
    return {index: values[leading:] for index, values in columns.items()}


def _leading_outliers(values: np.ndarray) -> int:
    """How many whole numbers lead the column, up to the last that is far above its samples."""
    rest = values[MAX_SUMMARY_ROWS:]
    if len(rest) < 2 or not rest.min() < rest.max():
        return 0
    ceiling = max(float(rest.max()) + 5 * (float(rest.max()) - float(rest.min())), LONG)
    count = 0
    for row, value in enumerate(values[:MAX_SUMMARY_ROWS].tolist(), 1):
        if not value.is_integer():
            break
        if value >= ceiling:
            count = row
    return count


def without_totals(columns: Columns) -> Columns:
    """Drop the last rows if they have no time beside them, or hold the sum of their column."""
    first = next(iter(columns.values()))
    overhang = max(map(len, columns.values())) - len(first)
    if 0 < overhang <= MAX_SUMMARY_ROWS and is_axis(Series("", first)):
        return {index: values[: len(first)] for index, values in columns.items()}
    totalled = {len(values) for values in columns.values() if _ends_in_total(values)}
    return {
        index: values[:-1] if len(values) in totalled else values
        for index, values in columns.items()
    }


def _ends_in_total(values: np.ndarray) -> bool:
    if len(values) < LONG:
        return False
    samples, last = values[:-1], float(values[-1])
    if samples.min() <= last <= samples.max():
        return False
    return bool(np.isclose(samples.sum(dtype=float), last, rtol=1e-3, atol=0))
