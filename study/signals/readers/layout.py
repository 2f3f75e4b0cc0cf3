"""Where the numbers are in a text file: separator, decimal mark, first row and column names."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from study.signals.readers.series import Unreadable

BLANKS = " "
"""As a separator: any run of spaces."""
GAPS = ("nan", "-nan", "+nan", "na", "n/a", "#n/a", "null", "none", "#div/0!", "#value!", "#num!")

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?|[+-]?inf(inity)?", re.I)
_COMMA_NUMBERS = re.compile(r"([+-]?\d+(,\d+)?(e[+-]?\d+)?(\s+|$))+", re.I)
_ONLY_DECIMAL = re.compile(r"^-0,|,0\d|^\S+,\d{7}|,\d+e", re.I)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})?")
_UNIT = re.compile(r"[(\[].*[)\]]|[mµu]?(s|sec|v|g)|seconds?|volts?|m+/s\S*|rpm|pa|n|-|", re.I)


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    start: int
    """How many lines come before the first row of numbers."""
    width: int
    columns: dict[int, str]
    """The name of each numeric column, by position; empty where it has none."""


def cells_of(line: str, separator: str) -> list[str]:
    if separator == BLANKS:
        return next(csv.reader([line.strip()], delimiter=" ", skipinitialspace=True), [])
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _kinds(cells: list[str]) -> str:
    """A letter per cell: a number, a date or time, other text, or a space for an empty one."""
    return "".join(map(_kind, cells)).rstrip()


def _kind(cell: str) -> str:
    if _NUMBER.fullmatch(cell.replace("\u2212", "-")) or cell.lower() in GAPS:
        return "n"
    return " " if not cell else "d" if cell[0].isdigit() else "t"


def separator_of(lines: list[str]) -> str:
    filled = [line.strip(" ") for line in lines if line.strip()]
    body = [line for line in filled if re.search(r"\d", line)][-200:]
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


def layout_of(lines: list[str]) -> Layout:
    """The layout of a file that starts with these lines."""
    separator = separator_of(lines)
    rows = [cells_of(line, separator) for line in lines]
    kinds = [_kinds(row) for row in rows]
    shapes = Counter(kind for kind in kinds if "n" in kind)
    if not shapes:
        raise Unreadable(
            "has no rows of plain numbers near its start. Save it without units or "
            "thousands separators in the cells."
        )
    usual = shapes.most_common(1)[0][0]
    start = kinds.index(usual)
    for index in range(start - 1, -1, -1):
        if "n" in kinds[index] and _fit(kinds[index], usual):
            start = index
        elif kinds[index]:
            break
    if _is_numbering(rows[start], rows[start + 1 :]):
        start += 1
    elif start and _is_spoilt(kinds[max(start - 2, 0) : start], usual):
        start -= 1
    body = range(start, len(rows))
    first = kinds[start] if start < len(rows) and _fit(kinds[start], usual) else usual
    numeric = sorted({*_numbers_in(usual), *_numbers_in(first)})
    numbers = [rows[i][column] for i in body for column in _numbers_in(kinds[i])]
    decimal = "," if sum("," in n for n in numbers) > sum("." in n for n in numbers) else "."
    if decimal == "," and all(map(_THOUSANDS.fullmatch, numbers)):
        example = next(number for number in numbers if "," in number)
        raise Unreadable(
            f"has numbers such as '{example}', whose comma may separate decimals or thousands. "
            "Save it with decimal points and without thousands separators."
        )
    header = [row for row in rows[:start] if any(row)][-2:]
    regular = {
        k for k in set(kinds) if "n" in k and _fit(k, usual) and "n" not in k[numeric[-1] + 1 :]
    }
    width = max((len(rows[i]) for i in body if kinds[i] in regular), default=len(usual))
    names = _names(header, numeric[-1] + 1, width, separator)
    return Layout(separator, decimal, start, width, {index: names[index] for index in numeric})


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
    rows = []
    for row in header:
        cells = " ".join(row).lstrip("#% ")
        if separator == BLANKS:
            row = re.findall(r"[^\s(\[]+(?: ?[(\[][^)\]]*[)\]])?|\S+", cells)
            row = [cells] if width == 1 else row
        fits = len(row) == width if separator == BLANKS else len(row) >= needed
        rows.append([cell.lstrip("#% ") for cell in row[:needed]] if fits else [""] * needed)
    if len(rows) == 2 and any(rows[1]) and all(map(_UNIT.fullmatch, rows[1])) and all(rows[0]):
        return [f"{n} ({u.strip('()[]')})" if u else n for n, u in zip(*rows, strict=True)]
    return rows[-1] if rows else [""] * needed
