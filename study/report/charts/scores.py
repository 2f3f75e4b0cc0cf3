"""Figures of the finals' scores."""

import numpy as np

from study.analysis.comparisons import TIED
from study.analysis.entries import CHANCE
from study.report.charts.spec import (
    GREY,
    Spec,
    Style,
    Styles,
    axis,
    error_bars,
    figure,
    grid,
    guide,
    heat_map,
    named_axis,
    rounded,
    score_axis,
    series,
    text,
)
from study.report.results import Results, Row
from study.report.words import amount, interval, percent

COSTS = {
    "train_seconds": "Training time, s",
    "parameters": "Parameters and forest nodes",
    "latency_ms": "Latency, ms",
}


def _hover(row: Row, column: str) -> str:
    span = interval(row, column)
    return f"{percent(row[column])}%" + f" ({span})" * bool(span)


def _title(results: Results, score: str) -> str:
    return f"{results.label(score)}: {results.metric_name}"


def _point(row: Row, styles: Styles, x: float, score: str, hover: str) -> Spec:
    name, y = row["architecture"], rounded([100 * row[score]])
    return series(name, styles[name], [x], y, "markers", hovertext=[f"{text(name)}<br>{hover}"])


def cost(results: Results, styles: Styles, sensor: str, score: str, cost: str) -> Spec | None:
    def price(row: Row) -> float:
        return float(row[cost] + row["forest_nodes"] * (cost == "parameters"))

    rows = sorted((row for row in results.rows_on(sensor, score) if price(row) > 0), key=price)
    if not rows:
        return None
    fair = [row for row in rows if "rank" in row]
    candidates = [
        {
            "name": row["architecture"],
            "x": price(row),
            "y": round(100 * row[score], 2),
            "beatenBy": [
                other["architecture"]
                for other in fair
                if price(other) <= price(row)
                and other[score] >= row[score]
                and (price(other), other[score]) != (price(row), row[score])
            ],
        }
        for row in fair
    ]
    x, y = ([point[key] for point in candidates if not point["beatenBy"]] for key in "xy")
    data = [guide("Pareto front", x, y, line={"shape": "hv"}, meta={"front": candidates})]
    for row in rows:
        hover = f"{_hover(row, score)}<br>{COSTS[cost]}: {amount(price(row))}"
        data.append(
            _point(row, styles, price(row), score, f"{hover}<br>{text(row.get('size', ''))}")
        )
        data[-1]["error_y"] = error_bars([row], [score], styles[row["architecture"]])
    ends = np.log10([price(rows[0]), price(rows[-1])])
    decades = np.ptp(ends) or 2
    steps = (1,) if decades > 2.5 else (1, 2, 5) if decades > 0.6 else (1, 1.2, 1.5, 2, 3, 4, 5, 7)
    ticks = [m * 10.0**e for e in range(int(ends[0]) - 1, int(ends[1]) + 2) for m in steps]
    return figure(
        data,
        axis(COSTS[cost], type="log", tickvals=ticks, ticktext=[amount(tick) for tick in ticks]),
        score_axis(_title(results, score), [100 * row[score] for row in rows], data),
        showlegend=True,
        meta={"labelled": True},
    )


def sensors(results: Results, styles: Styles, sensor: str, score: str) -> Spec | None:
    """The sensor against the first of the others."""
    pair = [sensor, *(other for other in results.sensors if other != sensor)][:2]
    across, up = min(pair, key=results.sensors.index), max(pair, key=results.sensors.index)
    data, values = [], []
    for row in results.rows_on(up, score) if across != up else ():
        other = results.rows.get((row["architecture"], across), {})
        if score in other:
            hover = f"{text(across)} {_hover(other, score)}<br>{text(up)} {_hover(row, score)}"
            data.append(_point(row, styles, round(100 * other[score], 2), score, hover))
            values += [100 * row[score], 100 * other[score]]
    if not data:
        return None
    return figure(
        [guide("Equal", [0, 100], [0, 100]), *data],
        score_axis(f"{across}, {_title(results, score).lower()}", values),
        score_axis(f"{up}, {_title(results, score).lower()}", values),
        showlegend=True,
        meta={"labelled": True},
    )


def _dumbbell(name: str, style: Style, label: str, ends: list[float], words: list[str]) -> Spec:
    """A line from a grey ring to the architecture's own marker."""
    hover = [f"{word}: {percent(end)}%" for word, end in zip(words, ends, strict=True)]
    trace = series(name, style, rounded(100 * np.array(ends)), [text(label)] * 2, "lines+markers")
    trace["marker"] = {
        "opacity": 1,
        "color": [GREY, style.colour],
        "symbol": ["circle-open", style.symbol],
    }
    trace["marker"]["size"], trace["line"]["dash"] = [14, 10], "solid"
    return trace | {"hovertext": hover, "hoverinfo": "text"}


def _dumbbells(data: list[Spec], title: str) -> Spec | None:
    if not data:
        return None
    values = [value for trace in data for value in trace["x"]]
    names = named_axis(autorange="reversed")
    return figure(data, score_axis(title, values, data), names, 100 + 28 * len(data))


def tuning(results: Results, styles: Styles, sensor: str) -> Spec | None:
    data = [
        _dumbbell(name, styles[name], name, [default, row["validation"]], ["Default", "Tuned"])
        for row in results.rows_on(sensor, "validation")
        for name, default in [(row["architecture"], row.get("validation_default"))]
        if default is not None
    ]
    return _dumbbells(data, f"Validation {results.metric_name}")


def published(results: Results, styles: Styles, sensor: str) -> Spec | None:
    rows = [r for r in results.published() if r["sensor"] == sensor and r["fraction"]]
    several = len({row["column"] for row in rows}) > 1
    data = []
    for row in rows:
        if (name := row["architecture"]) in styles and "measured" in row:
            label = name + f", {row['column']}" * several
            words = [f"Published ({text(row['source'])})", "Measured"]
            trace = _dumbbell(name, styles[name], label, [row["value"], row["measured"]], words)
            data.append(
                trace | {"error_x": error_bars([row] * 2, ["value", "measured"], styles[name])}
            )
    return _dumbbells(data, "Score")


def conditions(results: Results, styles: Styles, sensor: str) -> Spec | None:
    rows = results.rows_on(sensor, "overall")
    if not rows:
        return None
    suites = [s for s in results.scores if s.startswith(("load_", "noise_"))]
    if pairs := [suite for suite in suites if "_to_" in suite]:
        suites = pairs + [suite for suite in suites if suite.startswith("noise_")]
    labels = {c: results.label(c) for c in (results.metric, *suites)}
    if results.settings.metric == "auroc":
        labels |= {f"auroc_{label}": label.capitalize() for label in results.manifest.labels}
    columns = [column for column in labels if any(column in row for row in rows)]
    names = [row["architecture"] for row in rows]
    trace = heat_map(
        names,
        [labels[column] for column in columns],
        rounded([[100 * row.get(c, np.nan) for c in columns] for row in rows]),
        text=[[percent(row[c]) if c in row else "" for c in columns] for row in rows],
        hovertext=[[_hover(row, c) if c in row else "" for c in columns] for row in rows],
        meta={"rows": names},
    )
    lowest = min(100 * row.get(column, 1) for row in rows for column in columns)
    return grid(trace | {"zmin": min(lowest, 90), "zmax": 100})


def noise(results: Results, styles: Styles, sensor: str) -> Spec | None:
    data = []
    for row in results.rows_on(sensor, "noise"):
        columns = [s for s in results.scores if s.startswith("noise_") and s in row]
        name = row["architecture"]
        x, y = [float(c[6:]) for c in columns], rounded([100 * row[c] for c in columns])
        hover = [f"{text(name)}<br>{_hover(row, column)}" for column in columns]
        data.append(series(name, styles[name], x, y, "lines+markers", hovertext=hover))
    if not data:
        return None
    snrs = sorted({snr for trace in data for snr in trace["x"]})
    values = [value for trace in data for value in trace["y"]]
    if "noise" in (chance := results.rows.get((CHANCE, sensor), {})):
        data.append(guide(CHANCE, [snrs[0], snrs[-1]], [100 * chance["noise"]] * 2))
    return figure(
        data,
        axis("Signal-to-noise ratio, dB", tickvals=snrs),
        score_axis(results.metric_name[0].upper() + results.metric_name[1:], values),
        440,
        showlegend=True,
    )


def comparisons(results: Results, styles: Styles, sensor: str, score: str) -> Spec | None:
    names = [row["architecture"] for row in results.rows_on(sensor, score)]
    if len(names) < 2:
        return None
    z = np.full((len(names),) * 2, np.nan)
    cells, hovers = ([[""] * len(names) for _ in names] for _ in range(2))
    for pair in results.pairs[sensor, score]:
        first, second = names.index(pair["first"]), names.index(pair["second"])
        apart = pair["verdict"] != TIED
        p = "no test" if np.isnan(pair["p_holm"]) else f"p = {pair['p_holm']:.2g}"
        for row, column, sign in ((first, second, 1), (second, first, -1)):
            gap = 100 * sign * pair["difference"]
            z[row, column] = np.sign(gap) * apart
            cells[row][column] = f"{gap:+z.{int(abs(gap) < 9.95)}f}" + "*" * apart
            hovers[row][column] = (
                f"{text(names[row])} less {text(names[column])}: {gap:+z.2f}<br>"
                f"{p}: {'separated' if apart else TIED}"
            )
    colours = [[0, "#f0a868"], [0.5, "#eef0f3"], [1, "#74ade0"]]
    marks = {"rows": names, "columns": names}
    trace = heat_map(names, names, rounded(z), text=cells, hovertext=hovers, meta=marks)
    return grid(trace | {"colorscale": colours, "zmin": -1, "zmax": 1}, cell=40)
