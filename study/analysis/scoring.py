"""From the finals' stored predictions to ranked entries."""

from collections import defaultdict
from dataclasses import dataclass, replace
from zipfile import BadZipFile

import numpy as np

from study.analysis.entries import ADAPTED, CHANCE, Entry, unscored_entries
from study.analysis.intervals import Estimate, mean_of
from study.analysis.metrics import Tally, added, decisions, measures, tally
from study.core.errors import UserError
from study.store.folder import Predictions, Study
from study.store.records import Final, Suite


@dataclass(frozen=True)
class Outcome:
    """One final on one suite."""

    repeat: int
    fold: str
    split: str
    suite: Suite
    sums: Tally
    windows: int
    confusion: np.ndarray
    errors: np.ndarray


def read_predictions(study: Study, final: Final) -> dict[str, Predictions]:
    try:
        return study.predictions(final)
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise UserError(
            f"{study.final_path(final, '.npz')} is missing or damaged. Restore it, or delete its "
            "line from finals.jsonl and run the study again."
        ) from error


def scored_entries(study: Study) -> list[Entry]:
    """Every row, references included: by sensor, and then in the order of the ranking."""
    scorer = _Scorer(study)
    entries = unscored_entries(study)
    sensors = list(dict.fromkeys(entry.sensor for entry in entries))
    read = [pair for entry in entries for pair in scorer.read(entry)]
    ranked = [outcomes for entry, outcomes in read if outcomes and not entry.reference]
    # Rows are averaged over the same suites, or a sensor that lacks a hard load would gain by it.
    tested = [{(o.fold, o.suite.name) for o in outcomes} for outcomes in ranked]
    shared = set.intersection(*tested) if tested else None
    for entry, outcomes in read:
        if outcomes:
            scorer.score(entry, outcomes, shared)
    entries = [entry for entry, _ in read]
    return [e for sensor in sensors for e in _ranked([e for e in entries if e.sensor == sensor])]


def _ranked(entries: list[Entry]) -> list[Entry]:
    def standing(entry: Entry) -> tuple[bool, bool, bool, bool, float]:
        overall = entry.scores["overall"].mean if entry.scores else np.nan
        missing = bool(np.isnan(overall))
        score = 0 if missing else -round(overall, 12)
        return entry.reference, missing, entry.target_data, entry.failures > 0, score

    standings = sorted(map(standing, entries))
    for entry in entries:
        if not any(standing(entry)[:3]):
            entry.rank = 1 + standings.index(standing(entry))
    return sorted(entries, key=lambda e: (standing(e), sum(f.train_seconds for f in e.finals)))


class _Scorer:
    def __init__(self, study: Study) -> None:
        self.study, self.settings = study, study.manifest.settings
        recordings = study.manifest.data.recordings
        names = [recording.bearing or recording.name for recording in recordings]
        _, first, self.bearing_of = np.unique(names, return_index=True, return_inverse=True)
        faults = [recordings[i].fault or recordings[i].label for i in first]
        self.kinds = np.unique(faults, return_inverse=True)[1]
        self.folds = {cell.key: cell.fold for cell in study.manifest.cells}
        self.with_chance = {c.sensor for c in study.manifest.cells if c.architecture == CHANCE}

    def read(self, entry: Entry) -> list[tuple[Entry, list[Outcome]]]:
        """The entry, its adapted twin if it has one, and the first time round a sensor's chance."""
        name = entry.architecture + ADAPTED
        adapted = replace(entry, architecture=name, target_data=True)
        chance = Entry(CHANCE, entry.sensor, [], reference=True)
        own, twin, guessed = [], [], []
        for final in entry.finals:
            predictions = read_predictions(self.study, final)
            for suite in final.suites:
                seen = predictions[suite.name]
                own.append(self.outcome(final, suite, seen, seen.probabilities))
                if seen.adabn is not None and not entry.reference:
                    twin.append(self.outcome(final, suite, seen, seen.adabn))
                if entry.sensor not in self.with_chance and final.repeat == min(entry.seeds):
                    actual = decisions(seen.target, seen.probabilities)[0]
                    constant = np.broadcast_to(actual.mean(0), actual.shape)
                    guessed.append(self.outcome(final, suite, seen, constant))
        if guessed:
            self.with_chance.add(entry.sensor)
        whole = twin if len(twin) == len(own) else []
        return [(entry, own), *((e, o) for e, o in ((adapted, whole), (chance, guessed)) if o)]

    def outcome(self, final: Final, suite: Suite, seen: Predictions, answer: np.ndarray) -> Outcome:
        bearings = (self.bearing_of[seen.recording], len(self.kinds))
        sums = tally(seen.target, answer, *(bearings if self.settings.by_bearing else (None, 0)))
        actual, predicted = decisions(seen.target, answer)
        wrong = (actual != predicted).any(1)
        if seen.target.ndim == 2:
            actual, predicted = (np.c_[flags, ~flags.any(1)] for flags in (actual, predicted))
        confusion = np.vstack([predicted.T.astype(float) @ actual, actual.sum(0)]).T
        errors = np.stack(
            [np.bincount(seen.recording, w, len(self.bearing_of)) for w in (wrong, None)]
        )
        fold = self.folds[final.cell]
        return Outcome(final.repeat, fold, final.split, suite, sums, len(wrong), confusion, errors)

    def columns(self, outcome: Outcome, shared: set[tuple[str, str]] | None) -> list[str]:
        """The score columns that an outcome counts toward, `overall` aside."""
        suite = outcome.suite
        if suite.kind == "held-out":
            return [self.settings.metric]
        noise = suite.kind == "noise"
        columns = [f"noise_{suite.snr:g}" if noise else f"load_{suite.condition}"]
        if not shared or (outcome.fold, suite.name) in shared:
            columns.append("noise" if noise else "unseen_load")
        if not noise and self.settings.protocol == "load":
            columns.append(self.settings.metric)
            columns += [f"load_{outcome.fold}_to_{suite.condition}"] if outcome.fold else []
        return columns

    def estimates(self, outcomes: list[Outcome]) -> dict[str, Estimate]:
        """Every metric, averaged over these outcomes seed by seed."""
        by_seed: dict[int, list[Tally]] = defaultdict(list)
        for outcome in outcomes:
            by_seed[outcome.repeat].append(outcome.sums)
        sums = [added(by_seed[repeat]) for repeat in sorted(by_seed)]
        seeds = [measures(one, self.study.manifest.labels) for one in sums]
        kinds = None
        if self.settings.by_bearing:
            windows = sums[0]["windows"]
            kinds = np.where(windows[1:] < windows[0] - 1e-12, self.kinds, -1)
        step = len(seeds) / sum(outcome.windows for outcome in outcomes)
        return {
            name: Estimate(np.stack([seed[name] for seed in seeds]), kinds, step, name != "loss")
            for name in seeds[0]
        }

    def score(
        self, entry: Entry, outcomes: list[Outcome], shared: set[tuple[str, str]] | None
    ) -> None:
        metric = self.settings.metric
        groups: dict[str, list[Outcome]] = defaultdict(list)
        for outcome in outcomes:
            for column in self.columns(outcome, shared):
                groups[column].append(outcome)
        entry.scores = {}
        for column, group in list(groups.items()):
            if {o.repeat for o in group} == {o.repeat for o in outcomes}:
                found = self.estimates(group)
                entry.scores |= found if column == metric else {column: found[metric]}
        parts = [c for c in ranking_columns(self.study) if c in entry.scores] or [metric]
        entry.scores["overall"] = mean_of([entry.scores[column] for column in parts])
        groups["overall"] = [outcome for column in parts for outcome in groups[column]]
        entry.confusion = {c: np.sum([o.confusion for o in g], 0) for c, g in groups.items()}
        entry.errors = {c: np.sum([o.errors for o in g], 0) for c, g in groups.items()}
        if metric == "auroc":
            by_split: dict[tuple[str, str], list[float]] = defaultdict(list)
            for o in groups[metric]:
                by_split[o.fold, o.split].append(measures(o.sums, ())[metric][0])
            if len(by_split) > 1:
                entry.split_sd = float(np.std([np.mean(s) for s in by_split.values()], ddof=1))


def ranking_columns(study: Study) -> list[str]:
    """The columns whose mean is `overall`, as far as the study has them."""
    settings = study.manifest.settings
    columns = {"load": "unseen_load", "noise": "noise"}
    if settings.protocol != "load":
        columns["held-out"] = settings.metric
    return [columns[kind] for kind in settings.rank_by if kind in columns]
