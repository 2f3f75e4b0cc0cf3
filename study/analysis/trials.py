"""`trials.csv`, and what a search's trials say about it."""

import re
from collections.abc import Sequence
from itertools import dropwhile
from typing import Any

import numpy as np
import pandas as pd

from study.analysis.rows import row_name
from study.store.folder import Study
from study.store.manifest import Cell, Manifest
from study.store.records import Run, Trial

_COLUMNS = [
    *("trial", "architecture", "sensor", "status", "epochs", "steps", "seconds", "node"),
    *("fold", "number", "objective", "score", "loss", "parameters", "seed", "device"),
    *("best", "superseded", "reference", "diverged", "error", "protocol", "data"),
    *("task", "method"),
]


def cause(run: Run) -> str:
    """Why a run failed: the type of its error, and the first line of the message."""
    lines = [line.rstrip() for line in (run.error or "").splitlines() if line.strip()]
    if not lines:
        return "diverged" if run.diverged else "unknown"
    # The error follows the indented frames of the last traceback.
    headings = [index for index, line in enumerate(lines) if line.startswith("Traceback")]
    start = headings[-1] + 1 if headings else 0
    message = list(dropwhile(lambda line: line[0].isspace(), lines[start:])) or lines[-1:]
    first = message[0].strip()
    if len(message) > 1 and re.fullmatch(r"[\w.]+:", first):
        return f"{first} {message[1].strip()}"
    return first


def slot_of(run: Run) -> str:
    """The slot of the run's cell, which it shares with later versions of that cell."""
    return run.cell.rpartition("@")[0]


def _place(manifest: Manifest, trial: Trial, cell: Cell | None) -> dict[str, Any]:
    """The columns that say whose trial it is. Of a cell that is gone, only the slot is known."""
    if cell is None:
        return {"architecture": slot_of(trial), "reference": False}
    task = manifest.task(cell.task)
    return {
        "task": task.name,
        "architecture": row_name(manifest, cell),
        "method": cell.method,
        "sensor": cell.sensor,
        "fold": cell.fold or None,
        "reference": cell.reference,
        "protocol": task.protocol.label,
        "data": task.data.source,
    }


def trials_table(study: Study) -> pd.DataFrame:
    """A row per search trial, in the order of their numbers, with a column per setting."""
    manifest = study.manifest
    cells = {cell.slot: cell for cell in manifest.cells}
    best = {trial.trial for cell in manifest.cells if (trial := study.best(cell))}
    rows = []
    for trial in sorted(study.trials, key=lambda trial: trial.trial):
        cell = cells.get(slot_of(trial))
        row = {name: getattr(trial, name, None) for name in _COLUMNS}
        row |= _place(manifest, trial, cell)
        row["best"] = trial.trial in best
        row["superseded"] = cell is None or cell.key != trial.cell
        row["error"] = cause(trial) if trial.status == "failed" else None
        for name, value in trial.settings.items():
            row[f"setting_{name}" if name in _COLUMNS else name] = value
        rows.append(row)
    columns = list(dict.fromkeys([*_COLUMNS, *(name for row in rows for name in row)]))
    table = pd.DataFrame(rows, columns=columns)
    # A column of whole numbers with gaps would otherwise be written as 3.0, 4.0.
    for column in table.select_dtypes(float):
        types = {type(row[column]) for row in rows if row.get(column) is not None}
        if types == {int}:
            table[column] = table[column].astype("Int64")
    return table


def best_so_far(trials: Sequence[Trial]) -> list[tuple[int, float, float]]:
    """(trials done, seconds spent, score of the best trial) wherever it changes, and at the end.

    The trials come in the order of finishing. Pruned and failed ones cost, but never lead.
    """
    steps: list[tuple[int, float, float]] = []
    best, spent = -np.inf, 0.0
    for done, trial in enumerate(trials, 1):
        spent += trial.seconds
        complete = trial.status == "complete" and trial.score is not None
        if complete and trial.objective is not None and trial.objective > best:
            best = trial.objective
            steps.append((done, spent, trial.score or 0.0))
        elif steps and done == len(trials):
            steps.append((done, spent, steps[-1][2]))
    return steps
