"""What the page's table has beyond the paper's: a column for the selected suite, and downloads."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from study.analysis.entries import CHANCE
from study.report import board, words
from study.report.csv_text import csv_text
from study.report.results import Results, Row


@dataclass(frozen=True)
class Column:
    name: str
    """Its name in the leaderboard."""
    heading: str
    is_score: bool
    on_demand: bool = False
    """Whether it shows only while it is the selected suite."""


def columns(group: board.Group) -> list[Column]:
    """The group's scores, then every other suite that it was tested on, then its costs."""
    results = group.results
    fixed = [Column(name, text, name not in board.COSTS) for name, text in group.columns.items()]
    suites = [
        Column(score, results.label(score), is_score=True, on_demand=True)
        for score in results.scores
        # Without a column of its own, the overall score is the first column's.
        if score not in (*group.columns, "overall") and results.rows_on(group.sensor, score)
    ]
    scores = [column for column in fixed if column.is_score]
    costs = [column for column in fixed if not column.is_score]
    return [*scores, *suites, *costs]


def shown(row: Row, column: Column) -> tuple[str, str]:
    """A value and its small print. What the paper adds to a score's is among the `marks` here."""
    value, small_print = board.shown(row, column.name)
    return value, words.interval(row, column.name) if column.is_score else small_print


def marks(row: Row) -> list[str]:
    """What a reader must know about a row, besides its status."""
    found = []
    if row.get("at_chance") and row["architecture"] != CHANCE:
        found.append(board.AT_CHANCE)
    if row.get("failed_trials"):
        found.append(f"{row['failed_trials']} of {row['trials']} trials failed")
    if "caveat" in row:
        found.append("see the caveat")
    return found


def download(studies: Sequence[Results], leaderboard: pd.DataFrame) -> dict[str, Any]:
    """The leaderboard's CSV cell by cell, with the place of each row in the page's table."""
    header, *rows = csv.reader(io.StringIO(csv_text(leaderboard), newline=""))
    places = [
        {"study": index, "sensor": entry.sensor, "architecture": entry.architecture}
        for index, results in enumerate(studies)
        for entry in results.entries
        if not entry.reference
    ]
    scores = set(leaderboard.select_dtypes(float).columns)
    return {
        "header": header,
        "isMeasure": [name in scores for name in leaderboard.columns],
        "rows": [place | {"cells": cells} for place, cells in zip(places, rows, strict=True)],
    }
