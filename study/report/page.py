"""The page: what its template and its scripts are given."""

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from study.analysis.audit import audit_summary
from study.analysis.sharing import sharing_sentence
from study.core.figures import percent
from study.report import (
    board,
    citations,
    contrasts,
    formatting,
    gains,
    methods,
    page_table,
    progress,
    standings_words,
    warnings,
)
from study.report import standings as standings_table
from study.report.charts.catalogue import CHARTS, Chart
from study.report.charts.scores import COSTS
from study.report.charts.spec import Styles, axis, figure, row_styles
from study.report.charts.standings import critical_difference
from study.report.page_runs import row_data, run_section, share_shown
from study.report.privacy import on_all_text, without_paths
from study.report.reports import TaskReport
from study.report.spaces import setting_lines
from study.report.spread import spread_table
from study.report.verdict import verdict
from study.store.folder import Study

ASSETS = Path(__file__).with_name("assets")
REPLAY = "python -m study.replay ."
"""The command that repeats a trial, when it is given in the study's folder."""


def page(
    reports: Sequence[TaskReport], leaderboard: pd.DataFrame, quick: bool, signals: bool
) -> str:
    """`quick` leaves out the slow figures. `signals` puts in the user's own signals.

    The page shows one task at a time. Its scripts and its address call that choice `study`.
    """
    names = board.names(reports)
    styles = row_styles(reports)
    standings = standings_table.StandingsReport(reports)
    diagrams = (critical_difference(league, styles) for league in standings.leagues)
    share = share_shown(reports)
    times = {study: _times(study) for study in {report.study for report in reports}}
    data = {
        "diagrams": [spec for spec in diagrams if spec and standings.are_shown],
        "built": time.time(),
        "replay": REPLAY,
        "architectures": [{"name": name, "colour": styles[name].colour} for name in names],
        "follows": {name: chart.follows for name, chart in CHARTS.items()},
        "layout": figure([], axis(), axis())["layout"],
        "studies": [
            _task_data(report, styles, quick, signals, share) | times[report.study]
            for report in reports
        ],
        "csv": page_table.download(reports, leaderboard),
    }
    data_text = json.dumps(on_all_text(data, without_paths), separators=(",", ":"), allow_nan=False)
    return _template().render(
        reports=reports,
        is_one_study=len({id(report.study) for report in reports}) == 1,
        names=names,
        standings=standings,
        styles=styles,
        withholds_signals=lambda report: _withholds_signals(report, signals),
        # Inside a script element, only `<` can end the data early.
        data=Markup(data_text.replace("<", "\\u003c")),
    )


def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printed,
    )
    environment.filters["table_columns"] = page_table.columns
    environment.filters["warning_tags"] = warnings.tags
    environment.globals.update(
        charts=CHARTS,
        costs=COSTS,
        replay=REPLAY,
        board=board,
        citations=citations,
        standings_table=standings_table,
        standings_words=standings_words,
        gains=gains,
        contrasts=contrasts,
        spread_table=spread_table,
        page_table=page_table,
        counted=formatting.counted,
        percent=percent,
        methods=methods,
        warnings=warnings,
        verdict=verdict,
        sharing_sentence=sharing_sentence,
        audit_summary=audit_summary,
        setting_lines=setting_lines,
        run_section=run_section,
        asset=lambda name: Markup((ASSETS / name).read_text(encoding="utf-8")),
        plotly=Markup(get_plotlyjs()),
    )
    return environment.get_template("page.html")


def _printed(value: Any) -> Any:
    """Every value that the template prints passes through here, so none can bring a path along."""
    return value if isinstance(value, Markup) else without_paths(str(value))


def _withholds_signals(report: TaskReport, asked_for: bool) -> bool:
    return report.task.data.private and not (asked_for or report.manifest.show_signals)


def _times(study: Study) -> dict[str, Any]:
    return {
        "lastResult": progress.last_result(study),
        "longestSilence": progress.longest_silence(study),
    }


def _task_data(
    report: TaskReport, styles: Styles, quick: bool, signals: bool, share: float
) -> dict[str, Any]:
    figures: dict[str, list[dict[str, Any]]] = {}
    for name, chart in CHARTS.items():
        if chart.shows_signal and _withholds_signals(report, signals):
            figures[name] = []
        elif chart.slow and quick:
            reason = "Left out of this quick build. Running python -m study.report adds it."
            figures[name] = [{"when": {}, "reason": reason}]
        else:
            figures[name] = _figures(chart, report, styles)
    return {
        "title": report.title,
        "state": report.manifest.state,
        "sensors": report.sensors,
        "scores": [(column, scope.title) for column, scope in report.columns.items()],
        "metric": report.metric_name,
        "tags": warnings.tags(report),
        "figures": figures,
        "rows": [row_data(row, share) for row in report.rows if not row.reference],
    }


def _figures(chart: Chart, report: TaskReport, styles: Styles) -> list[dict[str, Any]]:
    """For each choice that the chart follows, its figure or the reason why there is none."""
    figures: list[dict[str, Any]] = []
    for choice in chart.choices(report):
        drawn = chart.spec_or_reason(report, styles, choice)
        if isinstance(drawn, str):
            figures.append({"when": choice, "reason": drawn})
        elif drawn:
            remarks = chart.remarks(report, choice)
            figures.append({"when": choice, "spec": drawn, "remarks": remarks})
    return figures
