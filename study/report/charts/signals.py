"""Figures of the data and its split."""

from collections.abc import Callable

import numpy as np

from study.analysis.spectra import defect_frequencies, envelope_spectrum, spectrum
from study.report.charts.spec import (
    DASHES,
    GREY,
    INK,
    Spec,
    Styles,
    axis,
    figure,
    guide,
    rounded,
    text,
)
from study.report.results import Results
from study.settings.sections import POOLED
from study.store.folder import EXCERPTS, SPLITS
from study.store.records import FLAGS, Recording

MOST_ROWS = 24
MOST_RECORDINGS = 48
POINTS = 600
_PARTS = {"train": "#0077BB", "validation": "#EE7733"}

Curve = tuple[np.ndarray, np.ndarray]


def _excerpts(results: Results, sensor: str) -> list[tuple[Recording, np.ndarray]]:
    if not (results.study.path / EXCERPTS).exists():
        return []
    recordings = results.manifest.data.recordings
    found = [(recordings[i], signal) for i, signal in results.study.excerpts().items()]
    own = [
        (r, s) for r, s in found if sensor in (POOLED, r.sensor) or r.sensor in sensor.split("+")
    ]
    own.sort(key=lambda pair: (pair[0].sensor, pair[0].fault != "normal", pair[0].fault or ""))
    return [(r, s.astype(float)) for r, s in own if len(s) > 2][:MOST_ROWS]


def _peaks(curve: Curve, highest: float) -> Curve:
    """At most `POINTS` points up to a frequency, each the highest of its stretch."""
    x, y = (values[curve[0] <= highest] for values in curve)
    starts = np.arange(0, len(x), -(-len(x) // POINTS))
    return x[starts], np.maximum.reduceat(y, starts)


def _stack(
    results: Results, sensor: str, title: str, draw: Callable[[np.ndarray], Curve]
) -> Spec | None:
    """A row per class, each scaled to its own range."""
    excerpts = _excerpts(results, sensor)
    data, names = [], []
    for row, (recording, signal) in enumerate(excerpts):
        x, y = draw(signal)
        y = 0.85 * ((y - y.min()) / (np.ptp(y) or 1) - 0.5) - row
        names.append(text(recording.label + f" {recording.sensor}" * (recording.sensor != sensor)))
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


def waveforms(results: Results, styles: Styles, sensor: str) -> Spec | None:
    step = 1000 / results.manifest.data.sample_rate
    return _stack(
        results, sensor, "Time, ms", lambda s: (step * np.arange(len(s))[:POINTS], s[:POINTS])
    )


def spectra(results: Results, styles: Styles, sensor: str) -> Spec | None:
    rate = results.manifest.data.sample_rate
    return _stack(results, sensor, "Frequency, Hz", lambda s: _peaks(spectrum(s, rate), rate))


def envelopes(results: Results, styles: Styles, sensor: str) -> Spec | None:
    rate = results.manifest.data.sample_rate
    defects = [defect_frequencies(recording) for recording, _ in _excerpts(results, sensor)]
    highest = 2.3 * max((hz for row in defects for hz in row.values()), default=rate / 50)
    spec = _stack(
        results, sensor, "Frequency, Hz", lambda s: _peaks(envelope_spectrum(s, rate), highest)
    )
    if spec and any(defects):
        marks = []
        for fault, colour, dash in zip(
            FLAGS, ("#0077BB", "#EE7733", "#AA4499"), DASHES, strict=True
        ):
            at = [(k * d[fault], row) for row, d in enumerate(defects) if d for k in (1, 2)]
            x = rounded([(hz, hz, np.nan) for hz, _ in at])
            y = rounded([(-row - 0.5, 0.5 - row, np.nan) for _, row in at])
            line = {"color": colour, "dash": dash, "width": 1.5}
            flat = ([value for three in values for value in three] for values in (x, y))
            marks.append(guide(fault, *flat, line=line, opacity=0.7))
        spec["data"] = marks + spec["data"]
        legend = {"orientation": "h", "y": 1, "yanchor": "bottom"}
        spec["layout"] |= {"showlegend": True, "legend": legend}
    return spec


def split(results: Results, styles: Styles, sensor: str) -> Spec | None:
    """Where the parts of the sensor's first split lie in the recordings."""
    first = next((o for o in results.manifest.audit if o.sensor == sensor), None)
    if first is None or not (results.study.path / SPLITS).exists():
        return None
    spans = results.study.spans(sensor, first.fold, first.split)
    # These two lie on top of others. The audit's table counts them.
    spans = {part: rows for part, rows in spans.items() if part not in ("tuning", "final train")}
    used = list(dict.fromkeys(int(i) for rows in spans.values() for i in rows[:, 0]))
    if not used:
        return None
    shown = used[:: -(-len(used) // MOST_RECORDINGS)]
    info = results.manifest.data
    colours = _PARTS | {"held-out": INK}
    spare = ("#44AA99", "#AA4499", "#DDCC77")
    data = []
    for index, (part, rows) in enumerate(spans.items()):
        rows = rows[np.isin(rows[:, 0], shown)]
        rows = rows[:: 1 + len(rows) // 20_000]
        colour = colours.get(part, spare[index % len(spare)] if part.startswith("load") else GREY)
        data.append(
            {
                "type": "bar",
                "orientation": "h",
                "name": text(part),
                "y": [shown.index(i) for i in rows[:, 0]],
                "base": rounded(rows[:, 1] / info.sample_rate, 3),
                "x": rounded((rows[:, 2] - rows[:, 1]) / info.sample_rate, 3),
                "width": 0.7,
                "hoverinfo": "name",
                "marker": {"color": colour, "line": {"width": 0}},
            }
        )
    names = [
        text(f"{r.name[-18:]}{f' {r.sensor}' * (r.sensor != sensor)}: {r.label[-18:]}")
        for r in (info.recordings[i] for i in shown)
    ]
    ticks = axis(tickvals=list(range(len(shown))), ticktext=names, showgrid=False)
    ticks |= {"range": [len(shown) - 0.5, -0.5], "tickfont": {"size": 10}}
    height = 150 + 13 * len(shown)
    x = axis("Time in the recording, s")
    return figure(data, x, ticks, height, showlegend=True, barmode="overlay")
