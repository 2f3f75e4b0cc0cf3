"""What one final scored on one suite, and how several such outcomes are pooled.

The folds and splits of a suite are pieces of one test. A label's recall is its mean over the
pieces that have the label, and the suite's balanced accuracy is the mean of those recalls. Several
suites are then averaged.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from study.analysis.confidence import by_confidence
from study.analysis.intervals import Estimate
from study.analysis.metrics import (
    AUROC,
    BALANCED,
    CALIBRATION_ERROR,
    Tally,
    added,
    auroc_of,
    decisions,
    false_alarms_of,
    measures,
    ratio,
    recall_of,
    tally,
)
from study.analysis.units import Units
from study.core.calibration import Calibration, confidence_of
from study.core.split import Suite
from study.store.predictions import Predictions
from study.store.records import Final

_NO_PROPORTIONS = ("loss", CALIBRATION_ERROR)
"""The metrics that are not a share of windows or of pairs, and so get no interval of one."""


@dataclass(frozen=True)
class Outcome:
    repeat: int
    fold: str
    split: str
    suite: Suite
    sums: Tally
    windows: int
    confusion: np.ndarray
    """Windows by true and predicted label. The last column counts all of that true label."""
    recordings: np.ndarray
    """The indices of the recordings that were tested."""
    labels: np.ndarray
    """For each of those recordings, a yes or no for each label."""
    errors: np.ndarray
    """For each of those recordings, the wrong windows in one line and all windows in another."""
    by_confidence: np.ndarray | None = None
    """See the function of this name. A final without a calibration has none."""

    @property
    def has_flags(self) -> bool:
        return "pairs" in self.sums


def outcome_of(
    final: Final,
    fold: str,
    suite: Suite,
    seen: Predictions,
    answer: np.ndarray,
    units: Units | None,
    calibration: Calibration | None = None,
) -> Outcome:
    """How these probabilities do on the windows of `seen`."""
    calibrated = calibration(answer) if calibration else None
    block, blocks = (units.block_of[seen.recording], len(units.kinds)) if units else (None, 0)
    sums = tally(seen.target, answer, block, blocks, calibrated)
    actual, predicted = decisions(seen.target, answer if calibrated is None else calibrated)
    wrong = (actual != predicted).any(1)
    counts = None
    if calibrated is not None:
        counts = by_confidence(confidence_of(calibrated, seen.target.ndim == 2), ~wrong)
    recordings, first, place = np.unique(seen.recording, return_index=True, return_inverse=True)
    labels = actual[first]
    errors = np.stack([np.bincount(place, wrong), np.bincount(place)]).astype(np.int32)
    if seen.target.ndim == 2:
        # Yes/no labels get one more row and column, for windows with none of them.
        actual = np.column_stack([actual, ~actual.any(1)])
        predicted = np.column_stack([predicted, ~predicted.any(1)])
    return Outcome(
        repeat=final.repeat,
        fold=fold,
        split=final.split,
        suite=suite,
        sums=sums,
        windows=len(wrong),
        confusion=np.column_stack([actual.T.astype(float) @ predicted, actual.sum(0)]),
        recordings=recordings,
        labels=labels,
        errors=errors,
        by_confidence=counts,
    )


def errors_by_recording(outcomes: Sequence[Outcome], recordings: int) -> np.ndarray:
    """The sum of the outcomes' `errors`, with a column for every recording of the task."""
    total = np.zeros((2, recordings), np.int32)
    for outcome in outcomes:
        total[:, outcome.recordings] += outcome.errors
    return total


def grouped(outcomes: Sequence[Outcome], key: Callable[[Outcome], Hashable]) -> list[list[Outcome]]:
    groups: dict[Hashable, list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        groups[key(outcome)].append(outcome)
    return list(groups.values())


def _by_suite(outcomes: Sequence[Outcome]) -> list[list[Outcome]]:
    return grouped(outcomes, lambda outcome: outcome.suite.name)


def _sums(outcomes: Sequence[Outcome]) -> Tally:
    return added([outcome.sums for outcome in outcomes])


def estimates(
    outcomes: Sequence[Outcome], labels: Sequence[str], units: Units | None
) -> dict[str, Estimate]:
    """Every metric that these tests define, seed by seed."""
    in_order = sorted(outcomes, key=lambda outcome: outcome.repeat)
    by_seed = grouped(in_order, lambda outcome: outcome.repeat)
    seeds = [_measures(one_seed, labels) for one_seed in by_seed]
    kinds, tested_units = None, None
    behind: dict[str, int] = {}
    if units is not None:
        recordings = np.concatenate([outcome.recordings for outcome in by_seed[0]])
        was_tested = np.bincount(units.block_of[recordings], minlength=len(units.kinds)) > 0
        kinds = np.where(was_tested, units.kinds, -1)
        tested_units = len(np.unique(units.unit_of[recordings]))
        behind = _units_behind(by_seed[0], units.unit_of[recordings], labels)
    step = len(seeds) / sum(outcome.windows for outcome in outcomes)
    found = {}
    for name in seeds[0]:
        values = np.stack([seed[name] for seed in seeds])
        if np.isfinite(values[:, 0]).all():
            count = behind.get(name, tested_units)
            found[name] = Estimate(
                values, kinds, step, fraction=name not in _NO_PROPORTIONS, units=count
            )
    return found


def _units_behind(
    outcomes: Sequence[Outcome], unit: np.ndarray, labels: Sequence[str]
) -> dict[str, int]:
    """How many units each metric of a single label rests on.

    A recall rests on the units that have the label, and an AUROC on its smaller side.
    `unit` holds the unit of each of the outcomes' recordings.
    """
    has_label = np.concatenate([outcome.labels for outcome in outcomes])
    found = {}
    for label, positive in zip(labels, has_label.T, strict=True):
        positives = len(np.unique(unit[positive]))
        found[recall_of(label)] = positives
        if outcomes[0].has_flags:
            negatives = len(np.unique(unit[~positive]))
            found[auroc_of(label)] = min(positives, negatives)
            found[false_alarms_of(label)] = negatives
    return found


def _measures(outcomes: Sequence[Outcome], labels: Sequence[str]) -> dict[str, np.ndarray]:
    found = measures(_sums(outcomes), labels)
    suites = _by_suite(outcomes)
    averaged = [BALANCED]
    if outcomes[0].suite.rig is not None:
        # Rigs have different labels, and windows of different rigs are never compared.
        averaged += ["macro_f1", AUROC]
    if len(suites) > 1:
        by_suite = [measures(_sums(suite), ()) for suite in suites]
        for name in found.keys() & averaged:
            scores = [one[name] for one in by_suite]
            found[name] = np.average(scores, 0, weights=[len(suite) for suite in suites])
    return found


def confusion_shares(parts: Sequence[Sequence[Outcome]]) -> np.ndarray:
    """The share of each true label's windows by predicted label; NaN for an untested label.

    Each part weighs the same, as in the score that is the mean of these parts.
    """
    shares = [_mean_rows([outcome.confusion for outcome in part]) for part in parts]
    return _mean_rows(shares)[:, :-1]


def _mean_rows(matrices: Sequence[np.ndarray]) -> np.ndarray:
    """Each row as shares of its last column, averaged over the matrices that have that row."""
    stacked = np.stack(matrices)
    total = np.nansum(ratio(stacked, stacked[..., -1:]), 0)
    return ratio(total, total[:, -1:])


def guessing(outcomes: Sequence[Outcome]) -> tuple[float, float]:
    """The score of answers that ignore the signal, and its standard deviation on these windows.

    Seeds and suites may share their windows, so averaging them is not taken to lessen the spread.
    """
    levels, spreads = [], []
    suites = _by_suite(outcomes)
    for suite in suites:
        pieces = [outcome for outcome in suite if outcome.repeat == suite[0].repeat]
        level, spread = _guessed_auroc(pieces) if pieces[0].has_flags else _guessed_recall(pieces)
        levels.append(level)
        spreads.append(spread)
    weights = [len(suite) for suite in suites]
    return float(np.average(levels, weights=weights)), float(np.average(spreads, weights=weights))


def _guessed_recall(pieces: Sequence[Outcome]) -> tuple[float, float]:
    windows = np.array([piece.confusion[:, -1] for piece in pieces])
    windows = windows[:, windows.any(0)]
    classes = windows.shape[1]
    level = 1 / classes
    deviations = np.nanmean(np.sqrt(ratio(np.array(level * (1 - level)), windows)), 0)
    return level, float(np.linalg.norm(deviations)) / classes


def _guessed_auroc(pieces: Sequence[Outcome]) -> tuple[float, float]:
    """The spread is that of the Mann-Whitney statistic."""
    deviations = []
    for piece in pieces:
        for positives in piece.confusion[:-1, -1]:
            pairs = positives * (piece.windows - positives)
            if pairs:
                deviations.append(np.sqrt((piece.windows + 1) / (12 * pairs)))
    return 0.5, float(np.mean(deviations)) if deviations else np.nan
