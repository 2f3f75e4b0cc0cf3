"""Where the numbers are in a text file: separator, decimal mark, first row and column names."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import groupby, islice

from study.signals.readers.clock import names_time
from study.signals.readers.series import LONG, Unreadable, check_not_interleaved, is_remark

BLANKS = " "
"""As a separator: any run of spaces."""
GAPS = ("nan", "-nan", "+nan", "na", "n/a", "#n/a", "null", "none", "#div/0!", "#value!", "#num!")
MAX_LIKE_HEADER_ROWS = 32

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?|[+-]?inf(inity)?", re.I)
_COMMA_NUMBERS = re.compile(r"([+-]?\d+(,\d+)?(e[+-]?\d+)?(\s+|$))+", re.I)
_ONLY_DECIMAL = re.compile(r"^-0,|,0\d|^\S+,\d{7}|,\d+e", re.I)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})?")
_UNIT = re.compile(
    r"[(\[].*[)\]]|[mµun]?(s|sec|v|g)|seconds?|min|h|k?hz|volts?|m+/s\S*|rpm|pa|n|-|", re.I
)
_DIGIT = re.compile(r"\d")
_ZEROS = str.maketrans("123456789", "0" * 9)
_HEADING = re.compile(r"[^\s(\[]+(?: ?[(\[][^)\]]*[)\]])?|\S+")
"""A word with the unit in brackets that may follow it."""


class NoNumbers(Unreadable):
    """The text holds no table of numbers at all."""


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    start: int
    """How many lines come before the first row of numbers."""
    width: int
    columns: dict[int, str]
    """The name of each numeric column, by position; empty where it has none."""
    empty_columns: dict[int, str]
    """The columns that have a heading, and nothing below it near the start of the file."""
    stamp_columns: dict[int, str]
    """The time columns that hold dates with times, such as `2024-01-31 12:00:00.001`."""
    starts_with_text: bool
    """Whether the rows of numbers have a word in their first cell."""


def cells_of(line: str, separator: str) -> list[str]:
    if separator == BLANKS:
        return next(csv.reader([line.strip()], delimiter=" ", skipinitialspace=True), [])
    if line and '"' not in line:
        cells = line.split(separator)
    else:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return list(map(str.strip, cells))


def kinds_of(cells: list[str]) -> str:
    """A letter per cell: n for a number, d for a date or time, t for text, a space for nothing."""
    return "".join(map(_kind, cells)).rstrip()


def _kinds_of_lines(lines: list[str], separator: str) -> list[str]:
    """Most lines differ only in their digits, so each pattern is looked at once."""
    patterns = [line.translate(_ZEROS) for line in lines]
    kinds = {pattern: kinds_of(cells_of(pattern, separator)) for pattern in set(patterns)}
    return [kinds[pattern] for pattern in patterns]


def _kind(cell: str) -> str:
    if _NUMBER.fullmatch(cell.replace("\u2212", "-")) or cell.lower() in GAPS:
        return "n"
    if not cell:
        return " "
    return "d" if cell[0].isdigit() else "t"


def separator_of(lines: list[str]) -> str:
    filled = [line.strip(" ") for line in lines if line.strip()]
    body = list(islice(filter(_DIGIT.search, reversed(filled)), 200))
    marks = [mark for mark in "\t;|," if 2 * sum(mark in line for line in body) > len(body)]
    if not marks or (marks == [","] and _commas_are_decimal(filled)):
        return BLANKS
    return marks[0]


def _commas_are_decimal(lines: list[str]) -> bool:
    """Whether `0,25` is one number or two, in a file with no other separator."""
    bare = [line.replace('"', "") for line in lines]
    rows = [index for index, line in enumerate(bare) if _COMMA_NUMBERS.fullmatch(line)]
    if 2 * len(rows) <= sum(line[-1:].isdigit() for line in bare) or not rows:
        return False
    body = [bare[index] for index in rows]
    if any(re.search(r",-|\d\.\d", line) for line in bare[rows[0] : rows[-1]]):
        return False
    if any(_ONLY_DECIMAL.search(line) or " " in line for line in body):
        return True
    if rows[0] and "," in lines[rows[0] - 1]:
        return False
    if rows[0] or not all("," in line for line in body):
        return True
    if all(line.startswith(f"{int(body[0].split(',')[0]) + i},") for i, line in enumerate(body)):
        return False
    raise Unreadable(
        f"has lines such as '{body[0]}', which may be one number with a decimal comma or two "
        "columns. Add a first line that names the columns."
    )


def layout_of(lines: list[str], separator: str | None = None) -> Layout:
    """The layout of a file that starts with these lines."""
    separator = separator or separator_of(lines)
    rows = [cells_of(line, separator) for line in lines]
    kinds = _kinds_of_lines(lines, separator)
    usual = _usual_kinds(kinds)
    start = _first_row(rows, kinds, usual)
    _check_header(rows[:start], kinds[:start])
    body, body_kinds = rows[start:], kinds[start:]
    like_usual = {kind for kind in set(body_kinds) if "n" in kind and _fit(kind, usual)}
    numeric = set(_numbers_in(usual))
    if body_kinds:
        numeric.update(_numbers_in(body_kinds[0]))
    needed = max(numeric) + 1
    regular = {kind for kind in like_usual if "n" not in kind[needed:]}
    widths = [len(row) for row, kind in zip(body, body_kinds, strict=True) if kind in regular]
    width = max(widths, default=len(usual))
    header = [row for row in rows[:start] if any(row)][-2:]
    names = _names(header, needed, width, separator)
    if len(numeric) < LONG:  # A wider table is refused as one that may hold windows.
        _check_text_columns(body, usual, names)
    empty_columns = {
        index: name
        for index, name in enumerate(names)
        if name and index not in numeric and not usual[index : index + 1].strip()
    }
    return Layout(
        separator=separator,
        decimal=_decimal_mark(body, body_kinds),
        start=start,
        width=width,
        columns={index: names[index] for index in sorted(numeric)},
        empty_columns=_without_remarks(empty_columns, body_kinds),
        stamp_columns=_stamp_columns(rows[kinds.index(usual)], names),
        starts_with_text=usual[0] == "t",
    )


def _usual_kinds(kinds: list[str]) -> str:
    """The most common pattern among the rows that hold a number."""
    patterns = Counter(kind for kind in kinds if "n" in kind)
    if not patterns:
        raise NoNumbers(
            "has no rows of plain numbers near its start. Save it without units or "
            "thousands separators in the cells."
        )
    return patterns.most_common(1)[0][0]


def _first_row(rows: list[list[str]], kinds: list[str], usual: str) -> int:
    """Where the numbers start. A row above the first usual one may lack some cells."""
    start = kinds.index(usual)
    for index in range(start - 1, -1, -1):
        if "n" in kinds[index] and _fit(kinds[index], usual):
            start = index
        elif kinds[index]:
            break
    if _is_numbering(rows[start], rows[start + 1 :]):
        return start + 1
    # Rows of numbers with a bad cell are counted in, so that they are reported and not skipped.
    while start and _is_spoilt(kinds[max(start - 2, 0) : start], usual):
        start -= 1
    return start


def _check_header(rows: list[list[str]], kinds: list[str]) -> None:
    """Refuse a header that holds samples. A list of settings has a new name in each row."""
    for kind, group in groupby(range(len(rows)), key=kinds.__getitem__):
        run = list(group)
        if "n" not in kind or len(run) < MAX_LIKE_HEADER_ROWS:
            continue
        first_cells = {rows[index][0] for index in run}
        is_one_word = len(first_cells) == 1 and rows[run[0]][0][:1].isalpha()
        if kind[0] in "nd" or is_one_word:
            raise Unreadable(
                f"has rows of numbers up to line {run[-1] + 1} that are unlike those below. "
                "Delete them, or delete the column that changes there."
            )


def _decimal_mark(rows: list[list[str]], kinds: list[str]) -> str:
    if "," not in "".join(map("".join, rows)):
        return "."
    numbers = [
        row[column] for row, kind in zip(rows, kinds, strict=True) for column in _numbers_in(kind)
    ]
    with_comma = [number for number in numbers if "," in number]
    if len(with_comma) <= sum("." in number for number in numbers):
        return "."
    if all(map(_THOUSANDS.fullmatch, numbers)):
        raise Unreadable(
            f"has numbers such as '{with_comma[0]}', whose comma may separate decimals or "
            "thousands. Save it with decimal points and without thousands separators."
        )
    return ","


def _check_text_columns(rows: list[list[str]], usual: str, names: list[str]) -> None:
    """Refuse a table whose text shows that its columns of numbers are not signals."""
    for index, kind in enumerate(usual):
        if kind not in "td":
            continue
        name = names[index] if index < len(names) and names[index] else str(index + 1)
        cells = [row[index] for row in rows[: 4 * LONG] if index < len(row)]
        if cells and len(_NUMBER.findall(cells[0])) >= LONG:
            raise Unreadable(
                f"has a list of numbers in each cell of column {name}. Save each number in a "
                "cell of its own, or save the table as Parquet."
            )
        if kind == "t":
            check_not_interleaved(name, [cell if _kind(cell) == "t" else "" for cell in cells])


def _stamp_columns(row: list[str], names: list[str]) -> dict[int, str]:
    return {
        index: name
        for index, (name, cell) in enumerate(zip(names, row, strict=False))
        if names_time(name) and re.match(r"\d{4}-\d\d-\d\d[ T]\d", cell)
    }


def _without_remarks(columns: dict[int, str], kinds: list[str]) -> dict[int, str]:
    """The columns that may be channels: their heading and their few filled cells allow it."""
    return {
        index: name
        for index, name in columns.items()
        if not is_remark(name) and not any(kind[index : index + 1] == "t" for kind in kinds[:-1])
    }


def _numbers_in(kinds: str) -> list[int]:
    return [index for index, kind in enumerate(kinds) if kind == "n"]


def _fit(kinds: str, usual: str) -> bool:
    """Whether a row is like the usual one, empty cells aside."""
    return all(a == b or " " in (a, b) for a, b in zip(kinds, usual, strict=False))


def _is_spoilt(above: list[str], usual: str) -> bool:
    """Whether the row above the numbers is one of them with a bad cell, and so not a header."""
    if len(above[-1]) != len(usual) or "n" not in above[-1]:
        return False
    # "Rate,12000" and "time,1,2" are headers.
    return above[-1][0] == "n" or (len(usual) > 2 and above[0] == "t" * len(usual))


def _is_numbering(row: list[str], following: list[list[str]]) -> bool:
    """pandas heads unnamed columns 0, 1, 2, and leaves the cell above its index empty."""
    counted = row[1:] if row[0] == "" else row
    if not counted or counted != [str(number) for number in range(len(counted))]:
        return False
    whole = (re.fullmatch(r"-?\d+", cells[-1]) for cells in following if cells)
    return row[0] == "" or not any(whole)


def _names(header: list[list[str]], needed: int, width: int, separator: str) -> list[str]:
    """The last line above the numbers, or the last two if one holds the units."""
    rows = [_headings(row, needed, width, separator) for row in header]
    if not rows:
        return [""] * needed
    if len(rows) == 2:
        names, units = rows
        if any(units) and all(map(_UNIT.fullmatch, units)) and all(names[:needed]):
            return [
                f"{name} ({unit.strip('()[]')})" if unit else name
                for name, unit in zip(names, units, strict=False)
            ]
    return rows[-1]


def _headings(row: list[str], needed: int, width: int, separator: str) -> list[str]:
    """A line's cells as headings, or empty ones if the line does not fit the table."""
    if separator != BLANKS:
        fits = len(row) >= needed
    else:
        line = " ".join(row).lstrip("#% ")
        row = [line] if width == 1 else _HEADING.findall(line)
        fits = len(row) == width
    if not fits:
        return [""] * needed
    return [cell.lstrip("#% ") for cell in row]
