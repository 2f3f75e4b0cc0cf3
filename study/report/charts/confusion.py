"""Figures of what one architecture gets wrong, and of what it sees."""

from itertools import compress

import numpy as np

from study.analysis.embedding import tsne
from study.analysis.metrics import decisions
from study.analysis.rows import Row
from study.analysis.scopes import Scope
from study.report.charts.spec import (
    Drawn,
    Spec,
    Styles,
    axis,
    figure,
    grid,
    heat_map,
    recording_name,
    rounded,
    series,
    styles_for,
    text,
)
from study.report.reports import TaskReport
from study.store.predictions import Predictions

WORST = 15
POINTS = 160
MOST_LABELS = 50
FEWEST_POINTS = 4
NO_LABEL = "none"


def _labels(report: TaskReport) -> list[str]:
    if report.task.multilabel:
        return [*report.task.labels, NO_LABEL]
    return list(report.task.labels)


def _why_untested(row: Row) -> str:
    if row.finals:
        return "This architecture was not tested on this suite."
    return f"This architecture has no test score ({row.status})."


def _share(share: float) -> str:
    """A percentage in few characters, which reads 0 or 100 only if it is."""
    if 0 < share < 0.5:
        return "<1"
    if 99.5 <= share < 100 - 1e-9:
        return ">99"
    return f"{share:.0f}"


def matrix(
    report: TaskReport, styles: Styles, sensor: str, architecture: str, scope: Scope
) -> Drawn:
    row, labels = report.row(architecture, sensor), _labels(report)
    if scope not in row.confusion:
        return _why_untested(row)
    if len(labels) > MOST_LABELS:
        return f"The matrix is left out above {MOST_LABELS} labels."
    counts = row.confusion[scope]
    tested = np.flatnonzero(counts[:, -1])
    shares = 100 * row.confusion_shares[scope][tested]
    cells, hovers = [], []
    for true, line_of_shares in zip(tested, shares, strict=True):
        *line_of_counts, total = counts[true]
        cells.append(list(map(_cell, line_of_shares, line_of_counts)))
        hovers.append([f"{count:,.0f} of {total:,.0f}" for count in line_of_counts])
    rows = [labels[true] for true in tested]
    trace = heat_map(rows, labels, rounded(shares), text=cells, hovertext=hovers, zmin=0, zmax=100)
    trace["hovertemplate"] = "%{y} taken for %{x}: %{hovertext} windows<extra></extra>"
    return grid(trace, "Predicted", "True", cell_width=42, cell_height=34)


def _cell(share: float, count: float) -> str:
    return f"<b>{text(_share(share))}%</b><br>{count:,.0f}" if count else ""


def recordings(
    report: TaskReport, styles: Styles, sensor: str, architecture: str, scope: Scope
) -> Drawn:
    row = report.row(architecture, sensor)
    if scope not in row.errors:
        return _why_untested(row)
    wrong, windows = row.errors[scope]
    if not wrong.any():
        return f"All {windows.sum():,.0f} test windows were classified correctly."
    rates = 100 * wrong / np.maximum(windows, 1)
    worst = [index for index in np.argsort(-rates, kind="stable")[:WORST] if wrong[index]]
    names, hovers = [], []
    for index in worst:
        recording = report.task.data.recordings[index]
        name = recording_name(recording, sensor)
        if recording.condition is not None:
            name += f", {report.task.data.condition_word} {recording.condition}"
        if recording.remarks:
            name += " †"
        names.append(text(name))
        count = f"{wrong[index]:.0f} of {windows[index]:.0f} windows"
        hovers.append("<br>".join([count, *map(text, recording.remarks)]))
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": rounded(rates[worst]),
        "y": list(range(len(worst))),
        "hoverinfo": "text",
        "hovertext": hovers,
        "marker": {"color": styles[architecture].colour},
    }
    ticks = axis(tickvals=bars["y"], ticktext=names, autorange="reversed", showgrid=False)
    return figure([bars], axis("Windows wrong, %"), ticks, 100 + 21 * len(worst))


def _with_features(report: TaskReport, row: Row) -> Predictions | None:
    """One final of a cell has features. Of several splits, it need not be the first by name."""
    for final in row.finals:
        if final.cell == row.cells[0].key and final.repeat == 0 and final.suites:
            predictions = report.study.predictions(final)[final.suites[0].name]
            if predictions.features is not None:
                return predictions
    return None


def embedding(report: TaskReport, styles: Styles, sensor: str, architecture: str) -> Drawn:
    row = report.row(architecture, sensor)
    if not row.finals:
        return _why_untested(row)
    if row.adapted_from:
        return f"Features are stored only before adaptation: see {row.trained_as}."
    seen = _with_features(report, row)
    if seen is None or seen.features is None:
        return "No features are stored for this architecture."
    if len(seen.features) < FEWEST_POINTS:
        return f"This needs at least {FEWEST_POINTS} test windows."
    windows = np.arange(len(seen.features)) if seen.feature_rows is None else seen.feature_rows
    sample = np.random.default_rng(0).permutation(len(windows))[:POINTS]
    points, windows = tsne(seen.features[sample]), windows[sample]
    actual = decisions(seen.target, seen.probabilities)[0][windows]
    # A window with several yes/no labels is of a kind of its own.
    kinds = np.array(["+".join(compress(report.task.labels, one)) or NO_LABEL for one in actual])
    sources = report.task.data.recordings
    data: list[Spec] = []
    for name, style in styles_for(
        dict.fromkeys([*_labels(report), *sorted(kinds.tolist())])
    ).items():
        of_label = kinds == name
        if of_label.any():
            hover = [text(f"{name}: {sources[i].name}") for i in seen.recording[windows[of_label]]]
            x, y = rounded(points[of_label].T)
            trace = series(name, style, x, y, "markers", hovertext=hover)
            trace["marker"] |= {"size": 7, "opacity": 0.8}
            data.append(trace | {"meta": {}})
    bare = axis(showticklabels=False, showgrid=False)
    return figure(data, bare, bare, 420, showlegend=True, margin=dict.fromkeys("lrtb", 16))
