"""What the page shows of single trials and finals, and of the run as a whole."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from study.analysis.rows import Row
from study.analysis.trials import cause
from study.report.charts.search import thinned
from study.report.privacy import Anonymiser, on_all_text
from study.report.reports import TaskReport
from study.store.files import digest
from study.store.records import Run, Trial

CURVE_POINTS = 25
MOST_TRIALS = 10_000
"""A page of more trials has about this many, so that it stays quick to open and small to send."""

FEWEST_TRIALS = 20
"""A row is never cut to fewer."""

MOST_CHARACTERS = 4000
"""How much of the end of a traceback or a log is shown."""


@dataclass(frozen=True)
class Failure:
    """The trials, or the finals, of one cell that failed for one cause."""

    slot: str
    kind: str
    cause: str
    trials: list[int]
    traceback: str
    log: str
    """The traceback and the log are those of the first of them."""

    @property
    def key(self) -> str:
        """A name that stays the same when the page is rebuilt with more results."""
        return f"failure-{digest([self.slot, self.kind, self.cause])}"


@dataclass(frozen=True)
class RunSection:
    """The page's free text about a run, without paths and host names."""

    failures: list[Failure]
    hardware: list[str]
    settings: str


def run_section(report: TaskReport) -> RunSection:
    anonymiser = Anonymiser(report.study)
    manifest, task = report.manifest, report.task
    applied = manifest.requested | manifest.recipe | task.settings | {"data": task.location}
    settings = on_all_text(applied, anonymiser.text)
    return RunSection(
        failures=_failures(report, anonymiser),
        hardware=[anonymiser.text(line) for line in report.manifest.hardware],
        settings=json.dumps(settings, indent=2, ensure_ascii=False),
    )


def _failures(report: TaskReport, anonymiser: Anonymiser) -> list[Failure]:
    groups: dict[tuple[str, str, str], list[Run]] = {}
    for cell in report.cells:
        for run in (*report.study.trials_of(cell), *report.study.finals_of(cell)):
            if run.status == "failed":
                kind = "trial" if isinstance(run, Trial) else "final"
                groups.setdefault((cell.slot, kind, anonymiser.text(cause(run))), []).append(run)
    return [
        Failure(
            slot=slot,
            kind=kind,
            cause=reason,
            trials=[run.trial for run in runs],
            traceback=anonymiser.text(runs[0].error or reason)[-MOST_CHARACTERS:],
            log=anonymiser.text(runs[0].log or "")[-MOST_CHARACTERS:],
        )
        for (slot, kind, reason), runs in groups.items()
    ]


def share_shown(reports: Sequence[TaskReport]) -> float:
    """The share of each row's trials that the page has."""
    rows = (row for report in reports for row in report.rows)
    total = sum(len(row.trials) for row in rows if not (row.reference or row.adapted_from))
    return min(MOST_TRIALS / max(total, 1), 1)


def _shown(row: Row, share: float) -> list[Trial]:
    """Half are the best trials, with each fold's best and default. The rest are an even spread."""
    room = max(math.ceil(share * len(row.trials)), FEWEST_TRIALS)
    if len(row.trials) <= room:
        return row.trials
    ranked = sorted(row.trials, key=lambda t: (t.status != "complete", -(t.objective or 0)))
    kept = {trial.trial for trial in ranked[: room // 2]}
    kept |= {trial.trial for _, trial in row.best}
    kept |= {trial.trial for trial in row.trials if trial.number == 0}
    others = [trial for trial in ranked if trial.trial not in kept]
    places = min(max(room - len(kept), 0), len(others))
    kept |= {others[index * len(others) // places].trial for index in range(places)}
    return [trial for trial in row.trials if trial.trial in kept]


def row_data(row: Row, share: float = 1) -> dict[str, Any]:
    """A row with this share of its trials, for the page's scripts. An adapted row has none."""
    identity = {"sensor": row.sensor, "architecture": row.name, "trainedAs": row.trained_as}
    if row.adapted_from:
        return identity
    trials = _shown(row, share)
    folds = {cell.key: cell.fold for cell in row.cells}
    best = {trial.trial for _, trial in row.best}
    names = list(dict.fromkeys(name for trial in trials for name in trial.settings))
    space = row.cells[0].space
    return identity | {
        "settings": [{"name": name, "log": bool(space.get(name, {}).get("log"))} for name in names],
        "leftOut": len(row.trials) - len(trials),
        "trials": [
            _trial_data(trial, names) | {"fold": folds[trial.cell], "best": trial.trial in best}
            for trial in trials
        ],
    }


def _trial_data(trial: Trial, setting_names: list[str]) -> dict[str, Any]:
    failed = trial.status == "failed"
    return {
        "trial": trial.trial,
        "status": "diverged" if trial.diverged else trial.status,
        "failed": failed,
        "score": None if failed else _rounded(trial.score, scale=100),
        "objective": None if failed else _rounded(trial.objective, digits=8),
        "epochs": trial.epochs,
        "seconds": _rounded(trial.seconds),
        "values": [_rounded(trial.settings.get(name)) for name in setting_names],
        "curve": [
            (epoch.epoch, _rounded(epoch.score, scale=100))
            for epoch in thinned(
                [one for one in trial.curve if one.score is not None], CURVE_POINTS
            )
        ],
    }


def _rounded(value: Any, scale: float = 1, digits: int = 4) -> Any:
    """A float rounded for the page, `None` if it is not finite, and anything else as it is."""
    if not isinstance(value, float):
        return value
    return float(f"{value * scale:.{digits}g}") if math.isfinite(value) else None
