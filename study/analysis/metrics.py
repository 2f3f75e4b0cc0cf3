"""Metrics from predictions, as sums that add up over splits and come apart by bearing.

Every array in a tally has a first axis of 1 + bearings: entry 0 counts all windows, and entry
1 + b all but those of bearing b. Each test set weighs 1, so that the ratio of two sums over
several test sets is the mean of their scores.
"""

from collections.abc import Sequence

import numpy as np

from study.core.ranks import below

Tally = dict[str, np.ndarray]


def decisions(target: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The true and the predicted labels, each as a yes/no column per label."""
    if target.ndim == 2:
        return target > 0, probabilities > 0.5
    labels = np.arange(probabilities.shape[1])
    return target[:, None] == labels, probabilities.argmax(1)[:, None] == labels


def tally(
    target: np.ndarray,
    probabilities: np.ndarray,
    bearing: np.ndarray | None = None,
    bearings: int = 0,
) -> Tally:
    """One test set's sums. `bearing` holds each window's index, below `bearings`."""
    actual, predicted = decisions(target, probabilities)
    likelihood = np.where(actual, probabilities, 1 - probabilities)
    surprise = -np.log(np.clip(likelihood, 1e-7, 1))
    flags = target.ndim == 2
    per_window = {
        "windows": np.ones(len(target)),
        "right": (actual == predicted).all(1),
        "loss": surprise.mean(1) if flags else surprise[actual],
        "hits": actual & predicted,
        "actual": actual,
        "predicted": predicted,
    }
    sums = {}
    for name, values in per_window.items():
        share = values.astype(float) / len(target)
        own = np.zeros((1 + bearings, *share.shape[1:]))
        if bearing is not None:
            np.add.at(own, 1 + bearing, share)
        sums[name] = share.sum(0) - own
    if flags:
        columns = zip(actual.T, probabilities.T, strict=True)
        ranked = np.stack([_pairs(*column, bearing, bearings) for column in columns], -1)
        sums["ordered"], sums["pairs"] = ranked
    return sums


def _pairs(
    positive: np.ndarray, score: np.ndarray, bearing: np.ndarray | None, bearings: int
) -> np.ndarray:
    """Of all (positive, negative) pairs: the share in the right order, and the share counted."""
    high, low = score[positive], score[~positive]
    own = np.zeros((2, 1 + bearings))
    if not len(high) or not len(low):
        return own
    wins = below(high, low)
    if bearing is not None:
        of_high, of_low = 1 + bearing[positive], 1 + bearing[~positive]
        losses = len(high) - below(low, high)
        highs, lows = (np.bincount(b, minlength=1 + bearings) for b in (of_high, of_low))
        own[0] = np.bincount(of_high, wins, 1 + bearings)
        own[0] += np.bincount(of_low, losses, 1 + bearings)
        own[1] = highs * len(low) + lows * len(high) - highs * lows
        for both in np.flatnonzero(highs * lows):
            own[0, both] -= below(high[of_high == both], low[of_low == both]).sum()
    pairs = len(high) * len(low)
    return (np.array([[wins.sum()], [pairs]]) - own) / pairs


def added(tallies: Sequence[Tally]) -> Tally:
    return {name: np.sum([one[name] for one in tallies], 0) for name in tallies[0]}


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.full(part.shape, np.nan), where=whole > 1e-12)


def _macro(per_label: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The mean over the labels that the whole test set has."""
    return per_label[:, present].mean(1) if present.any() else per_label[:, 0] * np.nan


def measures(sums: Tally, labels: Sequence[str]) -> dict[str, np.ndarray]:
    """Each metric, on all windows and then without each bearing. NaN where it is undefined."""
    f1 = _ratio(2 * sums["hits"], sums["actual"] + sums["predicted"])
    found = {
        "accuracy": _ratio(sums["right"], sums["windows"]),
        "macro_f1": _macro(f1, sums["actual"][0] > 0),
        "loss": _ratio(sums["loss"], sums["windows"]),
    }
    per_label = {"recall": _ratio(sums["hits"], sums["actual"])}
    if "pairs" in sums:
        per_label["auroc"] = _ratio(sums["ordered"], sums["pairs"])
        found["auroc"] = _macro(per_label["auroc"], sums["pairs"][0] > 0)
    for name, values in per_label.items():
        found |= {f"{name}_{label}": values[:, i] for i, label in enumerate(labels)}
    return found
