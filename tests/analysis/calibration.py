"""How often intervals cover the truth and equal models are told apart, in simulated studies.

`python -m tests.analysis.calibration` prints the table in docs/statistics.md.
"""

from functools import partial
from itertools import combinations

import numpy as np
from scipy.stats import t

from study.analysis.intervals import ALPHA, Estimate, holm
from study.analysis.metrics import added, measures, tally

MODELS = 4


def seed_study(rng, seeds, accuracy, windows=640, skewed=True, models=MODELS):
    """Equal models, whose skill on a seed is partly common to all of them."""
    luck = 0.3 * rng.normal(size=seeds) + 0.4 * rng.normal(size=(models, seeds))
    factor = np.exp(luck).clip(max=4) if skewed else 1 + luck / 3
    right = rng.binomial(windows, 1 - (1 - accuracy) * factor) / windows
    return [(Estimate(scores[:, None], step=1 / windows), scores) for scores in right]


def bearing_study(rng, per_fault, splits, strength, silent=0.0, flags=True, windows=8):
    """Equal linear models, really trained on each split, on bearings drawn afresh.

    A bearing's windows share an offset as large as their noise, half of it common to the models.
    A `silent` share of the faulty bearings shows no fault. Two bearings are healthy, as in CWRU.
    """
    kinds = np.repeat(np.arange(4), [2, per_fault, per_fault, per_fault])
    bearing = np.repeat(np.arange(len(kinds)), windows * np.where(kinds, 1, per_fault // 3))
    fault = kinds[bearing]
    signature = strength * np.eye(4)[kinds, 1:] * (rng.random((len(kinds), 1)) >= silent)
    common = rng.normal(size=signature.shape)
    tests = []
    for split in range(splits):
        # Three splits are disjoint folds. More are random, and overlap.
        turn = np.full(6, split) if splits == 3 else rng.integers(3, size=6)
        groups = np.arange(per_fault) // 3 % 2 + 2 * np.arange(3)[:, None]
        faulty = np.arange(per_fault) % 3 == turn[groups]
        tests.append(np.r_[split % 2 == 0, split % 2 == 1, faulty.ravel()][bearing])
    found = []
    for _ in range(MODELS):
        offset = (common + rng.normal(size=common.shape)) / np.sqrt(2)
        features = (signature + offset)[bearing] + rng.normal(size=(len(bearing), 3))
        sums = []
        for test in tests:
            centres = np.stack([features[~test & (fault == k)].mean(0) for k in range(4)])
            nearness = np.exp(-((features[test, None] - centres) ** 2).sum(2) / 4)
            answer = nearness / nearness.sum(1, keepdims=True)
            pair = (np.eye(4)[fault[test], 1:], answer[:, 1:]) if flags else (fault[test], answer)
            sums.append(tally(*pair, bearing[test], len(kinds)))
        metric = "auroc" if flags else "balanced_accuracy"
        by_split = np.array([measures(one, ())[metric][0] for one in sums])
        found.append((Estimate(measures(added(sums), ())[metric][None], kinds), by_split))
    return found


def separated_from(estimates, chosen):
    """For each other model, whether it is told from the chosen one within that one's family."""
    others = estimates[:chosen] + estimates[chosen + 1 :]
    return holm([estimates[chosen].minus(other).p_value() for other in others]) < ALPHA


def rates(simulate, studies, seed=0):
    """The true score, the coverage, the coverage if splits were independent, and false alarms.

    Those are per pair, and per study: among all pairs, for a focus named beforehand, for the
    leader against any other model, and for the leader against every other.
    """
    rng = np.random.default_rng(seed)
    runs = [simulate(rng) for _ in range(studies)]
    models = [model for run in runs for model in run]
    truth = np.mean([estimate.mean for estimate, _ in models])
    low, high = np.array([estimate.interval() for estimate, _ in models]).T
    scores = np.array([by_split for _, by_split in models])
    count = scores.shape[1]
    margin = t.ppf(1 - ALPHA / 2, count - 1) * scores.std(1, ddof=1) / np.sqrt(count)
    p = np.array([[a.minus(b).p_value() for (a, _), (b, _) in combinations(r, 2)] for r in runs])
    by_study = [[estimate for estimate, _ in run] for run in runs]
    leaders = [separated_from(one, np.argmax([e.mean for e in one])) for one in by_study]
    return {
        "truth": truth,
        "coverage": np.mean((low <= truth) & (truth <= high)),
        "naive": np.mean(abs(scores.mean(1) - truth) <= margin),
        "pair": np.mean(p < ALPHA),
        "family": np.mean([holm(family).min() < ALPHA for family in p]),
        "focus": np.mean([separated_from(one, 0).any() for one in by_study]),
        "leader": np.mean([separated.any() for separated in leaders]),
        "sole_leader": np.mean([separated.all() for separated in leaders]),
        "width": np.mean(high - low),
    }


SCENARIOS = {
    "2 seeds": partial(seed_study, seeds=2, accuracy=0.9, skewed=False),
    "5 seeds": partial(seed_study, seeds=5, accuracy=0.9, skewed=False),
    "2 seeds, 11 models": partial(seed_study, seeds=2, accuracy=0.9, skewed=False, models=11),
    "5 seeds, 11 models": partial(seed_study, seeds=5, accuracy=0.9, skewed=False, models=11),
    "5 seeds, skewed": partial(seed_study, seeds=5, accuracy=0.9),
    "2 seeds, near 100%": partial(seed_study, seeds=2, accuracy=0.998),
    "5 seeds, near 100%": partial(seed_study, seeds=5, accuracy=0.998),
    "11 bearings, 3 folds, accuracy": partial(
        bearing_study, per_fault=3, splits=3, strength=3, flags=False
    ),
    "20 bearings, 3 folds, accuracy": partial(
        bearing_study, per_fault=6, splits=3, strength=3, flags=False
    ),
    "11 bearings, 3 folds, AUROC": partial(bearing_study, per_fault=3, splits=3, strength=2.5),
    "20 bearings, 20 splits, AUROC, no signal": partial(
        bearing_study, per_fault=6, splits=20, strength=0
    ),
    "20 bearings, 20 splits, AUROC, weak": partial(
        bearing_study, per_fault=6, splits=20, strength=1
    ),
    "20 bearings, 20 splits, AUROC": partial(bearing_study, per_fault=6, splits=20, strength=2.5),
    "20 bearings, 20 splits, AUROC, 15% silent": partial(
        bearing_study, per_fault=6, splits=20, strength=6, silent=0.15
    ),
}

if __name__ == "__main__":
    for name, scenario in SCENARIOS.items():
        found = rates(scenario, 500 if "20 splits" in name else 1000)
        print(name, {key: f"{value:.1%}" for key, value in found.items()})
