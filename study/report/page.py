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
from study.report import board, page_table, progress, words
from study.report.charts.catalogue import CHARTS, Chart
from study.report.charts.scores import COSTS
from study.report.charts.spec import Styles, axis, figure, styles_for
from study.report.page_runs import best_trials, entry_data, run_section
from study.report.privacy import is_own_data, on_all_text, without_paths
from study.report.results import Results

ASSETS = Path(__file__).with_name("assets")
REPLAY = "python -m study.replay ."
"""The command that repeats a trial, when it is given in the study's folder."""


def page(studies: Sequence[Results], leaderboard: pd.DataFrame, quick: bool, signals: bool) -> str:
    """`quick` leaves out the slow figures. `signals` puts in the user's own signals."""
    names = board.names(studies)
    styles = styles_for(sorted(names))
    data = {
        "built": time.time(),
        "replay": REPLAY,
        "architectures": [{"name": name, "colour": styles[name].colour} for name in names],
        "follows": {name: chart.follows for name, chart in CHARTS.items()},
        "layout": figure([], axis(), axis())["layout"],
        "studies": [_study_data(results, styles, quick, signals) for results in studies],
        "csv": page_table.download(studies, leaderboard),
    }
    data_text = json.dumps(on_all_text(data, without_paths), separators=(",", ":"), allow_nan=False)
    return _template().render(
        studies=studies,
        names=names,
        styles=styles,
        withholds_signals=lambda results: _withholds_signals(results, signals),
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
    environment.filters["setting"] = _setting
    environment.filters["table_columns"] = page_table.columns
    environment.globals.update(
        charts=CHARTS,
        costs=COSTS,
        replay=REPLAY,
        board=board,
        page_table=page_table,
        words=words,
        audit_summary=audit_summary,
        best_trials=best_trials,
        run_section=run_section,
        asset=lambda name: Markup((ASSETS / name).read_text(encoding="utf-8")),
        plotly=Markup(get_plotlyjs()),
    )
    return environment.get_template("page.html")


def _printed(value: Any) -> Any:
    """Every value that the template prints passes through here, so none can bring a path along."""
    return value if isinstance(value, Markup) else without_paths(str(value))


def _setting(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _withholds_signals(results: Results, asked_for: bool) -> bool:
    return is_own_data(results.manifest) and not (asked_for or results.settings.show_signals)


def _study_data(results: Results, styles: Styles, quick: bool, signals: bool) -> dict[str, Any]:
    figures: dict[str, list[dict[str, Any]]] = {}
    for name, chart in CHARTS.items():
        if chart.shows_signal and _withholds_signals(results, signals):
            figures[name] = []
        elif chart.slow and quick:
            reason = "Left out of this quick build. Running python -m study.report adds it."
            figures[name] = [{"when": {}, "reason": reason}]
        else:
            figures[name] = _figures(chart, results, styles)
    return {
        "title": results.title,
        "state": results.manifest.state,
        "lastResult": progress.last_result(results.study),
        "longestSilence": progress.longest_silence(results.study),
        "sensors": results.sensors,
        "scores": [(score, results.label(score)) for score in results.scores],
        "metric": results.metric_name,
        "tags": list(dict.fromkeys(tag for tag, _ in words.warnings(results))),
        "figures": figures,
        "entries": [entry_data(results, entry) for entry in results.entries if not entry.reference],
    }


def _figures(chart: Chart, results: Results, styles: Styles) -> list[dict[str, Any]]:
    """For each choice that the chart follows, its figure or the reason why there is none."""
    figures: list[dict[str, Any]] = []
    for choice in chart.choices(results):
        drawn = chart.spec_or_reason(results, styles, choice)
        if isinstance(drawn, str):
            figures.append({"when": choice, "reason": drawn})
        elif drawn:
            remarks = chart.remarks(results, choice)
            figures.append({"when": choice, "spec": drawn, "remarks": remarks})
    return figures
