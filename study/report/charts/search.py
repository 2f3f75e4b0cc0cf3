"""Figures of the search and of training."""

from collections.abc import Sequence

from study.analysis.trials import best_so_far, importance
from study.report.charts.spec import (
    GREY,
    Spec,
    Style,
    Styles,
    axis,
    figure,
    named_axis,
    rounded,
    series,
    text,
)
from study.report.results import Results
from study.store.records import Epoch, Final, Run

_PAUSE = 300
"""Seconds in which no worker runs that count as a pause between two runs of the study."""


def thinned(curve: Sequence[Epoch], most: int) -> list[Epoch]:
    """Evenly spaced points of a curve, its ends among them."""
    if len(curve) <= most:
        return list(curve)
    return [curve[index * (len(curve) - 1) // (most - 1)] for index in range(most)]


def _whole(title: str, data: list[Spec]) -> Spec:
    """An axis that counts."""
    return axis(title, **({"dtick": 1} if max(max(t["x"]) for t in data) <= 12 else {}))


def _lines(data: list[Spec], x: Spec, y: str) -> Spec:
    """One legend entry for an architecture, however many folds it has."""
    firsts = {trace["name"]: trace for trace in reversed(data)}
    data = [trace | {"showlegend": firsts[trace["name"]] is trace} for trace in data]
    return figure(data, x, axis(f"{y}, %"), 440, showlegend=True)


def _progress(results: Results, styles: Styles, sensor: str, column: int) -> list[Spec]:
    data = []
    for entry in results.trained_on(sensor):
        for cell in entry.cells:
            if steps := best_so_far(results.study.trials_of(cell)):
                x, y = rounded([s[column] for s in steps], 3), rounded([100 * s[2] for s in steps])
                name = entry.architecture
                data.append(series(name, styles[name], x, y, "lines+markers"))
                data[-1]["line"]["shape"] = "hv"
    return data


def by_trials(results: Results, styles: Styles, sensor: str) -> Spec | None:
    data = _progress(results, styles, sensor, 0)
    title = f"Validation {results.metric_name}"
    return _lines(data, _whole("Trials finished", data), title) if data else None


def by_compute(results: Results, styles: Styles, sensor: str) -> Spec | None:
    data = _progress(results, styles, sensor, 1)
    spent = axis("Worker time spent, s", type="log", dtick="D2", minorloglabels="complete")
    return _lines(data, spent, f"Validation {results.metric_name}") if data else None


def _curve(name: str, style: Style, run: Run | None, field: str) -> list[Spec]:
    points = [e for e in run.curve if getattr(e, field) is not None] if run else []
    points = thinned(points, 200)
    x, y = [e.epoch for e in points], rounded([100 * getattr(e, field) for e in points])
    mode = "lines" if len(points) > 20 else "lines+markers"
    return [series(name, style, x, y, mode)] if points else []


def curves(results: Results, styles: Styles, sensor: str) -> Spec | None:
    data = [
        trace
        for e in results.trained_on(sensor)
        for cell in e.cells
        for trace in _curve(e.base, styles[e.base], results.study.best(cell), "score")
    ]
    title = f"Validation {results.metric_name}"
    return _lines(data, _whole("Epoch", data), title) if data else None


def tested_curves(results: Results, styles: Styles, sensor: str) -> Spec | None:
    data = [
        trace
        for e in results.trained_on(sensor)
        for final in e.finals[:1]
        for trace in _curve(e.base, styles[e.base], final, "test_score")
    ]
    return _lines(data, _whole("Epoch", data), f"Test {results.metric_name}") if data else None


def importances(results: Results, styles: Styles, sensor: str, architecture: str) -> Spec | None:
    cells = results.entry(sensor, architecture).cells
    found = [shares for cell in cells if (shares := importance(results.study.trials_of(cell)))]
    if not found:
        return None
    shares = {n: sum(one.get(n, 0) for one in found) / len(found) for some in found for n in some}
    names = sorted(shares, key=lambda name: shares[name])
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": rounded([100 * shares[name] for name in names], 1),
        "y": [text(name) for name in names],
        "marker": {"color": styles[architecture].colour},
    }
    return figure([bars], axis("Variance explained, %"), named_axis(), 100 + 28 * len(names))


def timeline(results: Results, styles: Styles) -> Spec | None:
    study = results.study
    runs: list[Run] = [run for run in (*study.trials, *study.finals) if run.started]
    if not runs:
        return None
    architectures = {cell.key: cell.architecture for cell in results.manifest.cells}
    lanes: dict[tuple[str, str], str] = {}
    several = len({run.node for run in runs}) > 1
    traces: dict[str, Spec] = {}
    failed: dict[str, list[object]] = {"x": [], "y": []}
    origin = reach = min(run.started for run in runs)
    for run in sorted(runs, key=lambda run: run.started):
        origin += run.started - reach if run.started - reach > _PAUSE else 0
        reach = max(reach, run.finished)
        worker = f"{text(run.node)}, " * several + f"worker {len(lanes) + 1}"
        lane = lanes.setdefault((run.node, run.worker), worker)
        name = architectures.get(run.cell, "")
        name = name if name in styles else "probes and superseded"
        if name not in traces:
            style = styles.get(name, Style(GREY, "circle", "", "solid"))
            traces[name] = series(name, style, [], [], "lines", hovertext=[])
            traces[name]["line"] |= {"width": 14, "dash": "solid", "simplify": False}
            traces[name]["meta"] = traces[name]["meta"] if name in styles else {}
        kind = "final of trial" if isinstance(run, Final) else "trial"
        hover = f"{text(name)}, {kind} {run.trial}: {run.status}"
        traces[name]["x"] += [round(run.started - origin, 2), round(run.finished - origin, 2), None]
        traces[name]["y"] += [lane, lane, None]
        traces[name]["hovertext"] += [hover, hover, ""]
        if run.status == "failed":
            failed["x"].append(round(run.finished - origin, 2))
            failed["y"].append(lane)
    marker = {"symbol": "x", "color": "black", "size": 9, "line": {"color": "white", "width": 1}}
    crosses = {"type": "scatter", "mode": "markers", "name": "failed", "marker": marker, **failed}
    order: Spec = {"categoryorder": "array", "categoryarray": list(lanes.values())}
    return figure(
        [*traces.values(), *[crosses] * bool(failed["x"])],
        axis("Seconds, without pauses"),
        named_axis(range=[len(lanes) - 0.5, -0.5], **order),
        260 + 22 * len(lanes),
        showlegend=True,
    )
