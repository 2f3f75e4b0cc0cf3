"""What all figures share: colours, axes and escaping.

The page narrows a figure to the selected architectures by these marks:
- a trace's `meta.architecture`: the trace is that architecture's;
- a heat map's `meta.rows` and `meta.columns`: the architecture of each row and column;
- `meta.front`: the candidates of a Pareto front, each with those that beat it.
"""

import html
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from study.analysis.intervals import Score
from study.core.recording import Recording
from study.report.formatting import amount
from study.report.privacy import without_paths
from study.report.reports import TaskReport

Spec = dict[str, Any]
"""A Plotly figure, or a part of one."""

Drawn = Spec | str | None
"""A figure, or the reason why there is none, or `None` where the figure does not apply."""

# After Paul Tol's schemes. No 13 colours all look distinct to colour-blind readers, so a name also
# has a marker and a dash pattern, and this order never gives two close colours the same of either.
COLOURS = (
    *("#332288", "#117733", "#999933", "#222222", "#EE7733", "#66B2DD", "#882255"),
    *("#0077BB", "#AA4499", "#C9A227", "#44AA99", "#CC6677", "#777777"),
)
SYMBOLS = {"circle": "●○", "square": "■□", "diamond": "◆◇", "triangle-up": "▲△"}
DASHES = ("solid", "dash", "dot")
BLUES = [[0, "#f6f9fc"], [1, "#5fa0d8"]]
_BOTTOM_LEFT = {"xref": "container", "x": 0, "yref": "container", "y": 0, "yanchor": "bottom"}
GREY, INK, GRID = "#8a919c", "#1c2430", "#e8ebef"


@dataclass(frozen=True)
class Style:
    colour: str
    symbol: str
    glyph: str
    dash: str


Styles = dict[str, Style]


def _style(index: int) -> Style:
    symbol, glyphs = list(SYMBOLS.items())[index % len(SYMBOLS)]
    return Style(COLOURS[index % len(COLOURS)], symbol, glyphs[0], DASHES[index % len(DASHES)])


def styles_for(names: Iterable[str]) -> Styles:
    """A style for each name, in their order."""
    return {name: _style(index) for index, name in enumerate(names)}


def row_styles(reports: Sequence[TaskReport]) -> Styles:
    """A style for each name of a row. An adapted row has its original's colour, and is hollow."""
    rows = [row for report in reports for row in report.rows if not row.reference]
    styles = styles_for(sorted({row.trained_as for row in rows}))
    for index, (original, style) in enumerate(list(styles.items())):
        adapted = sorted({row.name for row in rows if row.adapted_from == original})
        for place, name in enumerate(adapted, index):
            symbol, glyphs = list(SYMBOLS.items())[place % len(SYMBOLS)]
            styles[name] = Style(style.colour, f"{symbol}-open", glyphs[1], "dashdot")
    return styles


def text(value: object) -> str:
    """Plotly reads tags in any string, and Python's Plotly reads TeX between dollars."""
    return html.escape(str(value), quote=False).replace("$", "&#36;")


def recording_name(recording: Recording, sensor: str, longest: int = 18) -> str:
    """A recording and its label in a few characters, with its sensor if that is not `sensor`."""

    def tail(name: str) -> str:
        return name if len(name) <= longest else f"…{name[1 - longest :]}"

    name = tail(without_paths(recording.name))
    if recording.sensor != sensor:
        name += f" {recording.sensor}"
    return f"{name}: {tail(recording.label)}"


def rounded(values: Any, digits: int = 2) -> list[Any]:
    """Nested lists that are short in JSON, with `None` for what is not a number."""
    array = np.asarray(values, float).round(digits)
    return list(np.where(np.isfinite(array), array, np.array(None)).tolist())


def axis(title: str = "", **more: Any) -> Spec:
    return {
        "title": {"text": text(title), "standoff": 8},
        "gridcolor": GRID,
        "zeroline": False,
        "ticks": "",
        "ticklabelstandoff": 4,
        "automargin": True,
        **more,
    }


def named_axis(title: str = "", **more: Any) -> Spec:
    """An axis of names, every one of them shown."""
    return axis(title, type="category", dtick=1, **more)


def log_axis(title: str, lowest: float, highest: float) -> Spec:
    """A logarithmic axis of at least half a decade, so that round numbers fall on it."""
    low, high = math.log10(lowest), math.log10(highest)
    padding = max(0.08 * (high - low), (0.5 - (high - low)) / 2)
    low, high = low - padding, high + padding
    if high - low > 2.5:
        multiples = [1.0]
    elif high - low > 1:
        multiples = [1, 2, 5]
    else:
        multiples = [1, 1.5, 2, 3, 5, 7]
    exponents = range(math.floor(low), math.ceil(high) + 1)
    ticks = [multiple * 10.0**exponent for exponent in exponents for multiple in multiples]
    labels = [amount(tick) for tick in ticks]
    return axis(title, type="log", range=[low, high], tickvals=ticks, ticktext=labels)


def score_axis(title: str, values: Sequence[float], data: Sequence[Spec] = ()) -> Spec:
    """It fits the scores and up to five points of their error bars. Longer bars run off."""
    bars = (trace[key]["arrayminus"] for trace in data for key in trace if key.startswith("error_"))
    longest = max((length or 0 for lengths in bars for length in lengths), default=0)
    pad = max(np.ptp(values) * 0.12, 0.6, min(longest, 5))
    clip = {"clipmin": min(values) - pad, "clipmax": min(max(values) + pad, 100 + pad / 3)}
    ticks = {"tickvals": [99, 99.5, 100]} if clip["clipmin"] > 98.5 else {}
    return axis(f"{title}, %", autorangeoptions=clip, **ticks)


def series(name: str, style: Style, x: Any, y: Any, mode: str, **more: Any) -> Spec:
    """A trace that belongs to one architecture."""
    if "hovertext" in more:
        more["hoverinfo"] = "text"
    size = 7 if mode == "lines+markers" else 11
    return {
        "type": "scatter",
        "name": text(name),
        "legendgroup": text(name),
        "meta": {"architecture": name},
        "x": x,
        "y": y,
        "mode": mode,
        "marker": {"color": style.colour, "symbol": style.symbol, "size": size},
        "line": {"color": style.colour, "dash": style.dash, "width": 1.8},
        **more,
    }


def guide(name: str, x: Any, y: Any, **more: Any) -> Spec:
    """A grey line to read the others against."""
    line = {"color": GREY, "width": 1.2, "dash": "dash", **more.pop("line", {})}
    fixed = {"type": "scatter", "mode": "lines", "hoverinfo": "skip"}
    return {**fixed, "name": text(name), "x": x, "y": y, "line": line, **more}


def error_bars(scores: Sequence[Score], style: Style) -> Spec:
    """Each score's interval, in points."""
    below = [100 * abs(score.value - score.low) for score in scores]
    above = [100 * abs(score.high - score.value) for score in scores]
    red, green, blue = bytes.fromhex(style.colour[1:])
    colour = f"rgba({red},{green},{blue},0.25)"
    return {
        "array": rounded(above),
        "arrayminus": rounded(below),
        "color": colour,
        "thickness": 1.2,
        "width": 0,
    }


def heat_map(rows: Sequence[str], columns: Sequence[str], z: Any, **more: Any) -> Spec:
    return {
        "type": "heatmap",
        "y": [text(row) for row in rows],
        "x": [text(column) for column in columns],
        "z": z,
        "texttemplate": "%{text}",
        "textfont": {"size": 11, "color": INK},
        "colorscale": BLUES,
        "showscale": False,
        "hoverinfo": "text",
        "hoverongaps": False,
        "xgap": 2,
        "ygap": 2,
        **more,
    }


def figure(data: list[Spec], x: Spec, y: Spec, height: int = 400, **more: Any) -> Spec:
    layout = {
        "xaxis": x,
        "yaxis": y,
        "height": height,
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "margin": {"l": 56, "r": 16, "t": 24, "b": 48},
        "legend": {"orientation": "h", "tracegroupgap": 0, **_BOTTOM_LEFT},
        "plot_bgcolor": "white",
        "hovermode": "closest",
        "showlegend": False,
    }
    return {"data": data, "layout": layout | more}


def grid(
    trace: Spec, x: str = "", y: str = "", cell_width: int = 35, cell_height: int = 27
) -> Spec:
    """A heat map's figure. Where its cells would get too narrow to read, the page scrolls it."""
    return figure(
        [trace],
        named_axis(x, showgrid=False),
        named_axis(y, showgrid=False, autorange="reversed"),
        130 + cell_height * len(trace["y"]),
        meta={"width": 106 + cell_width * len(trace["x"])},
    )
