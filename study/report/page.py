"""The page: what its template and its scripts are given."""

import json
import shlex
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from study.analysis.audit import audit_summary
from study.analysis.entries import Entry, trials_of
from study.analysis.trials import cause
from study.report import board, words
from study.report.charts.catalogue import CHARTS
from study.report.charts.scores import COSTS
from study.report.charts.search import thinned
from study.report.charts.spec import Styles, axis, figure, styles_for
from study.report.csv_text import csv_text
from study.report.results import Results
from study.store.records import Cell, Run, Trial

ASSETS = Path(__file__).with_name("assets")
CURVE_POINTS = 25


def page(studies: Sequence[Results], leaderboard: pd.DataFrame, quick: bool) -> str:
    names = board.names(studies)
    styles = styles_for(sorted(names))
    data = {
        "built": time.time(),
        "running": any(results.manifest.state == "running" for results in studies),
        "quick": quick,
        "architectures": [{"name": name, "colour": styles[name].colour} for name in names],
        "charts": {name: {"follows": c.follows, "slow": c.slow} for name, c in CHARTS.items()},
        "layout": figure([], axis(), axis())["layout"],
        "studies": [_study_data(results, styles, quick) for results in studies],
        "csv": {
            "header": csv_text(leaderboard.iloc[:0]),
            "rows": [
                (name, csv_text(rows, header=False))
                for name, rows in leaderboard.groupby("architecture", sort=False)
            ],
        },
    }
    environment = Environment(
        loader=FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["setting"] = _setting
    return environment.get_template("page.html").render(
        studies=studies,
        names=names,
        styles=styles,
        charts=CHARTS,
        costs=COSTS,
        board=board,
        words=words,
        audit_summary=audit_summary,
        failures=_failures,
        best_trials=_best_trials,
        replay=_replay,
        asset=lambda name: (ASSETS / name).read_text(encoding="utf-8"),
        plotly=get_plotlyjs(),
        # Inside a script element, only `<` can end the data early.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
    )


def _setting(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _replay(results: Results) -> str:
    folder = str(results.study.path)
    return f"python -m study.replay {shlex.quote('./' * folder.startswith('-') + folder)}"


def _best_trials(results: Results, entry: Entry) -> list[tuple[Cell, Trial]]:
    return [(cell, trial) for cell in entry.cells if (trial := results.study.best(cell))]


def _study_data(results: Results, styles: Styles, quick: bool) -> dict[str, Any]:
    figures: dict[str, list[dict[str, Any]]] = {name: [] for name in CHARTS}
    for name, chart in CHARTS.items():
        for choice in () if quick and chart.slow else chart.choices(results):
            if spec := chart.spec(results, styles, choice):
                remarks = chart.remarks(results, choice)
                figures[name].append({"when": choice, "spec": spec, "remarks": remarks})
    return {
        "sensors": results.sensors,
        "scores": [(score, results.label(score)) for score in results.scores],
        "metric": results.metric_name,
        "tags": [tag for tag, _ in words.warnings(results)],
        "replay": _replay(results),
        "figures": figures,
        "entries": [_entry_data(results, e) for e in results.entries if not e.reference],
    }


def _entry_data(results: Results, entry: Entry) -> dict[str, Any]:
    found = {"sensor": entry.sensor, "architecture": entry.architecture, "base": entry.base}
    if entry.target_data:
        return found
    trials = trials_of(results.study, entry)
    folds = {cell.key: cell.fold for cell in entry.cells}
    best = {trial.trial for _, trial in _best_trials(results, entry)}
    names = list(dict.fromkeys(name for trial in trials for name in trial.settings))
    space = entry.cells[0].space
    return found | {
        "settings": [{"name": n, "log": bool(space.get(n, {}).get("log"))} for n in names],
        "trials": [
            {
                "trial": trial.trial,
                "fold": folds[trial.cell],
                "status": "diverged" if trial.diverged else trial.status,
                "best": trial.trial in best,
                "score": _short(trial.score, 100),
                "objective": _short(trial.objective, digits=8),
                "epochs": trial.epochs,
                "seconds": _short(trial.seconds),
                "values": [_short(trial.settings.get(name)) for name in names],
                "curve": [
                    (epoch.epoch, _short(epoch.score, 100))
                    for epoch in thinned(trial.curve, CURVE_POINTS)
                ],
            }
            for trial in trials
        ],
    }


def _short(value: Any, scale: float = 1, digits: int = 4) -> Any:
    """A float rounded for the page, `None` if it is not finite; anything else as it is."""
    if not isinstance(value, float):
        return value
    return float(f"{value * scale:.{digits}g}") if abs(value) < float("inf") else None


def _failures(results: Results) -> list[tuple[str, str, str, list[Run]]]:
    """(cell, kind of run, cause, runs) for every distinct way in which a ranked cell failed."""
    found: dict[tuple[str, str, str], list[Run]] = {}
    for cell in results.manifest.cells:
        for run in (*results.study.trials_of(cell), *results.study.finals_of(cell)):
            if run.status == "failed":
                kind = type(run).__name__.lower()
                found.setdefault((cell.slot, kind, cause(run)), []).append(run)
    return [(*key, runs) for key, runs in found.items()]
