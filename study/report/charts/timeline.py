"""The figure of which worker ran what, and when."""

from collections.abc import Iterator, Sequence

from study.report.charts.spec import (
    GREY,
    Drawn,
    Spec,
    Style,
    Styles,
    axis,
    figure,
    named_axis,
    series,
    text,
)
from study.report.privacy import Anonymiser
from study.report.reports import TaskReport
from study.store.folder import Study
from study.store.records import Final, Run

_PAUSE = 300
"""Seconds in which no worker runs that count as a pause between two runs of the study."""

_UNRANKED = "probes and superseded"
_CROSS = {"symbol": "x", "color": "black", "size": 9, "line": {"color": "white", "width": 1}}


def _without_pauses(runs: Sequence[Run]) -> Iterator[tuple[Run, float, float]]:
    """Each run with its start and end, in seconds of work since the first start."""
    origin = latest = runs[0].started
    for run in runs:
        if run.started - latest > _PAUSE:
            origin += run.started - latest
        latest = max(latest, run.finished)
        yield run, round(run.started - origin, 2), round(run.finished - origin, 2)


def _lanes(study: Study, runs: Sequence[Run]) -> dict[tuple[str, str], str]:
    """A name for each node's workers, which tells neither hosts nor process ids."""
    anonymiser = Anonymiser(study)
    several_nodes = len({run.node for run in runs}) > 1
    lanes = {}
    workers = dict.fromkeys((run.node, run.worker) for run in runs)
    for number, (node, worker) in enumerate(workers, 1):
        name = f"worker {number}"
        lanes[node, worker] = f"{anonymiser.machine(node)}, {name}" if several_nodes else name
    return lanes


def _empty_trace(name: str, styles: Styles) -> Spec:
    style = styles.get(name, Style(GREY, "circle", "", "solid"))
    trace = series(name, style, [], [], "lines", hovertext=[])
    trace["line"] |= {"width": 14, "dash": "solid", "simplify": False}
    if name == _UNRANKED:
        trace["meta"] = {}
    return trace


def timeline(report: TaskReport, styles: Styles) -> Drawn:
    study = report.study
    runs: list[Run] = [run for run in (*report.trials, *report.finals) if run.started]
    if not runs:
        return None
    runs.sort(key=lambda run: run.started)
    lanes = _lanes(study, runs)
    ranked = {
        cell.key: row.trained_as for row in report.rows if not row.reference for cell in row.cells
    }
    traces: dict[str, Spec] = {}
    failed: Spec = {"type": "scatter", "mode": "markers", "name": "failed", "x": [], "y": []}
    for run, start, end in _without_pauses(runs):
        name, lane = ranked.get(run.cell, _UNRANKED), lanes[run.node, run.worker]
        if name not in traces:
            traces[name] = _empty_trace(name, styles)
        kind = "final of trial" if isinstance(run, Final) else "trial"
        hover = f"{text(name)}, {kind} {run.trial}: {run.status}"
        traces[name]["x"] += [start, end, None]
        traces[name]["y"] += [lane, lane, None]
        traces[name]["hovertext"] += [hover, hover, ""]
        if run.status == "failed":
            failed["x"].append(end)
            failed["y"].append(lane)
    data = list(traces.values())
    if failed["x"]:
        data.append(failed | {"marker": _CROSS})
    workers = named_axis(
        range=[len(lanes) - 0.5, -0.5], categoryorder="array", categoryarray=list(lanes.values())
    )
    height = 200 + 22 * len(lanes)
    return figure(data, axis("Seconds, without pauses"), workers, height, showlegend=True)
