"""From the finals' stored predictions to ranked entries."""

from collections import defaultdict
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from study.analysis.entries import ADAPTED, CHANCE, Entry, unscored_entries
from study.analysis.intervals import ALPHA, mean_of
from study.analysis.metrics import BALANCED, decisions, measures, tally
from study.analysis.outcomes import Outcome, confusion_shares, estimates, grouped, guessing
from study.core.split import Suite
from study.store.folder import Study
from study.store.predictions import Predictions
from study.store.records import Final

Tested = set[tuple[str, str]]
"""Pairs of a fold and a suite's name."""


def read_predictions(study: Study, final: Final) -> dict[str, Predictions]:
    return study.predictions(final)


def metric_column(study: Study) -> str:
    """The metric that tunes and ranks. Its column holds the score on the protocol's own test."""
    return "auroc" if study.manifest.settings.metric == "auroc" else BALANCED


def ranking_columns(study: Study) -> list[str]:
    """The columns whose mean is `overall`, as far as the study has them."""
    settings = study.manifest.settings
    columns = {"load": "unseen_load", "noise": "noise"}
    if settings.protocol != "load":
        columns["held-out"] = metric_column(study)
    return [columns[kind] for kind in settings.rank_by if kind in columns]


def scored_entries(study: Study) -> list[Entry]:
    """Every row, references included: by sensor, and then in the order of the ranking."""
    scorer = _Scorer(study)
    read = [pair for entry in unscored_entries(study) for pair in scorer.read(entry)]
    # Rows are averaged over the same suites, or a sensor that lacks a hard load would gain by it.
    tested = [
        {(outcome.fold, outcome.suite.name) for outcome in outcomes}
        for entry, outcomes in read
        if outcomes and not entry.reference
    ]
    shared = set.intersection(*tested) if tested else set()
    by_sensor: dict[str, list[Entry]] = defaultdict(list)
    for entry, outcomes in read:
        if outcomes:
            scorer.score(entry, outcomes, shared)
        by_sensor[entry.sensor].append(entry)
    return [entry for entries in by_sensor.values() for entry in _ranked(entries)]


class _Standing(NamedTuple):
    """Sorts the better row first."""

    reference: bool
    unscored: bool
    target_data: bool
    failed: bool
    negated_score: float


def _standing(entry: Entry) -> _Standing:
    overall = entry.scores["overall"].mean if entry.scores else np.nan
    unscored = bool(np.isnan(overall))
    score = 0 if unscored else round(overall, 12)
    return _Standing(entry.reference, unscored, entry.target_data, entry.failures > 0, -score)


def _ranked(entries: list[Entry]) -> list[Entry]:
    """Equal rows share a rank, and the quicker to train stands first."""
    standings = sorted(map(_standing, entries))
    for entry in entries:
        standing = _standing(entry)
        if not (standing.reference or standing.unscored or standing.target_data):
            entry.rank = 1 + standings.index(standing)
    return sorted(entries, key=lambda e: (_standing(e), sum(f.train_seconds for f in e.finals)))


class _Scorer:
    def __init__(self, study: Study) -> None:
        self.study, self.settings = study, study.manifest.settings
        self.metric = metric_column(study)
        recordings = study.manifest.data.recordings
        names = [recording.bearing or recording.name for recording in recordings]
        _, first, self.bearing_of = np.unique(names, return_index=True, return_inverse=True)
        faults = [recordings[i].fault or recordings[i].label for i in first]
        self.kinds = np.unique(faults, return_inverse=True)[1]
        self.folds = {cell.key: cell.fold for cell in study.manifest.cells}
        self.with_chance = {c.sensor for c in study.manifest.cells if c.architecture == CHANCE}

    def read(self, entry: Entry) -> list[tuple[Entry, list[Outcome]]]:
        """The entry, its adapted twin if it has one, and the first time round a sensor's chance."""
        own, adapted = [], []
        for final in entry.finals:
            predictions = self.study.predictions(final)
            for suite in final.suites:
                seen = predictions[suite.name]
                own.append(self.outcome(final, suite, seen, seen.probabilities))
                if "adabn" in seen.adapted and not entry.reference:
                    adapted.append(self.outcome(final, suite, seen, seen.adapted["adabn"]))
        found = [(entry, own)]
        if adapted and len(adapted) == len(own):
            twin = replace(entry, architecture=entry.architecture + ADAPTED, target_data=True)
            found.append((twin, adapted))
        if own and entry.sensor not in self.with_chance:
            self.with_chance.add(entry.sensor)
            chance = Entry(CHANCE, entry.sensor, [], reference=True)
            found.append((chance, self.constant_answers(entry.seeds[min(entry.seeds)])))
        return found

    def constant_answers(self, finals: list[Final]) -> list[Outcome]:
        """The outcomes of answering every window of a suite with its labels' shares."""
        pieces: dict[Suite, list[tuple[Final, Predictions]]] = defaultdict(list)
        for final in finals:
            predictions = self.study.predictions(final)
            for suite in final.suites:
                pieces[suite].append((final, predictions[suite.name]))
        outcomes = []
        for suite, tests in pieces.items():
            actual = [decisions(seen.target, seen.probabilities)[0] for _, seen in tests]
            shares = np.concatenate(actual).mean(0)
            for final, seen in tests:
                answer = np.broadcast_to(shares, seen.probabilities.shape)
                outcomes.append(self.outcome(final, suite, seen, answer))
        return outcomes

    def outcome(self, final: Final, suite: Suite, seen: Predictions, answer: np.ndarray) -> Outcome:
        if self.settings.by_bearing:
            sums = tally(seen.target, answer, self.bearing_of[seen.recording], len(self.kinds))
        else:
            sums = tally(seen.target, answer)
        actual, predicted = decisions(seen.target, answer)
        wrong = (actual != predicted).any(1)
        if seen.target.ndim == 2:
            # Yes/no labels get one more row and column, for windows with none of them.
            actual = np.column_stack([actual, ~actual.any(1)])
            predicted = np.column_stack([predicted, ~predicted.any(1)])
        confusion = np.column_stack([actual.T.astype(float) @ predicted, actual.sum(0)])
        recordings = len(self.bearing_of)
        wrong_windows = np.bincount(seen.recording, wrong, minlength=recordings)
        errors = np.stack([wrong_windows, np.bincount(seen.recording, minlength=recordings)])
        fold = self.folds[final.cell]
        return Outcome(final.repeat, fold, final.split, suite, sums, len(wrong), confusion, errors)

    def columns(self, outcome: Outcome, shared: Tested) -> list[str]:
        """The score columns that an outcome counts toward, `overall` aside."""
        suite = outcome.suite
        if suite.group == "held-out":
            return [self.metric]
        noise = suite.group == "noise"
        columns = [f"noise_{suite.snr:g}" if noise else f"load_{suite.condition}"]
        if not shared or (outcome.fold, suite.name) in shared:
            columns.append("noise" if noise else "unseen_load")
        if not noise and self.settings.protocol == "load":
            columns.append(self.metric)
            if outcome.fold:
                columns.append(f"load_{outcome.fold}_to_{suite.condition}")
        return columns

    def score(self, entry: Entry, outcomes: list[Outcome], shared: Tested) -> None:
        groups: dict[str, list[Outcome]] = defaultdict(list)
        for outcome in outcomes:
            for column in self.columns(outcome, shared):
                groups[column].append(outcome)
        repeats = {outcome.repeat for outcome in outcomes}
        kinds = self.kinds if self.settings.by_bearing else None
        entry.scores = {}
        for column, group in groups.items():
            if {outcome.repeat for outcome in group} != repeats:
                continue
            found = estimates(group, self.study.manifest.labels, kinds)
            if column == self.metric:
                entry.scores |= found
            else:
                entry.scores[column] = found[self.metric]
        ranking = [c for c in ranking_columns(self.study) if c in entry.scores] or [self.metric]
        parts = [groups[column] for column in ranking]
        entry.scores["overall"] = mean_of([entry.scores[column] for column in ranking])
        entry.chance, entry.at_chance = _against_chance(entry, parts)
        entry.confusion_shares = {c: confusion_shares([group]) for c, group in groups.items()}
        entry.confusion_shares["overall"] = confusion_shares(parts)
        groups["overall"] = [outcome for part in parts for outcome in part]
        entry.confusion = {c: np.sum([o.confusion for o in g], 0) for c, g in groups.items()}
        entry.errors = {c: np.sum([o.errors for o in g], 0) for c, g in groups.items()}
        if self.metric == "auroc":
            entry.split_sd = _auroc_sd(groups["auroc"])


def _against_chance(entry: Entry, parts: list[list[Outcome]]) -> tuple[float, bool]:
    """What guessing scores overall, and whether the entry cannot be told from it.

    Seeds cannot decide this, for they share the luck of their test windows.
    """
    overall = entry.scores["overall"]
    level, spread = np.mean([guessing(part) for part in parts], 0)
    at_chance = overall.mean <= level + NormalDist().inv_cdf(1 - ALPHA / 2) * spread
    if overall.kinds is not None and overall.interval()[0] <= level:
        at_chance = True
    return float(level), bool(at_chance)


def _auroc_sd(outcomes: list[Outcome]) -> float:
    """The standard deviation of the macro AUROC over folds and splits."""
    splits = grouped(outcomes, lambda outcome: (outcome.fold, outcome.split))
    if len(splits) < 2:
        return np.nan
    areas = [np.mean([measures(o.sums, ())["auroc"][0] for o in split]) for split in splits]
    return float(np.std(areas, ddof=1))
