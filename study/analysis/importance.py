"""Which settings explain how a search's trials fared."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from study.analysis.intervals import ALPHA
from study.store.records import Trial

FEWEST_FOR_IMPORTANCE = 8
SHUFFLES = 399
FOLDS = 3
REPEATS = 4
MOST_TRIALS = 2000
"""Of a longer search, an even spread of at most this many is read."""


def enough_for_importance(trials: Sequence[Trial]) -> bool:
    """Whether an empty `importance` means "no setting stands out", and not "too few trials"."""
    return len(_judged(trials)) >= FEWEST_FOR_IMPORTANCE


def importance(trials: Sequence[Trial]) -> dict[str, float]:
    """The share of the variance in the trials' ranks that each setting explains, largest first.

    The shares need not add up to one. The result is empty with too few trials, and where no
    setting explains more than it would by chance.
    """
    if not enough_for_importance(trials):
        return {}
    trials = _judged(trials)
    trials = trials[:: math.ceil(len(trials) / MOST_TRIALS)]
    settings = pd.DataFrame([trial.settings for trial in trials])
    settings = settings.loc[:, settings.nunique(dropna=False) > 1]
    if settings.empty or len({trial.score for trial in trials}) < 2:
        return {}
    ranks = pd.Series([_standing(trial) for trial in trials]).rank().to_numpy()
    ranks = ranks - ranks.mean()
    if not _beats_chance(settings, ranks):
        return {}
    shares = dict(zip(settings.columns, _forest_shares(settings, ranks).tolist(), strict=True))
    if not any(shares.values()):
        return {}
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def _judged(trials: Sequence[Trial]) -> list[Trial]:
    """The trials whose outcome says something about their settings."""
    return [trial for trial in trials if trial.score is not None or trial.diverged]


def _standing(trial: Trial) -> tuple[bool, int, float]:
    """Diverged trials rank last, and pruned ones by how far they got."""
    if trial.diverged:
        return False, 0, 0.0
    if trial.status == "complete":
        return True, 0, trial.score or 0.0
    return False, trial.epochs, trial.score or 0.0


def _codes(values: pd.Series) -> np.ndarray:
    """A number for each distinct value, in ascending order. A missing value has -1."""
    return np.asarray(pd.factorize(values, sort=True)[0])


def _groups(values: pd.Series) -> np.ndarray:
    """A yes/no column for each choice of a setting, or for each third or quarter of its range."""
    codes = _codes(values)
    count = 3 if len(values) < 24 else 4
    if pd.api.types.is_numeric_dtype(values) and len(set(codes)) > count:
        codes = codes * count // (codes.max() + 1)
    return np.asarray(codes[:, None] == np.unique(codes), float)


def _beats_chance(settings: pd.DataFrame, ranks: np.ndarray) -> bool:
    """A permutation test of all settings at once, on the largest Kruskal-Wallis statistic."""
    shuffled = np.random.default_rng(0).permuted(np.tile(ranks, (SHUFFLES, 1)), axis=1)
    orders = np.vstack([ranks, shuffled])
    statistics = []
    for _, values in settings.items():
        groups = _groups(values)
        between = ((orders @ groups) ** 2 / groups.sum(0)).sum(1) / ranks.var(ddof=1)
        # Standardised, so that settings with few and with many choices compete fairly.
        freedom = max(groups.shape[1] - 1, 1)
        statistics.append((between - freedom) / np.sqrt(2 * freedom))
    largest = np.max(statistics, 0)
    return bool(np.mean(largest >= largest[0] - 1e-9) <= ALPHA)


def _forest_shares(settings: pd.DataFrame, ranks: np.ndarray) -> np.ndarray:
    """A random forest's permutation importance, on trials that it was not fitted to."""
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.model_selection import KFold

    features = np.column_stack([_codes(values) for _, values in settings.items()])
    forest = RandomForestRegressor(10, min_samples_leaf=1 + len(ranks) // 50, random_state=0)
    rng = np.random.default_rng(0)
    added_errors = []
    for fitted, tested in KFold(FOLDS, shuffle=True, random_state=0).split(features):
        forest.fit(features[fitted], ranks[fitted])
        # One call predicts them all. scikit-learn's `permutation_importance` makes a call for each
        # shuffle, which takes minutes for a study of hundreds of cells.
        copies = _shuffled_copies(features[tested], rng)
        predicted = forest.predict(copies.reshape(-1, features.shape[1])).reshape(copies.shape[:-1])
        errors = ((predicted - ranks[tested]) ** 2).mean((1, 2))
        added_errors.append(errors[:-1] - errors[-1])
    # Shuffling a setting adds twice the variance that it explains to the squared error.
    return np.asarray(np.clip(np.mean(added_errors, 0) / (2 * ranks.var()), 0, 1))


def _shuffled_copies(features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(settings + 1, repeats, trials, settings): each setting shuffled in turn, and then none."""
    settings = features.shape[1]
    copies = np.tile(features, (settings + 1, REPEATS, 1, 1))
    for setting in range(settings):
        copies[setting, :, :, setting] = rng.permuted(copies[setting, :, :, setting], axis=1)
    return copies
