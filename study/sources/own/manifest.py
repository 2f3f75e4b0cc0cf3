"""A manifest: the table that lists a user's signal files."""

import difflib
import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from study.core.errors import UserError
from study.core.recording import Recording
from study.signals.readers.windows import WINDOWS_IN
from study.sources.bearings import DIMENSIONS
from study.sources.own.describe import NAMES, RANGES, describe_all, harmonised
from study.sources.own.sheet import column_names, read_table

NOTE_COLUMNS = {"labels_in": "label", "groups_in": "group", "split_in": "split"}
"""Each names where a file of windows has, for every window, what the other gives for all."""
WINDOW_COLUMNS = ("windows_in", *NOTE_COLUMNS)
CREDIT_COLUMNS = ("citation", "licence")
_OPTIONAL_WORDS = (
    *("bearing_model", "signal", "fault", "recording", "group", "split"),
    *CREDIT_COLUMNS,
)
COLUMNS = ("path", *NAMES, *RANGES, *_OPTIONAL_WORDS, *WINDOW_COLUMNS)
RATE_OFFER = "rate_found"
"""The template's column for a number that may be the rate. It is never read."""

_NOTHING = ("-", "na", "n/a", "#n/a", "nan", "null", "none")
_LABEL_PER_WINDOW = "(per window)"
_NO_LABEL = "(none)"

Fields = dict[str, str]


@dataclass(frozen=True)
class Row:
    place: str
    """How messages refer to it."""
    path: Path
    fields: Fields
    """The row's cells, by column."""
    recording: Recording
    """For a file of windows, what its windows have in common."""

    @property
    def signal(self) -> str | None:
        return self.fields.get("signal") or None

    @property
    def has_windows(self) -> bool:
        return self.fields.get("windows_in") in ("rows", "columns")


@dataclass(frozen=True)
class Listing:
    rows: list[Row]
    problems: list[str]
    """One for each row that is left out of `rows`."""
    ignored: list[str]
    """The headings that mean nothing here."""


def read_manifest(path: Path, labelled: bool = True) -> Listing:
    """Without `labelled`, as for prediction, rows need no label."""
    header, table = read_table(path, labelled)
    names = column_names(header)
    _check_header(path, header, names)
    in_kilohertz = "sample_rate" in names and "khz" in header[names.index("sample_rate")].lower()
    problems, places, rows = [], [], []
    for line, cells in table.items():
        row = _fields(names, cells, in_kilohertz)
        if cells[0].startswith("#") and not (row["path"] and _find(path, row).is_file()):
            continue
        if any(cells[len(header) :]):
            problems.append(f"Row {line} has more cells than the header. Quote cells with commas.")
        elif problem := _problem(row):
            problems.append(f"Row {line} {problem}")
        else:
            if row["labels_in"]:
                row["label"] = _LABEL_PER_WINDOW
            elif not labelled and not row["label"]:
                row["label"] = _NO_LABEL
            places.append(f"Row {line}")
            rows.append(row)
    if not rows and not problems:
        raise UserError(f"{path} lists no files below its header.")
    rows = harmonised(rows)
    files = [_find(path, row) for row in rows]
    recordings = describe_all(_names(path, files, rows), rows, places, problems)
    described = [Row(places[i], files[i], rows[i], recordings[i]) for i in recordings]
    known = ("", RATE_OFFER, *COLUMNS)
    ignored = [heading for heading, name in zip(header, names, strict=True) if name not in known]
    return Listing(described, problems, ignored)


def _fields(names: list[str], cells: list[str], in_kilohertz: bool) -> Fields:
    """A row's cell in every column, without the marks that spreadsheets add."""
    row = dict.fromkeys(COLUMNS, "")
    row.update((name, cell) for name, cell in zip(names, cells, strict=False) if name in COLUMNS)
    for column in (*RANGES, *_OPTIONAL_WORDS, "bearing", "rig", *NOTE_COLUMNS):
        if row[column].lower() in _NOTHING:
            row[column] = ""
    for column in ("signal", "group", *NOTE_COLUMNS):
        row[column] = re.sub(r"^(\d+)[.,]0$", r"\1", row[column])
    if in_kilohertz and row["sample_rate"][-1:].isdigit():
        row["sample_rate"] += " kHz"
    row["windows_in"] = row["windows_in"].lower()
    return row


def _problem(row: Fields) -> str | None:
    """What is wrong with the cells that say where a row's samples and labels are."""
    if not row["path"]:
        return "has no path. Fill it in, or delete the row."
    if row["windows_in"] not in ("", *WINDOWS_IN):
        return f"has windows_in '{row['windows_in']}'. It must be rows, columns, none or empty."
    for column, replaced in NOTE_COLUMNS.items():
        if row[column] and row["windows_in"] not in ("rows", "columns"):
            return f"has {column}, which needs windows_in to be rows or columns."
        if row[column] and row[replaced] and column != "labels_in":
            return f"has {column}, which gives each window its own. Leave {replaced} empty."
    if row["labels_in"] and (row["label"] or row["fault"]):
        return "has labels_in, which gives each window its own label. Leave label and fault empty."
    return None


def _check_header(path: Path, header: list[str], names: list[str]) -> None:
    # A misspelt window column needs no check, since its file is then refused. The others that
    # are not checked resemble ordinary headings, such as `ring`, `ball` and `bearing_no`.
    unchecked = (
        *WINDOW_COLUMNS,
        *DIMENSIONS,
        *CREDIT_COLUMNS,
        "rig",
        "group",
        "split",
        "bearing_model",
    )
    unused = [column for column in COLUMNS if column not in (*names, *unchecked)]
    for heading, name in zip(header, names, strict=True):
        if name in COLUMNS and names.count(name) > 1:
            raise UserError(f"{path} has two columns for {name}. Keep one.")
        if name not in COLUMNS and (close := difflib.get_close_matches(name, unused, 1, 0.8)):
            raise UserError(
                f"{path} has a column '{heading}'. Did you mean '{close[0]}'? "
                "If not, give it a name less like that."
            )


def _find(manifest: Path, row: Fields) -> Path:
    written = os.path.expanduser(row["path"].replace("\\", "/"))  # noqa: PTH111 (never raises)
    return manifest.absolute().parent / written


def _names(manifest: Path, files: list[Path], rows: list[Fields]) -> list[str]:
    """A name per row: its file's, numbered where a file holds several signals of one sensor.

    Within such a file, the first rows of each sensor that agree in label, condition and bearing
    were recorded together and get one number. So do the second rows, and so on.
    """
    folder = manifest.absolute().parent
    file_names = [os.path.relpath(file, folder) for file in files]
    uses = Counter((file, row["sensor"]) for file, row in zip(file_names, rows, strict=True))
    numbered_files = {file for (file, _), count in uses.items() if count > 1}
    rows_seen: Counter[tuple] = Counter()
    numbers: dict[str, dict[tuple, int]] = defaultdict(dict)
    names = []
    for file, row in zip(file_names, rows, strict=True):
        name = file
        if file in numbered_files:
            state = row["label"], row["condition"], row["bearing"]
            rows_seen[file, state, row["sensor"]] += 1
            together = state, rows_seen[file, state, row["sensor"]]
            number = numbers[file].setdefault(together, len(numbers[file]) + 1)
            name = f"{file}#{number}"
        names.append(row["recording"] or name)
    return names
