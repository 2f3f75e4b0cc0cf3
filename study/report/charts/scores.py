"""Figures of the finals' scores."""

import numpy as np

from study.analysis.comparisons import TIED
from study.analysis.entries import CHANCE
from study.report.charts.spec import (
    GREY,
    Drawn,
    Spec,
    Style,
    Styles,
    axis,
    error_bars,
    figure,
    grid,
    guide,
    heat_map,
    log_axis,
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
    score = f"{percent(row[column])}%"
    span = interval(row, column)
    return f"{score} ({span})" if span else score


def _why_unscored(results: Results, sensor: str) -> str:
    if results.rows_on(sensor, "overall"):
        return "This sensor was not tested on this suite."
    return "No architecture has a test score on this sensor."


def _title(results: Results, score: str) -> str:
    return f"{results.label(score)}: {results.metric_name}"


def _point(row: Row, styles: Styles, x: float, score: str, hover: str) -> Spec:
    name, y = row["architecture"], rounded([100 * row[score]])
    return series(name, styles[name], [x], y, "markers", hovertext=[f"{text(name)}<br>{hover}"])


def _price(row: Row, cost: str) -> float:
    if cost == "parameters":
        return float(row["parameters"] + row["forest_nodes"])
    return float(row[cost])


def _pareto_front(rows: list[Row], score: str, cost: str) -> Spec:
    """The front, with all its candidates, from which the page redraws it for a selection."""
    points = {row["architecture"]: (_price(row, cost), row[score]) for row in rows if "rank" in row}
    candidates: list[Spec] = []
    for name, (price, value) in points.items():
        beaten_by = [
            other
            for other, point in points.items()
            if point[0] <= price and point[1] >= value and point != (price, value)
        ]
        y = round(100 * value, 2)
        candidates.append({"name": name, "x": price, "y": y, "beatenBy": beaten_by})
    front = [point for point in candidates if not point["beatenBy"]]
    across, up = [point["x"] for point in front], [point["y"] for point in front]
    return guide("Pareto front", across, up, line={"shape": "hv"}, meta={"front": candidates})


def cost(results: Results, styles: Styles, sensor: str, score: str, cost: str) -> Drawn:
    scored = results.rows_on(sensor, score)
    if not scored:
        return _why_unscored(results, sensor)
    rows = sorted((r for r in scored if _price(r, cost) > 0), key=lambda row: _price(row, cost))
    if not rows:
        return "This cost is zero, or was not measured, for every architecture."
    data = [_pareto_front(rows, score, cost)]
    for row in rows:
        price = _price(row, cost)
        hover = [_hover(row, score), f"{COSTS[cost]}: {amount(price)}", text(row.get("size", ""))]
        point = _point(row, styles, price, score, "<br>".join(hover))
        point["error_y"] = error_bars([row], [score], styles[row["architecture"]])
        data.append(point)
    return figure(
        data,
        log_axis(COSTS[cost], _price(rows[0], cost), _price(rows[-1], cost)),
        score_axis(_title(results, score), [100 * row[score] for row in rows], data),
        showlegend=True,
        meta={"labelled": True},
    )


def sensors(results: Results, styles: Styles, sensor: str, score: str) -> Spec | None:
    """The sensor against the first of the others."""
    others = [other for other in results.sensors if other != sensor]
    if not others:
        return None
    across, up = sorted([sensor, others[0]], key=results.sensors.index)
    data, values = [], []
    for row in results.rows_on(up, score):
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
    x, y = rounded(100 * np.array(ends)), [text(label), text(label)]
    trace = series(name, style, x, y, "lines+markers", hovertext=hover)
    trace["line"]["dash"] = "solid"
    trace["marker"] = {
        "opacity": 1,
        "color": [GREY, style.colour],
        "symbol": ["circle-open", style.symbol],
        "size": [14, 10],
    }
    return trace


def _dumbbells(data: list[Spec], title: str) -> Spec | None:
    if not data:
        return None
    values = [value for trace in data for value in trace["x"]]
    names = named_axis(autorange="reversed")
    return figure(data, score_axis(title, values, data), names, 100 + 28 * len(data))


def tuning(results: Results, styles: Styles, sensor: str) -> Spec | None:
    data = []
    for row in results.rows_on(sensor, "validation_default"):
        name, ends = row["architecture"], [row["validation_default"], row["validation"]]
        data.append(_dumbbell(name, styles[name], name, ends, ["Default", "Tuned"]))
    return _dumbbells(data, f"Validation {results.metric_name}")


def published(results: Results, styles: Styles, sensor: str) -> Spec | None:
    rows = [row for row in results.published() if row["sensor"] == sensor and row["fraction"]]
    several_columns = len({row["column"] for row in rows}) > 1
    data = []
    for row in rows:
        name = row["architecture"]
        if name in styles and "measured" in row:
            label = f"{name}, {row['column']}" if several_columns else name
            words = [f"Published ({text(row['source'])})", "Measured"]
            trace = _dumbbell(name, styles[name], label, [row["value"], row["measured"]], words)
            trace["error_x"] = error_bars([row, row], ["value", "measured"], styles[name])
            data.append(trace)
    return _dumbbells(data, "Score")


def conditions(results: Results, styles: Styles, sensor: str) -> Drawn:
    rows = results.rows_on(sensor, "overall")
    if not rows:
        return _why_unscored(results, sensor)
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
    chance = results.rows.get((CHANCE, sensor), {})
    if "noise" in chance:
        level = 100 * chance["noise"]
        # The line reaches beyond the points, or it would have no length with one level of noise.
        data.append(guide(CHANCE, [snrs[0] - 0.5, snrs[-1] + 0.5], [level, level]))
        values.append(level)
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
    return grid(trace | {"colorscale": colours, "zmin": -1, "zmax": 1}, cell_width=40)
