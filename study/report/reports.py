"""A study with its analysis done once, for the tables, the page, the paper and the terminal."""

from functools import cached_property
from typing import NamedTuple

import pandas as pd

from study.analysis.columns import AMOUNTS
from study.analysis.comparisons import TIED, Pair, compared, comparisons_table
from study.analysis.intervals import Score
from study.analysis.leaderboard import leaderboard_table, measures_by_column
from study.analysis.rows import Row
from study.analysis.scopes import OVERALL, Scope
from study.analysis.scores import scores_table
from study.analysis.scoring import ScoredTask
from study.analysis.standings import Standings
from study.analysis.trials import slot_of
from study.core.errors import UserError, suggestion
from study.store.deployments import Candidate, answering, candidates, read_deployments
from study.store.files import digest
from study.store.folder import Study
from study.store.identity import task_identity
from study.store.manifest import Cell, PublishedFigure
from study.store.records import Deployment, Run
from study.store.tasks import StoredTask


class Relations(NamedTuple):
    """The rows that are worse than one row, cannot be separated from it, or are better."""

    worse: list[str]
    tied: list[str]
    better: list[str]


class Replication(NamedTuple):
    """A published figure, with this study's own if it has one."""

    figure: PublishedFigure
    sensor: str
    measured: Score | None

    @property
    def is_fraction(self) -> bool:
        return self.figure.column not in AMOUNTS


class TaskReport(ScoredTask):
    """One task's ranking, with what the report looks up in it."""

    def __init__(self, study: Study, task: StoredTask) -> None:
        super().__init__(study, task)
        self.manifest = study.manifest
        self.title = task.name if len(self.manifest.tasks) > 1 else self.manifest.name
        self.focus: str | None = None
        """The row that is tested against each of its baselines."""
        self.by_shots: dict[int, TaskReport] = {}
        """This task and those that differ from it only in their shots, if there are any."""
        self.metric_name = "macro AUROC" if task.multilabel else "balanced accuracy"
        self.cells = [cell for cell in self.manifest.cells if cell.task == task.name]
        self._rows = {(row.name, row.sensor): row for row in self.rows}

    def find(self, name: str, sensor: str) -> Row | None:
        return self._rows.get((name, sensor))

    def row(self, name: str, sensor: str) -> Row:
        return self._rows[name, sensor]

    def on(self, sensor: str) -> list[Row]:
        """A sensor's rows in the order of the ranking, without the references."""
        return [row for row in self.rows if row.sensor == sensor and not row.reference]

    def trained_on(self, sensor: str) -> list[Row]:
        """The same without the adapted rows, which have no trials or weights of their own."""
        return [row for row in self.on(sensor) if not row.adapted_from]

    def scored_on(self, sensor: str, scope: Scope = OVERALL) -> list[Row]:
        return [row for row in self.on(sensor) if row.has(scope)]

    def names(self, reference: bool = False) -> list[str]:
        return list(dict.fromkeys(row.name for row in self.rows if row.reference == reference))

    def caveats(self) -> list[str]:
        return list(dict.fromkeys(row.caveat for row in self.rows if row.caveat))

    def devices(self) -> list[str]:
        return sorted({device for row in self.rows for device in row.devices})

    def groups(self) -> list[Scope]:
        """The groups of suites that have a score."""
        return [scope for scope in self.columns.values() if scope.kind == "group"]

    @property
    def repeats_a_series(self) -> bool:
        """Whether a task with fewer shots has the same few-shot table and curve."""
        return bool(self.by_shots) and self.by_shots[min(self.by_shots)] is not self

    @cached_property
    def trials(self) -> list[Run]:
        """Every trial of this task, superseded ones included."""
        slots = {cell.slot for cell in self.cells}
        return [trial for trial in self.study.trials if slot_of(trial) in slots]

    @cached_property
    def finals(self) -> list[Run]:
        slots = {cell.slot for cell in self.cells}
        return [final for final in self.study.finals if slot_of(final) in slots]

    @cached_property
    def deployed(self) -> Candidate | None:
        """The model that `predict` uses for this task, unless the user names another."""
        return answering(candidates(self.study, self.cells))

    @cached_property
    def failed_deployments(self) -> list[tuple[Cell, Deployment]]:
        latest = {one.cell: one for one in read_deployments(self.study).values()}
        return [
            (cell, latest[cell.key])
            for cell in self.cells
            if cell.key in latest and not latest[cell.key].has_weights
        ]

    def part_title(self, part: str) -> str:
        """A part of a split in words. The suite of a condition goes by the data's own word."""
        return self._condition_titles.get(part, part)

    @cached_property
    def _condition_titles(self) -> dict[str, str]:
        suites = (suite for row in self.rows for final in row.finals for suite in final.suites)
        return {suite.name: suite.title for suite in suites if suite.condition is not None}

    @cached_property
    def pairs(self) -> dict[tuple[str, Scope], list[Pair]]:
        """The comparisons by sensor and scope."""
        return compared(self, self.focus)

    def pair(self, row: Row, other: Row) -> Pair | None:
        """The test of two rows' overall scores, if both have one."""
        pairs = self.pairs.get((row.sensor, OVERALL), [])
        return next((p for p in pairs if {p["first"], p["second"]} == {row.name, other.name}), None)

    def against_others(self, row: Row, others: list[Row] | None = None) -> Relations:
        """How a row fares overall against others: by default, the contenders on its sensor."""
        if others is None:
            others = [other for other in self.on(row.sensor) if other.contends]
        relations = Relations([], [], [])
        for other in others:
            pair = self.pair(row, other)
            if pair is None:
                continue
            lead = pair["difference"] if pair["first"] == row.name else -pair["difference"]
            if pair["verdict"] == TIED:
                relations.tied.append(other.name)
            elif lead > 0:
                relations.worse.append(other.name)
            else:
                relations.better.append(other.name)
        return relations

    def published(self) -> list[Replication]:
        """Of several tasks, only those that have a figure's sensor show it."""
        found = []
        for figure in self.manifest.published:
            if figure.data not in (None, self.task.data.source):
                continue
            sensor = figure.sensor or next(iter(self.sensors), "")
            if sensor in self.sensors or len(self.manifest.tasks) == 1:
                row = self.find(figure.architecture, sensor)
                measured = measures_by_column(self, row).get(figure.column) if row else None
                found.append(Replication(figure, sensor, measured))
        return found


class StudyReport:
    """All tasks of a study. Each is ranked apart, and the tables list one after the other."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.title = study.manifest.name
        self.tasks = [TaskReport(study, task) for task in study.manifest.tasks]
        _link_by_shots(self.tasks)
        if study.manifest.focus:
            self.focus_on(study.manifest.focus)

    def names(self) -> list[str]:
        return list(dict.fromkeys(name for task in self.tasks for name in task.names()))

    def entitle(self, title: str) -> None:
        """Name the study among others. If it has several tasks, each is named after both."""
        self.title = title
        for report in self.tasks:
            report.title = f"{title}: {report.task.name}" if len(self.tasks) > 1 else title

    def focus_on(self, name: str) -> None:
        """Choose the focus, before any comparison is asked for."""
        spellings = {known.lower(): known for known in self.names()}
        for task in self.tasks:
            task.focus = name if name in self.names() else spellings.get(name.lower(), name)

    def task(self, name: str | None = None) -> TaskReport:
        """The task of that name, or the first one."""
        names = [report.task.name for report in self.tasks]
        return self.tasks[names.index(one_of(name, names, "task"))]

    def leaderboard(self) -> pd.DataFrame:
        return leaderboard_table(self.tasks)

    def references(self) -> pd.DataFrame:
        return leaderboard_table(self.tasks, reference=True)

    def scores(self) -> pd.DataFrame:
        return scores_table(self.tasks)

    def standings(self) -> pd.DataFrame:
        """A line for each architecture and method, over all tasks."""
        return Standings(self.tasks).table()

    def comparisons(self) -> pd.DataFrame:
        families = (pairs for task in self.tasks for pairs in task.pairs.values())
        return comparisons_table(pair for pairs in families for pair in pairs)


def _link_by_shots(reports: list[TaskReport]) -> None:
    series: dict[str, dict[int, TaskReport]] = {}
    for report in reports:
        shots = report.task.settings.get("shots")
        if isinstance(shots, int):
            rest = digest(task_identity(report.task) | {"shots": None}, 32)
            series.setdefault(rest, {})[shots] = report
    for tasks in series.values():
        if len(tasks) > 1:
            for report in tasks.values():
                report.by_shots = dict(sorted(tasks.items()))


def one_of(word: str | None, known: list[str], kind: str) -> str:
    """The user's choice among the known names, or else the first of them."""
    if word is not None and word not in known:
        raise UserError(f"This study has no {kind} '{word}'. {suggestion(word, known)}")
    return known[0] if word is None else word
