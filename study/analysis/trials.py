"""`trials.csv`, and what a search's trials say about it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from study.store.folder import Study
from study.store.records import Run, Trial

_COLUMNS = [
    *("trial", "architecture", "sensor", "status", "epochs", "steps", "seconds", "node"),
    *("fold", "number", "objective", "score", "loss", "parameters", "seed", "device"),
    *("best", "superseded", "reference", "diverged", "error", "protocol", "data"),
]
FEWEST_FOR_IMPORTANCE = 8
GROUPS = 4


def cause(run: Run) -> str:
    """Why a run failed, in one line."""
    lines = (run.error or "").strip().splitlines()
    return lines[-1] if lines else "diverged" if run.diverged else "unknown"


def trials_table(study: Study) -> pd.DataFrame:
    """A row per search trial, in the order of their numbers, with a column per setting."""
    manifest = study.manifest
    cells = {cell.slot: cell for cell in manifest.cells}
    best = {trial.trial for cell in manifest.cells if (trial := study.best(cell))}
    rows = []
    for trial in sorted(study.trials, key=lambda trial: trial.trial):
        slot = trial.cell.rpartition("@")[0]
        cell = cells.get(slot)
        architecture, sensor, fold, *_ = (
            (cell.architecture, cell.sensor, cell.fold) if cell else (*slot.split("/", 2), "", "")
        )
        row = {name: getattr(trial, name, None) for name in _COLUMNS} | {
            "architecture": architecture,
            "sensor": sensor,
            "fold": fold or None,
            "best": trial.trial in best,
            "superseded": cell is None or cell.key != trial.cell,
            "reference": cell is not None and cell.reference,
            "error": cause(trial) if trial.status == "failed" else None,
            "protocol": manifest.settings.protocol_label,
            "data": manifest.data.source,
        }
        for name, value in trial.settings.items():
            row[f"setting_{name}" if name in _COLUMNS else name] = value
        rows.append(row)
    columns = list(dict.fromkeys([*_COLUMNS, *(name for row in rows for name in row)]))
    table = pd.DataFrame(rows, columns=columns)
    whole = [c for c in columns if {type(r[c]) for r in rows if r.get(c) is not None} == {int}]
    return table.astype({c: "Int64" for c in whole if table[c].dtype == float})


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


def importance(trials: Sequence[Trial]) -> dict[str, float]:
    """Each varied setting's share in what single settings explain of the trials' ranks.

    Diverged trials rank last, and pruned ones by how far they got.
    """
    trials = [trial for trial in trials if trial.objective is not None or trial.diverged]
    if len(trials) < FEWEST_FOR_IMPORTANCE:
        return {}
    settings = pd.DataFrame([trial.settings for trial in trials])
    settings = settings.loc[:, settings.nunique(dropna=False) > 1]
    outcome = pd.Series(
        [
            (t.status == "complete", 0 if t.diverged else t.epochs, t.objective or 0.0)
            for t in trials
        ]
    )
    if settings.empty or outcome.nunique() < 2:
        return {}
    effects = {str(name): _effect(column, outcome.rank()) for name, column in settings.items()}
    total = sum(effects.values()) or 1.0
    return {name: effects[name] / total for name in sorted(effects, key=lambda n: -effects[n])}


def _effect(values: pd.Series, ranks: pd.Series) -> float:
    """The variance between groups of like values, less what chance gives (omega squared)."""
    codes = pd.Series(pd.factorize(values, sort=True)[0])
    numeric = pd.api.types.is_numeric_dtype(values) and codes.nunique() > GROUPS
    groups = pd.qcut(codes, GROUPS, labels=False, duplicates="drop") if numeric else codes
    means, count = ranks.groupby(groups).transform("mean"), groups.nunique()
    chance = (count - 1) * ((ranks - means) ** 2).sum() / max(len(ranks) - count, 1)
    return max(float(((means - ranks.mean()) ** 2).sum() - chance), 0.0)
