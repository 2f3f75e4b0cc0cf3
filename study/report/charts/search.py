"""Figures of the search and of training."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from study.analysis.importance import FEWEST_FOR_IMPORTANCE, enough_for_importance, importance
from study.analysis.trials import best_so_far
from study.report.charts.spec import (
    Drawn,
    Spec,
    Style,
    Styles,
    axis,
    figure,
    log_axis,
    named_axis,
    rounded,
    score_axis,
    series,
    text,
)
from study.report.reports import TaskReport
from study.store.records import Epoch, Run


def thinned(curve: Sequence[Epoch], most: int) -> list[Epoch]:
    """Evenly spaced points of a curve, its ends among them."""
    if len(curve) <= most:
        return list(curve)
    return [curve[index * (len(curve) - 1) // (most - 1)] for index in range(most)]


def _count_axis(title: str, data: list[Spec]) -> Spec:
    """An axis without ticks between whole numbers."""
    if max(max(trace["x"]) for trace in data) <= 12:
        return axis(title, dtick=1)
    return axis(title)


def _lines(data: list[Spec], x: Spec, y: str) -> Spec:
    """A figure with one legend entry for an architecture, however many folds it has."""
    named = set()
    for trace in data:
        trace["showlegend"] = trace["name"] not in named
        named.add(trace["name"])
    scores = [score for trace in data for score in trace["y"] if score is not None]
    return figure(data, x, score_axis(y, scores or [100]), 440, showlegend=True)


def _progress(report: TaskReport, styles: Styles, sensor: str, by_seconds: bool) -> list[Spec]:
    data = []
    for row in report.trained_on(sensor):
        for cell in row.cells:
            if steps := best_so_far(report.study.trials_of(cell)):
                trials, seconds, scores = np.array(steps).T
                x, y = rounded(seconds if by_seconds else trials, 3), rounded(100 * scores)
                name = row.name
                trace = series(name, styles[name], x, y, "lines+markers")
                trace["line"]["shape"] = "hv"
                data.append(trace)
    return data


def by_trials(report: TaskReport, styles: Styles, sensor: str) -> Drawn:
    data = _progress(report, styles, sensor, by_seconds=False)
    if not data:
        return "No trial has completed on this sensor."
    return _lines(data, _count_axis("Trials finished", data), f"Validation {report.metric_name}")


def by_compute(report: TaskReport, styles: Styles, sensor: str) -> Spec | None:
    data = _progress(report, styles, sensor, by_seconds=True)
    seconds = [x for trace in data for x in trace["x"] if x > 0]
    if not seconds:
        return None
    spent = log_axis("Worker time spent, s", min(seconds), max(seconds))
    return _lines(data, spent, f"Validation {report.metric_name}")


def _curve(name: str, style: Style, run: Run, field: str) -> list[Spec]:
    """The trace of one field of a run's epochs, or no trace if the run did not record it."""
    epochs = thinned([epoch for epoch in run.curve if getattr(epoch, field) is not None], 200)
    if not epochs:
        return []
    x = [epoch.epoch for epoch in epochs]
    y = rounded([100 * getattr(epoch, field) for epoch in epochs])
    return [series(name, style, x, y, "lines" if len(epochs) > 20 else "lines+markers")]


def curves(report: TaskReport, styles: Styles, sensor: str) -> Spec | None:
    data = []
    for row in report.trained_on(sensor):
        for cell in row.cells:
            if best := report.study.best(cell):
                data += _curve(row.trained_as, styles[row.trained_as], best, "score")
    if not data:
        return None
    return _lines(data, _count_axis("Epoch", data), f"Validation {report.metric_name}")


def tested_curves(report: TaskReport, styles: Styles, sensor: str) -> Spec | None:
    data = []
    for row in report.trained_on(sensor):
        if row.finals:
            data += _curve(row.trained_as, styles[row.trained_as], row.finals[0], "test_score")
    if not data:
        return None
    return _lines(data, _count_axis("Epoch", data), f"Test {report.metric_name}")


def importances(report: TaskReport, styles: Styles, sensor: str, architecture: str) -> Drawn:
    """The mean over the folds' searches. One in which no setting stands out counts as zero."""
    searches = [report.study.trials_of(cell) for cell in report.row(architecture, sensor).cells]
    searches = [trials for trials in searches if enough_for_importance(trials)]
    if not searches:
        return f"This needs a search with at least {FEWEST_FOR_IMPORTANCE} scored trials."
    shares: dict[str, float] = defaultdict(float)
    for trials in searches:
        for name, share in importance(trials).items():
            shares[name] += share / len(searches)
    if not shares:
        return "No setting stands out: none explains the trials' ranks better than chance."
    names = sorted(shares, key=lambda name: shares[name])
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": rounded([100 * shares[name] for name in names], 1),
        "y": [text(name) for name in names],
        "marker": {"color": styles[architecture].colour},
    }
    explained = axis("Variance explained, %", range=[0, 100])
    return figure([bars], explained, named_axis(), 100 + 28 * len(names))
