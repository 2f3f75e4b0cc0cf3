"""The one way to start a study, for the command and for Python."""

import time
from pathlib import Path

from study.engine.forks import head_start
from study.pipeline import Outcome, execute
from study.plan.loading import Load
from study.plan.whole import Plan, make_plan
from study.settings.sections import Settings
from study.sources.registry import load_data
from study.sources.request import Request
from study.terminal.console import Terminal
from study.terminal.plan import introduce


def prepare(
    settings: Settings,
    out: Path | None,
    terminal: Terminal,
    load: Load = load_data,
    download: bool = True,
) -> Plan:
    """Plan the study, and say what it is. Nothing is written to its folder yet."""
    request = Request(say=terminal.say, download=download)
    plan = make_plan(settings, out.expanduser() if out else None, load, request)
    introduce(terminal, plan)
    return plan


def launch(
    settings: Settings,
    out: Path | None,
    cluster: str | None,
    terminal: Terminal,
    load: Load = load_data,
    began: float | None = None,
) -> Outcome:
    """Plan the study, run or resume it, and report. A time limit counts from `began`."""
    began = began or time.monotonic()
    with head_start(cluster):
        outcome = execute(prepare(settings, out, terminal, load), cluster, terminal, began)
    if not outcome.signal:
        from study.terminal.ranking import show_ranking

        show_ranking(terminal, outcome.results)
        terminal.say(f"Report: {outcome.report}")
    return outcome
