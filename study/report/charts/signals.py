"""Figures of the data and its split."""

import math
from collections.abc import Callable

import numpy as np

from study.analysis.spectra import defect_frequencies, envelope_spectrum, spectrum
from study.core.recording import POOLED, Recording
from study.core.split import HELD_OUT
from study.report.charts.spec import (
    INK,
    Spec,
    Styles,
    axis,
    figure,
    guide,
    recording_name,
    rounded,
    text,
)
from study.report.reports import TaskReport
from study.store.folder import EXCERPTS, SPLITS
from study.store.tasks import FINAL_TRAIN, TRAIN, TUNING, VALIDATION

MOST_ROWS = 24
MOST_RECORDINGS = 48
POINTS = 600
MOST_BARS = 20_000
_PART_COLOURS = {TRAIN: "#0077BB", VALIDATION: "#EE7733", HELD_OUT: INK}
_SUITE_COLOURS = ("#44AA99", "#AA4499", "#DDCC77")
_FAULT_LINES = {
    "inner": ("#0077BB", "solid"),
    "outer": ("#EE7733", "dash"),
    "ball": ("#AA4499", "dot"),
    "cage": ("#117733", "dashdot"),
}

Curve = tuple[np.ndarray, np.ndarray]


def _excerpts(report: TaskReport, sensor: str) -> list[tuple[Recording, np.ndarray]]:
    """The stored excerpts that the sensor reads, healthy ones first."""
    if not (report.study.path / EXCERPTS).exists():
        return []
    excerpts = []
    for index, signal in report.study.excerpts(report.task).items():
        recording = report.task.data.recordings[index]
        is_read = sensor in (POOLED, recording.sensor) or recording.sensor in sensor.split("+")
        if is_read and len(signal) > 2:
            excerpts.append((recording, signal.astype(float)))
    excerpts.sort(key=lambda pair: (pair[0].sensor, pair[0].faults != (), pair[0].fault or ""))
    return excerpts[:MOST_ROWS]


def _peaks(curve: Curve, highest: float) -> Curve:
    """At most `POINTS` points up to a frequency, each the highest of its stretch."""
    x, y = (values[curve[0] <= highest] for values in curve)
    starts = np.arange(0, len(x), math.ceil(len(x) / POINTS))
    return x[starts], np.maximum.reduceat(y, starts)


def _stack(
    report: TaskReport, sensor: str, title: str, draw: Callable[[np.ndarray], Curve]
) -> Spec | None:
    """A row per class, each scaled to its own range."""
    excerpts = _excerpts(report, sensor)
    data, names = [], []
    for row, (recording, signal) in enumerate(excerpts):
        x, y = draw(signal)
        y = 0.85 * ((y - y.min()) / (np.ptp(y) or 1) - 0.5) - row
        name = recording.label
        if recording.sensor != sensor:
            name += f" {recording.sensor}"
        names.append(text(name))
        line = {"color": INK, "width": 0.8, "dash": "solid"}
        trace = guide("", rounded(x), rounded(y), line=line, showlegend=False)
        data.append(trace | {"name": names[-1], "hoverinfo": "x+name"})
    if not data:
        return None
    rows = axis(tickvals=[-row for row in range(len(data))], ticktext=names, showgrid=False)
    margin = {"l": 56, "r": 16, "t": 28, "b": 48}
    height = 90 + 46 * len(data)
    return figure(
        data, axis(title), rows | {"range": [0.4 - len(data), 0.6]}, height, margin=margin
    )


def waveforms(report: TaskReport, styles: Styles, sensor: str) -> Spec | None:
    step = 1000 / report.task.data.sample_rate
    return _stack(
        report, sensor, "Time, ms", lambda s: (step * np.arange(len(s))[:POINTS], s[:POINTS])
    )


def spectra(report: TaskReport, styles: Styles, sensor: str) -> Spec | None:
    rate = report.task.data.sample_rate
    return _stack(report, sensor, "Frequency, Hz", lambda s: _peaks(spectrum(s, rate), rate))


def envelopes(report: TaskReport, styles: Styles, sensor: str) -> Spec | None:
    rate = report.task.data.sample_rate
    defects = [defect_frequencies(recording) for recording, _ in _excerpts(report, sensor)]
    highest = 2.3 * max((hz for row in defects for hz in row.values()), default=rate / 50)
    spec = _stack(
        report, sensor, "Frequency, Hz", lambda s: _peaks(envelope_spectrum(s, rate), highest)
    )
    if spec and any(defects):
        # A cage's lines crowd the left edge, so they show only where the data has that fault.
        has_cage = any("cage" in (one.faults or ()) for one in report.task.data.recordings)
        faults = [fault for fault in _FAULT_LINES if has_cage or fault != "cage"]
        spec["data"] = _defect_marks(defects, faults) + spec["data"]
        legend = {"orientation": "h", "y": 1, "yanchor": "bottom"}
        spec["layout"] |= {"showlegend": True, "legend": legend}
    return spec


def _defect_marks(defects: list[dict[str, float]], faults: list[str]) -> list[Spec]:
    """For each fault, a line across every row at its frequency and at the double of that."""
    marks = []
    for fault in faults:
        colour, dash = _FAULT_LINES[fault]
        x: list[float] = []
        y: list[float] = []
        for row, frequencies in enumerate(defects):
            if frequencies:
                for hz in (frequencies[fault], 2 * frequencies[fault]):
                    x += [hz, hz, np.nan]
                    y += [-row - 0.5, 0.5 - row, np.nan]
        line = {"color": colour, "dash": dash, "width": 1.5}
        marks.append(guide(fault, rounded(x), rounded(y), line=line, opacity=0.7))
    return marks


def _part_colour(part: str, index: int) -> str:
    return _PART_COLOURS.get(part, _SUITE_COLOURS[index % len(_SUITE_COLOURS)])


def split(report: TaskReport, styles: Styles, sensor: str) -> Spec | None:
    """Where the parts of the sensor's first split lie in the recordings."""
    first = next((overlap for overlap in report.task.audit if overlap.sensor == sensor), None)
    if first is None or not (report.study.path / SPLITS).exists():
        return None
    spans = report.study.spans(report.task, sensor, first.fold, first.split)
    # These two lie on top of others. The audit's table counts them.
    spans = {part: rows for part, rows in spans.items() if part not in (TUNING, FINAL_TRAIN)}
    used = list(dict.fromkeys(int(index) for rows in spans.values() for index in rows[:, 0]))
    if not used:
        return None
    shown = used[:: math.ceil(len(used) / MOST_RECORDINGS)]
    info = report.task.data
    data = []
    for index, (part, rows) in enumerate(spans.items()):
        rows = rows[np.isin(rows[:, 0], shown)]
        recordings, starts, ends = rows[:: 1 + len(rows) // MOST_BARS].T
        data.append(
            {
                "type": "bar",
                "orientation": "h",
                "name": text(report.part_title(part)),
                "y": [shown.index(recording) for recording in recordings],
                "base": rounded(starts / info.sample_rate, 3),
                "x": rounded((ends - starts) / info.sample_rate, 3),
                "width": 0.7,
                "hoverinfo": "name",
                "marker": {"color": _part_colour(part, index), "line": {"width": 0}},
            }
        )
    names = [text(recording_name(info.recordings[index], sensor)) for index in shown]
    ticks = axis(tickvals=list(range(len(shown))), ticktext=names, showgrid=False)
    ticks |= {"range": [len(shown) - 0.5, -0.5], "tickfont": {"size": 10}}
    height = 150 + 13 * len(shown)
    x = axis("Time in the recording, s")
    return figure(data, x, ticks, height, showlegend=True, barmode="overlay")
