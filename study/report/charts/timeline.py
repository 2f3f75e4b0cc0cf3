"""The figure of which worker ran what, and when."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from study.report.charts.spec import (
    GREY,
    Drawn,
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
from study.report.privacy import Anonymiser
from study.report.reports import TaskReport
from study.store.folder import Study
from study.store.records import Final, Run

_PAUSE = 300
"""Seconds in which no worker runs that count as a pause between two runs of the study."""

MOST_RUNS = 2000
MOST_LANES = 100
"""Past either, the figure shows how many workers were busy, and no single runs."""

_STEPS = 100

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


def _busy_workers(runs: Sequence[Run], ranked: Mapping[str, str], styles: Styles) -> Spec:
    """The mean number of workers that each architecture had, in equal steps of time."""
    spans: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for run, start, end in _without_pauses(runs):
        spans[ranked.get(run.cell, _UNRANKED)].append((start, end))
    last = max(end for of_one in spans.values() for _, end in of_one)
    edges = np.linspace(0, max(last, 1), _STEPS + 1)
    data = []
    for name, of_one in spans.items():
        starts, ends = np.array(of_one).T
        worked = [(np.minimum(ends, edge) - np.minimum(starts, edge)).sum() for edge in edges]
        trace = _empty_trace(name, styles)
        del trace["hovertext"]
        trace["line"]["width"] = 1
        middles, busy = edges[1:] - edges[1] / 2, np.diff(worked) / edges[1]
        data.append(trace | {"x": rounded(middles), "y": rounded(busy), "stackgroup": "busy"})
    workers = axis(f"Busy workers ({len(runs):,} runs, too many to draw singly)")
    return figure(data, axis("Seconds, without pauses"), workers, 480, showlegend=True)


def timeline(report: TaskReport, styles: Styles) -> Drawn:
    study = report.study
    runs: list[Run] = [run for run in (*report.trials, *report.finals) if run.started]
    if not runs:
        return None
    runs.sort(key=lambda run: run.started)
    ranked = {
        cell.key: row.trained_as for row in report.rows if not row.reference for cell in row.cells
    }
    if len(runs) > MOST_RUNS or len({(run.node, run.worker) for run in runs}) > MOST_LANES:
        return _busy_workers(runs, ranked, styles)
    lanes = _lanes(study, runs)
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
