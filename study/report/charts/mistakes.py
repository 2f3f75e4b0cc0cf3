"""Figures of what one architecture gets wrong, and of what it sees."""

import numpy as np

from study.analysis.embedding import tsne
from study.analysis.metrics import decisions
from study.analysis.scoring import read_predictions
from study.report.charts.spec import (
    Spec,
    Styles,
    axis,
    figure,
    grid,
    heat_map,
    rounded,
    series,
    styles_for,
    text,
)
from study.report.results import Results

WORST = 15
POINTS = 160
MOST_LABELS = 50


def _labels(results: Results) -> list[str]:
    return [*results.manifest.labels, *["none"] * (results.settings.labels == "flags")]


def _share(share: float) -> str:
    if 0 < share < 0.5 or 99.5 <= share < 100:
        return text("<1" if share < 1 else ">99")
    return f"{share:.0f}" if share else ""


def confusion(
    results: Results, styles: Styles, sensor: str, architecture: str, score: str
) -> Spec | None:
    counts = results.entry(sensor, architecture).confusion.get(score)
    if counts is None or len(counts) > MOST_LABELS:
        return None
    labels, tested = _labels(results), counts[:, -1] > 0
    shares = 100 * results.entry(sensor, architecture).confusion_shares[score][tested]
    cells = [[_share(share) for share in row] for row in shares]
    rows = [label for label, present in zip(labels, tested, strict=True) if present]
    trace = heat_map(rows, labels, rounded(shares), text=cells, hoverinfo="x+y+z", zmin=0, zmax=100)
    return grid(trace, "Predicted", "True", cell=24)


def recordings(
    results: Results, styles: Styles, sensor: str, architecture: str, score: str
) -> Spec | None:
    errors = results.entry(sensor, architecture).errors.get(score)
    if errors is None or not errors[0].any():
        return None
    wrong, windows = errors
    rates = 100 * wrong / np.maximum(windows, 1)
    worst = [index for index in np.argsort(-rates, kind="stable")[:WORST] if wrong[index]]
    chosen = [results.manifest.data.recordings[index] for index in worst]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": rounded(rates[worst]),
        "y": list(range(len(worst))),
        "hoverinfo": "text",
        "hovertext": [
            "<br>".join([f"{wrong[i]:.0f} of {windows[i]:.0f} windows", *map(text, r.remarks)])
            for i, r in zip(worst, chosen, strict=True)
        ],
        "marker": {"color": styles[architecture].colour},
    }
    names = [
        text(
            f"{_tail(r.name)}{f' {r.sensor}' * (r.sensor != sensor)}: {_tail(r.label)}"
            + f", load {r.condition}" * (r.condition is not None)
            + " †" * bool(r.remarks)
        )
        for r in chosen
    ]
    ticks = axis(tickvals=bars["y"], ticktext=names, autorange="reversed", showgrid=False)
    return figure([bars], axis("Windows wrong, %"), ticks, 100 + 21 * len(worst))


def _tail(name: str) -> str:
    return name if len(name) <= 18 else f"…{name[-17:]}"


def embedding(results: Results, styles: Styles, sensor: str, architecture: str) -> Spec | None:
    entry = results.entry(sensor, architecture)
    finals = [f for f in entry.finals if f.cell == entry.cells[0].key and f.suites]
    # One final of a cell has features. Under `vieira` it need not be the first by name.
    suites = (read_predictions(results.study, f)[f.suites[0].name] for f in finals if not f.repeat)
    seen = next((suite for suite in suites if suite.features is not None), None)
    if seen is None or seen.features is None or len(seen.features) < 4 or entry.target_data:
        return None
    rows = np.arange(len(seen.features)) if seen.feature_rows is None else seen.feature_rows
    kept = np.random.default_rng(0).permutation(len(rows))[:POINTS]
    points, rows = tsne(seen.features[kept]), rows[kept]
    actual = decisions(seen.target, seen.probabilities)[0][rows]
    label = np.where(actual.any(1), actual.argmax(1), actual.shape[1])
    sources = results.manifest.data.recordings
    data: list[Spec] = []
    for index, (name, style) in enumerate(styles_for(_labels(results)).items()):
        if (own := label == index).any():
            hover = [text(f"{name}: {sources[i].name}") for i in seen.recording[rows[own]]]
            x, y = rounded(points[own].T)
            trace = series(name, style, x, y, "markers", hovertext=hover)
            trace["marker"] |= {"size": 7, "opacity": 0.8}
            data.append(trace | {"meta": {}})
    bare = axis(showticklabels=False, showgrid=False)
    return figure(data, bare, bare, 420, showlegend=True, margin=dict.fromkeys("lrtb", 16))
