"""Figures of how far a row's calibrated confidence can be trusted on the tests."""

from study.analysis import confidence
from study.analysis.metrics import CALIBRATION_ERROR
from study.analysis.rows import Row
from study.analysis.scopes import Scope
from study.core.figures import percent
from study.report.charts.spec import Drawn, Styles, axis, figure, guide, rounded, series, text
from study.report.reports import TaskReport

LEAST_SHARE = 0.01
"""A point that rests on less than this share of the windows would show only their luck."""


def _calibrated(report: TaskReport, sensor: str, scope: Scope) -> list[Row]:
    return [row for row in report.scored_on(sensor, scope) if scope in row.by_confidence]


def _why_none(report: TaskReport, sensor: str, scope: Scope) -> str:
    if report.scored_on(sensor, scope):
        return "This study stored no held-out outputs. Running its command again adds them."
    return "No architecture has a test score on this sensor and suite."


def reliability(report: TaskReport, styles: Styles, sensor: str, scope: Scope) -> Drawn:
    data = []
    for row in _calibrated(report, sensor, scope):
        bins = confidence.reliability(row.by_confidence[scope])
        stated, right, share = (values[bins.share >= LEAST_SHARE] for values in bins)
        hover = [
            f"{text(row.name)}<br>{percent(part)}% of the windows have a confidence of about "
            f"{percent(x)}%,<br>and {percent(y)}% of those are right"
            for x, y, part in zip(stated, right, share, strict=True)
        ]
        x, y = rounded(100 * stated), rounded(100 * right)
        trace = series(row.name, styles[row.name], x, y, "lines+markers", hovertext=hover)
        trace["marker"]["size"] = rounded(4 + 12 * share**0.5, 1)
        trace["name"] += f" ({percent(row.scores[scope, CALIBRATION_ERROR].value)})"
        data.append(trace)
    if not data:
        return _why_none(report, sensor, scope)
    return figure(
        [guide("Calibrated", [0, 100], [0, 100], showlegend=False), *data],
        axis("Confidence, %", range=[0, 102]),
        axis("Right answers, %", range=[0, 104]),
        440,
        showlegend=True,
    )


def coverage(report: TaskReport, styles: Styles, sensor: str, scope: Scope) -> Drawn:
    data = []
    for row in _calibrated(report, sensor, scope):
        curve = confidence.coverage(row.by_confidence[scope])
        least, answered, error = (values[curve.answered >= LEAST_SHARE] for values in curve)
        trace = series(
            row.name,
            styles[row.name],
            rounded(100 * answered, 1),
            rounded(100 * error, 1),
            "lines" if len(least) > 1 else "markers",
            customdata=rounded(least),
            hovertemplate="From a confidence of %{customdata}: %{x}% answered, %{y}% of them wrong",
        )
        data.append(trace)
    if not data:
        return _why_none(report, sensor, scope)
    worst = max(max(trace["y"]) for trace in data)
    return figure(
        data,
        axis("Windows that are answered, %", range=[0, 102]),
        axis("Wrong among them, %", range=[-0.03 * max(worst, 1), 1.05 * max(worst, 1)]),
        440,
        showlegend=True,
    )
