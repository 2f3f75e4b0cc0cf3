"""The last job of each row: the model that `predict` and `export` use. No test has a say in it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

from study.core.split import Split
from study.core.windows import Windows
from study.search.cell import CellWork, Job
from study.splitting.audit import spans_of
from study.splitting.everything import all_allowed
from study.store.calibrating import fitted
from study.store.deployments import (
    LOG,
    RowKey,
    add_deployment,
    path_of,
    read_deployments,
    read_statistics,
    row_key,
    trained_spans,
    write_spans,
)
from study.store.files import DamagedFile, check_tensors, derive_seed, drop_torn_line
from study.store.folder import Study
from study.store.held_out import HeldOut, read_held_out, write_held_out
from study.store.records import Deployment, Final, Trial
from study.training.guard.grouping import grouping_of
from study.training.scores import scores
from study.training.spec import Deploying, Progress, Spec

SPLIT = "all that is not kept for tests"

SLIGHT_GAIN = 0.01
"""Configurations whose mean gains over the folds are this close count as equally good."""


@dataclass(frozen=True)
class _Plan:
    """What one row's deployed model is made from."""

    cells: list[CellWork]
    used: list[CellWork]
    """The cells whose data and searches it may use."""
    best: list[Trial]
    """The best trial of each of `cells`."""
    chosen: list[Trial]
    """The complete trials that have its settings."""

    @cached_property
    def train(self) -> Windows:
        return all_allowed([work.plan.fold for work in self.used], self.used[0].plan.settings)

    @property
    def is_a_final(self) -> bool:
        """Whether the row's first final is this model already."""
        return self.train is self.used[0].plan.fold.finals[0].train

    @cached_property
    def needs_no_final(self) -> bool:
        """Whether the searches gave all that it needs, so that it can run beside the finals."""
        work = self.used[0]
        has_outputs = bool(work.plan.settings.finals and _held_out(work.study, self.chosen[0]))
        return has_outputs and not self.is_a_final


class Deployments:
    """Each row's job, from when it can start, unless its result is stored."""

    def __init__(self, cells: Sequence[CellWork], study: Study) -> None:
        self._study = study
        drop_torn_line(study.path / LOG)
        self._stored = read_deployments(study)
        self._searching: dict[RowKey, list[CellWork]] = defaultdict(list)
        for work in cells:
            self._searching[row_key(work.cell)].append(work)
        self._waiting: dict[RowKey, _Plan] = {}
        self.ready: list[_Plan] = []
        for row in list(self._searching.values()):
            self.review(row[0])

    def review(self, work: CellWork) -> None:
        """Call this whenever a job of the cell has ended."""
        key = row_key(work.cell)
        has_ended = key in self._searching and not any(w.searching for w in self._searching[key])
        if has_ended and (planned := self._planned(self._searching.pop(key))):
            self._waiting[key] = planned
        plan = self._waiting.get(key)
        if plan is None:
            return
        if all(one.finished for one in plan.cells):
            is_wanted = any(map(self._first_final, plan.cells))
        elif plan.needs_no_final:
            is_wanted = True
        else:
            return
        del self._waiting[key]
        if is_wanted and not self._is_done(plan, self._stored.get(key)):
            self.ready.append(plan)
            # The costliest is taken first, so that it does not end alone.
            self.ready.sort(key=lambda plan: plan.chosen[0].seconds)

    def _planned(self, cells: list[CellWork]) -> _Plan | None:
        study = self._study
        best = {work: trial for work in cells if (trial := study.best(work.cell))}
        if not best:
            return None
        used, first = cells, next(iter(best))
        if first.plan.settings.shots or first.plan.method.target_data:
            # Each fold has labelled windows or a target of its own, and a model may use only one.
            used = [first]
        chosen = chosen_trials([study.trials_of(work.cell) for work in used])
        return _Plan(cells, used, list(best.values()), chosen)

    def _first_final(self, work: CellWork) -> Final | None:
        return next((f for f in self._study.finals_of(work.cell) if f.has_weights), None)

    def _is_done(self, plan: _Plan, stored: Deployment | None) -> bool:
        """A divergence is a result. A job that raised, or whose files are damaged, runs again."""
        if stored is None or stored.error is not None:
            return False
        if (stored.best_trials, stored.chosen_trials) != (_ids(plan.best), _ids(plan.chosen)):
            return False
        try:
            if stored.has_weights:
                check_tensors(path_of(self._study, stored, ".safetensors"))
                read_statistics(self._study, stored)
                trained_spans(self._study, plan.cells[0].cell, stored)
        except DamagedFile:
            return False
        return stored.validation is None or not self._without_outputs(plan)

    def _without_outputs(self, plan: _Plan) -> list[Trial]:
        trials = {trial.trial: trial for trial in (*plan.best, *plan.chosen)}
        return [trial for trial in trials.values() if not _held_out(self._study, trial)]

    def next_job(self) -> Job:
        plan = self.ready.pop()
        by_key = {work.cell.key: work for work in plan.cells}
        trial, study = plan.chosen[0], self._study
        work = by_key[trial.cell]
        settings, first = work.plan.settings, work.plan.fold.finals[0]
        train, final = plan.train, self._first_final(work) if plan.is_a_final else None
        record = Deployment(
            cell=trial.cell,
            trial=trial.trial,
            split=SPLIT,
            repeat=0,
            status="failed",
            settings=trial.settings,
            seed=final.seed if final else derive_seed(settings.seed, "deployed"),
            device_kind=study.manifest.device_kind or "cpu",
            reused=final is not None,
            best_trials=_ids(plan.best),
            chosen_trials=_ids(plan.chosen),
        )
        write_spans(study, record, spans_of(train, settings.window))
        deploying = Deploying(
            grouping=grouping_of(study.manifest.task(work.cell.task), work.cell.sensor),
            weights=study.weights(final) if final else None,
            trials={one.trial: _spec(by_key[one.cell], one) for one in self._without_outputs(plan)},
        )
        split = Split(train, unlabelled=first.unlabelled if work.plan.method.target_data else None)
        job = Job(work, record, replace(_spec(work, record), splits=(split,), deploying=deploying))
        work.pending.add(job)
        return job


def chosen_trials(searches: Sequence[Sequence[Trial]]) -> list[Trial]:
    """The complete trials of the configuration that gained most, summed over the folds' searches.

    Folds differ in difficulty, so a gain counts from the fold's first complete trial, which is
    the default configuration unless that failed. A configuration gains nothing in a fold that did
    not try it, and where it was pruned or failed it counts as the fold's worst. Of equally
    good ones, that of the most folds wins, since its calibration rests on more held-out data.
    """
    gains: dict[tuple, float] = defaultdict(float)
    complete: dict[tuple, list[Trial]] = defaultdict(list)
    for trials in searches:
        in_order = sorted(trials, key=lambda trial: trial.number)
        objectives = {t.number: t.objective or 0 for t in in_order if t.status == "complete"}
        if not objectives:
            continue
        baseline, worst = next(iter(objectives.values())), min(objectives.values())
        tried: dict[tuple, list[Trial]] = defaultdict(list)
        for trial in in_order:
            tried[tuple(sorted(trial.settings.items()))].append(trial)
        for values, same in tried.items():
            trial = max(same, key=lambda one: objectives.get(one.number, worst - 1))
            gains[values] += objectives.get(trial.number, worst) - baseline
            if trial.status == "complete":
                complete[values].append(trial)
    enough = max(gains[values] for values in complete) - SLIGHT_GAIN * len(searches)
    good = [values for values in complete if gains[values] >= enough]
    best = max(good, key=lambda one: (len(complete[one]), gains[one], -complete[one][0].number))
    return complete[best]


def store_deployment(study: Study, record: Deployment, progress: Progress) -> None:
    """Fit what needs held-out outputs, and store the model with it."""
    if record.status == "complete":
        wanted = {*record.best_trials, *record.chosen_trials}
        cell = next(cell for cell in study.manifest.cells if cell.key == record.cell)
        row = (one for one in study.manifest.cells if row_key(one) == row_key(cell))
        trials = {t.trial: t for one in row for t in study.trials_of(one) if t.trial in wanted}
        for number, parts in progress.held_out_by_trial.items():
            write_held_out(study, trials[number], parts)
        outputs = {number: _held_out(study, trial) for number, trial in trials.items()}
        chosen = [part for number in record.chosen_trials for part in outputs[number]]
        found = {
            "calibration": fitted(chosen, study.manifest.task(cell.task).data.recordings),
            "validation": _validation([outputs[number] for number in record.best_trials]),
        }
        record = record.model_copy(update=found)
    add_deployment(study, record, progress.weights, progress.statistics)


def _validation(folds: Sequence[Sequence[HeldOut]]) -> float | None:
    if not all(folds):
        return None
    return fmean(fmean(scores(p.outputs, p.target).objective for p in parts) for parts in folds)


def _held_out(study: Study, trial: Trial) -> list[HeldOut]:
    """Damaged outputs count as missing, and so are worked out again."""
    try:
        return read_held_out(study, trial)
    except DamagedFile:
        return []


def _ids(trials: Iterable[Trial]) -> tuple[int, ...]:
    return tuple(trial.trial for trial in trials)


def _spec(work: CellWork, record: Trial | Final) -> Spec:
    """The record's settings and seed on the cell's search splits."""
    plan = work.plan
    return Spec(
        architecture=plan.contestant.architecture,
        task=plan.task,
        settings=plan.settings,
        values=plan.cell.model_values(record.settings),
        seed=record.seed,
        splits=plan.fold.search,
        data=plan.cell.task,
        method=plan.method,
        method_values=plan.cell.method_values(record.settings),
    )
