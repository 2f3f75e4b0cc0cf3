"""From the stored predictions of one task's finals to its scored and ranked rows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from study.analysis.confidence import calibrations, pooled
from study.analysis.intervals import ALPHA, Estimate, Score, mean_of
from study.analysis.metrics import AUROC, BALANCED, decisions, measures
from study.analysis.outcomes import (
    Outcome,
    confusion_shares,
    errors_by_recording,
    estimates,
    grouped,
    guessing,
    outcome_of,
)
from study.analysis.ranking import ranked
from study.analysis.rows import CHANCE, Row, trained_rows
from study.analysis.scopes import OVERALL, Scope, Scopes
from study.analysis.tuning import prepared_groups
from study.analysis.units import units_of
from study.core.calibration import Calibration
from study.core.split import Suite
from study.store.folder import Study
from study.store.predictions import Predictions
from study.store.records import Final
from study.store.tasks import StoredTask


class ScoredTask:
    """One task's rows with all their scores. Making it reads the finals' predictions."""

    def __init__(self, study: Study, task: StoredTask) -> None:
        self.study, self.task = study, task
        self.metric = AUROC if task.multilabel else BALANCED
        """The metric that tunes and ranks."""
        trained = trained_rows(study, task)
        suites = (suite for row in trained for final in row.finals for suite in final.suites)
        self.scopes = Scopes(task, suites, self.metric, study.manifest.rank_by)
        self._units = units_of(task)
        self._folds = {cell.key: cell.fold for row in trained for cell in row.cells}
        self._shared = self._tested_by_all(trained)
        self._remarked = [i for i, one in enumerate(task.data.recordings) if one.remarks]
        by_sensor: dict[str, list[Row]] = defaultdict(list)
        for row, outcomes in self._rows_with_outcomes(trained):
            row.metric = self.metric
            if outcomes:
                self._score(row, outcomes)
                self._score_default(row)
            by_sensor[row.sensor].append(row)
        self.rows = [row for rows in by_sensor.values() for row in ranked(rows)]
        """References included: by sensor, and then in the order of the ranking."""
        self.sensors = list(by_sensor)
        self.columns = {
            scope.column: scope
            for scope in self.scopes.all
            if scope.column and any(row.has(scope) for row in self.rows)
        }
        """The scopes that have a score and a column in the leaderboard, by that column."""

    def remarks(self, rows: Sequence[Row], scopes: Sequence[Scope]) -> list[str]:
        """What is known to be wrong with the recordings that these rows were scored on."""
        windows = [row.errors[scope][1] for row in rows for scope in scopes if scope in row.errors]
        names: dict[str, list[str]] = defaultdict(list)
        for index in self._remarked:
            if any(counts[index] for counts in windows):
                recording = self.task.data.recordings[index]
                for remark in recording.remarks:
                    names[remark.rstrip(".")].append(recording.name)
        return [
            f"Recording {', '.join(dict.fromkeys(recordings))} ({remark})."
            for remark, recordings in names.items()
        ]

    def prepared_for(self, row: Row) -> list[Scope]:
        """The task's groups of suites that the row's augmentation imitates."""
        groups = self.scopes.groups
        return [
            groups[name] for name in prepared_groups(self.study.manifest, row) if name in groups
        ]

    def _tested_by_all(self, rows: Sequence[Row]) -> set[tuple[str, str]]:
        """The pairs of a fold and a suite's name that every ranked row has."""
        tested = [
            {
                (self._folds[final.cell], suite.name)
                for final in row.finals
                for suite in final.suites
            }
            for row in rows
            if row.finals and not row.reference
        ]
        return set.intersection(*tested) if tested else set()

    def _rows_with_outcomes(self, trained: Sequence[Row]) -> Iterator[tuple[Row, list[Outcome]]]:
        """Each trained row, the rows that adapt it, and chance once for each sensor."""
        with_chance = {row.sensor for row in trained if row.name == CHANCE}
        for row in trained:
            own, adapted = self._outcomes(row, self._calibrations(row))
            for name, outcomes in adapted.items():
                if len(outcomes) == len(own):
                    card = self.study.manifest.method(name)
                    twin = replace(
                        row,
                        name=row.name + card.suffix,
                        method=card,
                        adapted_from=row.name,
                        default=None,
                    )
                    yield twin, outcomes
            yield row, own
            if own and row.sensor not in with_chance:
                with_chance.add(row.sensor)
                first_seed = row.seeds[min(row.seeds)]
                yield Row(CHANCE, row.sensor, reference=True), self._constant_answers(first_seed)

    def _outcomes(
        self, row: Row, calibrated: Mapping[tuple[str, str], Calibration | None]
    ) -> tuple[list[Outcome], dict[str, list[Outcome]]]:
        """Those of the trained models, and by method those of the adapted ones."""
        own = []
        adapted: dict[str, list[Outcome]] = defaultdict(list)
        versions = {} if row.reference else row.cells[0].adapted
        for final, suite, seen in self._predictions(row.finals):
            calibration = calibrated.get((final.cell, final.split))
            own.append(self._outcome(final, suite, seen, seen.probabilities, calibration))
            for name, version in versions.items():
                if name in seen.adapted and final.adapted.get(name) == version:
                    answer = seen.adapted[name]
                    adapted[name].append(self._outcome(final, suite, seen, answer, calibration))
        return own, adapted

    def _calibrations(self, row: Row) -> dict[tuple[str, str], Calibration | None]:
        """By cell and split. A row's finals are scored alike, so they all have one or none has."""
        found = {
            (cell.key, split): calibration
            for cell, trial in row.best
            for split, calibration in calibrations(self.study, cell, trial).items()
        }
        return found if all(found.values()) else {}

    def _predictions(self, finals: Sequence[Final]) -> Iterator[tuple[Final, Suite, Predictions]]:
        for final in finals:
            predictions = self.study.predictions(final)
            for suite in final.suites:
                yield final, suite, predictions[suite.name]

    def _constant_answers(self, finals: Sequence[Final]) -> list[Outcome]:
        """The outcomes of answering every window of a suite with its labels' shares."""
        pieces: dict[Suite, list[tuple[Final, Predictions]]] = defaultdict(list)
        for final, suite, seen in self._predictions(finals):
            pieces[suite].append((final, seen))
        outcomes = []
        for suite, tests in pieces.items():
            actual = [decisions(seen.target, seen.probabilities)[0] for _, seen in tests]
            shares = np.concatenate(actual).mean(0)
            for final, seen in tests:
                answer = np.broadcast_to(shares, seen.probabilities.shape)
                outcomes.append(self._outcome(final, suite, seen, answer))
        return outcomes

    def _outcome(
        self,
        final: Final,
        suite: Suite,
        seen: Predictions,
        answer: np.ndarray,
        calibration: Calibration | None = None,
    ) -> Outcome:
        fold = self._folds[final.cell]
        return outcome_of(final, fold, suite, seen, answer, self._units, calibration)

    def _score_default(self, row: Row) -> None:
        if row.default is None:
            return
        if row.default.best == row.best:
            row.default = row
            return
        row.default.metric = self.metric
        # Only its ranking metric is shown, which no calibration changes.
        self._score(row.default, self._outcomes(row.default, {})[0])

    def _by_scope(self, outcomes: Sequence[Outcome]) -> dict[Scope, list[Outcome]]:
        """The outcomes of each scope that every seed has."""
        covered: dict[Scope, list[Outcome]] = defaultdict(list)
        for outcome in outcomes:
            # A group has the same suites in all rows, or a sensor would gain by lacking a hard one.
            is_shared = not self._shared or (outcome.fold, outcome.suite.name) in self._shared
            for scope in self.scopes.of(outcome.suite):
                if is_shared or scope.kind != "group":
                    covered[scope].append(outcome)
        repeats = {outcome.repeat for outcome in outcomes}
        return {
            scope: covered[scope]
            for scope in self.scopes.all
            if {outcome.repeat for outcome in covered[scope]} == repeats
        }

    def _score(self, row: Row, outcomes: Sequence[Outcome]) -> None:
        covered = self._by_scope(outcomes)
        found = {s: estimates(part, self.task.labels, self._units) for s, part in covered.items()}
        ranking = [scope for scope in self.scopes.ranking if scope in found]
        ranking = ranking or [self.scopes.headline]
        found = {OVERALL: _means([found[scope] for scope in ranking])} | found
        # Chance has no cells, and no interval.
        row.scores = {
            (scope, metric): estimate.score() if row.cells else Score(estimate.mean)
            for scope, by_metric in found.items()
            for metric, estimate in by_metric.items()
        }
        row.estimates = {scope: found[scope][self.metric] for scope in found if row.has(scope)}
        row.by_seed = {
            (scope, metric): estimate.values[:, 0]
            for scope, by_metric in found.items()
            for metric, estimate in by_metric.items()
        }
        parts = [covered[scope] for scope in ranking]
        if row.has():
            row.chance, row.at_chance = _against_chance(row.estimates[OVERALL], parts)
        shown = {scope: part for scope, part in covered.items() if scope.column}
        row.confusion_shares = {scope: confusion_shares([part]) for scope, part in shown.items()}
        row.confusion_shares[OVERALL] = confusion_shares(parts)
        if outcomes[0].by_confidence is not None:
            row.by_confidence = {scope: _by_confidence([part]) for scope, part in shown.items()}
            row.by_confidence[OVERALL] = _by_confidence(parts)
        shown[OVERALL] = [outcome for part in parts for outcome in part]
        recordings = len(self.task.data.recordings)
        row.confusion = {s: np.sum([o.confusion for o in part], 0) for s, part in shown.items()}
        row.errors = {s: errors_by_recording(part, recordings) for s, part in shown.items()}
        if self.task.multilabel:
            row.split_sd = _auroc_sd(covered[self.scopes.headline])


def _means(parts: Sequence[dict[str, Estimate]]) -> dict[str, Estimate]:
    """Each metric's mean over the parts that have it."""
    metrics = dict.fromkeys(metric for part in parts for metric in part)
    return {m: mean_of([part[m] for part in parts if m in part]) for m in metrics}


def _by_confidence(parts: Sequence[Sequence[Outcome]]) -> np.ndarray:
    return pooled([[o.by_confidence for o in p if o.by_confidence is not None] for p in parts])


def _against_chance(overall: Estimate, parts: list[list[Outcome]]) -> tuple[float, bool]:
    """What guessing scores overall, and whether this score cannot be told from it.

    Seeds cannot decide this, for they share the luck of their test windows.
    """
    level, spread = np.mean([guessing(part) for part in parts], 0)
    at_chance = overall.mean <= level + NormalDist().inv_cdf(1 - ALPHA / 2) * spread
    reaches_chance = overall.kinds is not None and overall.interval()[0] <= level
    if reaches_chance and not overall.is_above(level):
        at_chance = True
    return float(level), bool(at_chance)


def _auroc_sd(outcomes: list[Outcome]) -> float:
    """The standard deviation of the macro AUROC over folds and splits."""
    splits = grouped(outcomes, lambda outcome: (outcome.fold, outcome.split))
    if len(splits) < 2:
        return np.nan
    areas = [np.mean([measures(o.sums, ())[AUROC][0] for o in split]) for split in splits]
    return float(np.std(areas, ddof=1))
