"""What one final scored on one suite, and how several such outcomes are pooled.

The folds and splits of a suite are pieces of one test. A label's recall is its mean over the
pieces that have the label, and the suite's balanced accuracy is the mean of those recalls. Several
suites are then averaged.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from study.analysis.intervals import Estimate
from study.analysis.metrics import BALANCED, Tally, added, bearings_behind, measures, ratio
from study.core.split import Suite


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
    errors: np.ndarray
    """By recording, a row of wrong windows and a row of all windows."""

    @property
    def has_flags(self) -> bool:
        return "pairs" in self.sums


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
    outcomes: Sequence[Outcome], labels: Sequence[str], kinds: np.ndarray | None
) -> dict[str, Estimate]:
    """Every metric, seed by seed. `kinds` holds each bearing's fault, where they are the unit."""
    in_order = sorted(outcomes, key=lambda outcome: outcome.repeat)
    by_seed = grouped(in_order, lambda outcome: outcome.repeat)
    seeds = [_measures(one_seed, labels) for one_seed in by_seed]
    most_bearings = {}
    if kinds is not None:
        sums = _sums(by_seed[0])
        was_tested = sums["windows"][1:] < sums["windows"][0] - 1e-12
        kinds = np.where(was_tested, kinds, -1)
        most_bearings = bearings_behind(sums, labels)
    step = len(seeds) / sum(outcome.windows for outcome in outcomes)
    return {
        name: Estimate(
            np.stack([seed[name] for seed in seeds]),
            kinds,
            step,
            fraction=name != "loss",
            most_bearings=most_bearings.get(name),
        )
        for name in seeds[0]
    }


def _measures(outcomes: Sequence[Outcome], labels: Sequence[str]) -> dict[str, np.ndarray]:
    found = measures(_sums(outcomes), labels)
    suites = _by_suite(outcomes)
    if BALANCED in found and len(suites) > 1:
        balanced = [measures(_sums(suite), ())[BALANCED] for suite in suites]
        found[BALANCED] = np.average(balanced, 0, weights=[len(suite) for suite in suites])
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
