"""A manifest: the table that lists a user's signal files."""

import difflib
import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from study.core.errors import UserError
from study.sources.own.describe import NAMES, RANGES, describe_all, harmonised
from study.sources.own.sheet import column_names, read_table
from study.store.records import Recording

COLUMNS = ("path", *NAMES, *RANGES, "signal", "fault", "recording")


@dataclass(frozen=True)
class Row:
    place: str
    """How messages refer to it."""
    path: Path
    signal: str | None
    recording: Recording


@dataclass(frozen=True)
class Listing:
    rows: list[Row]
    problems: list[str]
    """One for each row that is left out of `rows`."""
    ignored: list[str]
    """The headings that mean nothing here."""


def read_manifest(path: Path) -> Listing:
    header, table = read_table(path)
    names = column_names(header)
    _check_header(path, header, names)
    kilohertz = "sample_rate" in names and "khz" in header[names.index("sample_rate")].lower()
    problems, lines, rows = [], [], []
    for line, cells in table.items():
        row = {n: cell for n, cell in zip(names, cells, strict=False) if n in COLUMNS}
        for column in (*RANGES, "signal", "bearing", "fault", "recording"):
            if row.get(column, "").lower() in ("-", "na", "n/a", "#n/a", "nan", "null", "none"):
                row[column] = ""
        if kilohertz and row.get("sample_rate", "")[-1:].isdigit():
            row["sample_rate"] += " kHz"
        if cells[0].startswith("#") and not (row.get("path") and _find(path, row).is_file()):
            continue
        if any(cells[len(header) :]):
            problems.append(f"Row {line} has more cells than the header. Quote cells with commas.")
        elif not row.get("path"):
            problems.append(f"Row {line} has no path. Fill it in, or delete the row.")
        else:
            lines.append(line)
            rows.append(row | {"signal": re.sub(r"^(\d+)[.,]0$", r"\1", row.get("signal", ""))})
    if not rows and not problems:
        raise UserError(f"{path} lists no files below its header.")
    rows = harmonised(rows)
    files = [_find(path, row) for row in rows]
    places = [f"Row {line}" for line in lines]
    recordings = describe_all(_names(path, files, rows), rows, places, problems)
    return Listing(
        [Row(places[i], files[i], rows[i]["signal"] or None, r) for i, r in recordings.items()],
        problems,
        [
            heading
            for heading, name in zip(header, names, strict=True)
            if name and name not in COLUMNS
        ],
    )


def _check_header(path: Path, header: list[str], names: list[str]) -> None:
    unused = [column for column in COLUMNS if column not in names]
    for heading, name in zip(header, names, strict=True):
        if name in COLUMNS and names.count(name) > 1:
            raise UserError(f"{path} has two columns for {name}. Keep one.")
        if name not in COLUMNS and (close := difflib.get_close_matches(name, unused, 1, 0.8)):
            raise UserError(
                f"{path} has a column '{heading}'. Did you mean '{close[0]}'? "
                "If not, give it a name less like that."
            )


def _find(manifest: Path, row: dict[str, str]) -> Path:
    written = os.path.expanduser(row["path"].replace("\\", "/"))  # noqa: PTH111 (never raises)
    return manifest.absolute().parent / written


def _names(manifest: Path, files: list[Path], rows: list[dict[str, str]]) -> list[str]:
    """A name per row: its file's, numbered where a file holds several signals of one sensor."""
    folder = manifest.absolute().parent
    stems = [os.path.relpath(file, folder) for file in files]
    uses = Counter((stem, row.get("sensor")) for stem, row in zip(stems, rows, strict=True))
    several = {stem for (stem, _), count in uses.items() if count > 1}
    turns: Counter[tuple] = Counter()
    numbers: dict[str, dict[tuple, int]] = defaultdict(dict)
    names = []
    for stem, row in zip(stems, rows, strict=True):
        name = stem
        if stem in several:
            kind = row.get("label"), row.get("condition"), row.get("bearing")
            turns[stem, kind, row.get("sensor")] += 1
            together = kind, turns[stem, kind, row.get("sensor")]
            name += f"#{numbers[stem].setdefault(together, len(numbers[stem]) + 1)}"
        names.append(row.get("recording") or name)
    return names
