"""The rankings that end a study, each with its verdict and warnings, and then the standings."""

from study.analysis.rows import Row
from study.analysis.scopes import OVERALL, Scope
from study.analysis.standings import League
from study.analysis.tuning import gain, tested_default
from study.core.figures import percent
from study.report import deployed, gains, standings_words
from study.report.board import AT_CHANCE, summaries
from study.report.contrasts import contrasts, few_shot
from study.report.formatting import capitalised
from study.report.markup import Table
from study.report.reports import StudyReport, TaskReport
from study.report.standings import MEASURES, StandingsReport, marks, measures, rank_text
from study.report.verdict import verdict
from study.report.warnings import warnings
from study.store.deployed_words import stricter_task
from study.terminal.console import Terminal, figure, plain_table

_TO_ASCII = str.maketrans(
    {"\N{EN DASH}": "-", "\N{NO-BREAK SPACE}": " ", "\N{RIGHTWARDS ARROW}": "to"}
)


def show_ranking(terminal: Terminal, study: StudyReport) -> None:
    for report in study.tasks:
        title = "Ranking"
        if len(study.tasks) > 1:
            terminal.say("")
            title = f"Ranking of {report.task.name}"
        _show_table(terminal, report, title)
        for sensor in report.sensors:
            sentences = " ".join(verdict(report, sensor))
            terminal.say(f"{sensor}: {sentences.translate(_TO_ASCII)}")
        for sensor in report.sensors:
            for table in contrasts(report, sensor):
                _show_contrast(terminal, table, sensor)
        for note in gains.notes(report):
            terminal.say(note)
        for tag, sentence in warnings(report):
            terminal.say(f"{tag}: {sentence}")
    for report in study.tasks:
        for sensor in report.sensors:
            if not report.repeats_a_series and (by_shots := few_shot(report, sensor)):
                _show_contrast(terminal, by_shots, sensor)
    standings = StandingsReport(study.tasks)
    if standings.are_shown:
        for league in standings.leagues:
            if len(league.standings) > 1:
                _show_league(terminal, standings, league)
        # The warnings stand above, under each task.
        for note in standings_words.limits(standings):
            terminal.say(note)
    _show_deployed(terminal, study)


def _show_deployed(terminal: Terminal, study: StudyReport) -> None:
    """What answers by default, and beside it the model that was validated on unseen bearings."""
    for report in study.tasks:
        for cell, record in report.failed_deployments:
            cause = record.error.strip().splitlines()[-1] if record.error else "It diverged."
            terminal.say(f"The deployed model of {cell.slot} failed. {cause}")
    first = next((report for report in study.tasks if report.deployed), None)
    if first is None:
        return
    terminal.say(f"\n{' '.join(deployed.sentences(first))}")
    stricter = stricter_task(first.manifest, first.task)
    if stricter and (sentences := deployed.sentences(study.task(stricter.name))):
        terminal.say(f"With --task {stricter.name}: {' '.join(sentences)}")
    elif len(study.tasks) > 1:
        terminal.say(f"That is the model of task {first.task.name}. --task chooses another's.")


def _show_contrast(terminal: Terminal, table: Table, sensor: str) -> None:
    """Only the values are shown, since their small print would not fit a terminal's width."""
    headings = [heading.translate(_TO_ASCII) for heading in table.headings]
    shown = plain_table(*headings)
    for block in table.blocks:
        for line in block:
            shown.add_row(*(value.translate(_TO_ASCII) for value, _ in line))
    terminal.say(f"\n{table.title} ({sensor}), in percent")
    terminal.show(shown)


def _show_league(terminal: Terminal, standings: StandingsReport, league: League) -> None:
    title = f"Standings over {standings_words.extent(standings)}"
    if league.target_data:
        title = standings_words.APART
    table = plain_table("#", "Architecture", *MEASURES, *standings.tests, words=2, title=title)
    for standing in league.standings:
        name = standing.name
        if notes := marks(league, standing):
            name += f" ({'; '.join(notes)})"
        outcomes = [word for word, _ in standings.outcomes(league, standing)]
        values = [value.translate(_TO_ASCII) for value in (*measures(standing), *outcomes)]
        table.add_row(rank_text(league, standing), name, *values)
    terminal.say("")
    terminal.show(table)
    if standings_words.has_verdict(league):
        terminal.say(" ".join(standings_words.verdict(league)))


def _show_table(terminal: Terminal, report: TaskReport, title: str) -> None:
    """Before any final has ended, the validation score stands in for the test scores."""
    rows = [row for row in report.rows if not row.reference]
    scopes = []
    if any(row.has() for row in rows):
        scopes = sorted(summaries(report), key=lambda scope: scope == OVERALL)
        scopes = [*_rig_suites(report), *scopes]
    headings = [_heading(report, scope) for scope in scopes] or ["Validation"]
    with_default = any(gains.compared_rows(report, sensor) for sensor in report.sensors)
    if with_default:
        headings += ["Untuned", "Gain"]
    task = report.task
    table = plain_table(
        *("Architecture", "Sensor", "Size", *headings, "Train s", "Parameters"),
        words=3,
        title=f"{title}, in percent ({task.data.source} data, protocol {task.protocol.label})",
    )
    for row in rows:
        scores = [row.score(scope).value if row.has(scope) else None for scope in scopes]
        table.add_row(
            f"{row.name} ({AT_CHANCE})" if row.at_chance else row.name,
            row.sensor,
            row.size or "-",
            *("-" if score is None else percent(score) for score in scores or [row.validation]),
            *(_untuned(row) if with_default else ()),
            _cost(row, "train_seconds", ".1f"),
            _cost(row, "parameters", ",.0f"),
        )
    terminal.show(table)


def _rig_suites(report: TaskReport) -> list[Scope]:
    """The suites of a task that tests several rigs, one by one."""
    suites = (suite for row in report.rows for final in row.finals for suite in final.suites)
    scopes = dict.fromkeys(report.scopes.of(suite)[0] for suite in suites if suite.rig)
    return list(scopes) if len(scopes) > 1 else []


def _untuned(row: Row) -> tuple[str, str]:
    default, paired = tested_default(row), gain(row)
    if default is None or paired is None:
        return "-", "-"
    points, bounds = gains.signed(paired)
    return percent(default.score().value), f"{points} ({bounds})" if bounds else points


def _heading(report: TaskReport, scope: Scope) -> str:
    return capitalised(report.metric_name) if scope == report.scopes.headline else scope.title


def _cost(row: Row, name: str, pattern: str) -> str:
    return figure(row.costs[name].value if name in row.costs else None, pattern)
