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
    trials = sorted(study.trials, key=lambda trial: trial.trial)
    one_of_each = {trial.cell: trial for trial in trials}
    places = {}
    for key, trial in one_of_each.items():
        cell = cells.get(slot_of(trial))
        superseded = cell is None or cell.key != key
        places[key] = _place(manifest, trial, cell) | {"superseded": superseded}
    # The table is built a column at a time: a dictionary for each row takes far more memory.
    columns = {}
    for name in _COLUMNS:
        if name == "best":
            values: list[Any] = [trial.trial in best for trial in trials]
        elif name == "error":
            values = [cause(trial) if trial.status == "failed" else None for trial in trials]
        elif name in Trial.model_fields:
            values = [getattr(trial, name) for trial in trials]
        else:
            values = [places[trial.cell].get(name) for trial in trials]
        columns[name] = _column(values)
    for name in dict.fromkeys(name for trial in trials for name in trial.settings):
        heading = f"setting_{name}" if name in _COLUMNS else name
        columns[heading] = _column([trial.settings.get(name) for trial in trials])
    return pd.DataFrame(columns, copy=False)


def _column(values: list[Any]) -> pd.Series:
    """A column of whole numbers with gaps would otherwise be written as 3.0, 4.0."""
    if set(map(type, values)) == {int, type(None)}:
        return pd.Series(values, dtype="Int64")
    return pd.Series(values)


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
