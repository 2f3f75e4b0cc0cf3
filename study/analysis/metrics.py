"""Metrics from predictions, as sums that add up over splits and come apart by bearing.

Every array in a tally has a first axis of 1 + bearings: entry 0 counts all windows, and entry
1 + b all but those of bearing b. Each test set weighs 1, so that the ratio of two sums over
several test sets is the mean of their scores.
"""

from collections.abc import Sequence

import numpy as np

from study.core.ranks import below

Tally = dict[str, np.ndarray]
BALANCED = "balanced_accuracy"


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
        left_out = np.zeros((1 + bearings, *share.shape[1:]))
        if bearing is not None:
            np.add.at(left_out, 1 + bearing, share)
        sums[name] = share.sum(0) - left_out
    # For recall, each label that the test set has weighs 1, however few its windows.
    label_shares = np.maximum(sums["actual"][0], 1e-12)
    sums["recalled"] = sums["hits"] / label_shares
    sums["labelled"] = sums["actual"] / label_shares
    if flags:
        columns = zip(actual.T, probabilities.T, strict=True)
        ranked = np.stack([_pairs(*column, bearing, bearings) for column in columns], -1)
        sums["ordered"], sums["pairs"] = ranked
    return sums


def _pairs(
    positive: np.ndarray, score: np.ndarray, bearing: np.ndarray | None, bearings: int
) -> np.ndarray:
    """Of all (positive, negative) pairs: the share in the right order, and the share counted."""
    positives, negatives = score[positive], score[~positive]
    size = 1 + bearings
    ordered_out, pairs_out = np.zeros(size), np.zeros(size)
    pairs = len(positives) * len(negatives)
    if not pairs:
        return np.zeros((2, size))
    wins = below(positives, negatives)
    if bearing is not None:
        # Leaving a bearing out removes every pair in which one of its windows takes part.
        of_positive, of_negative = 1 + bearing[positive], 1 + bearing[~positive]
        losses = len(positives) - below(negatives, positives)
        ordered_out += np.bincount(of_positive, wins, size) + np.bincount(of_negative, losses, size)
        own_positives = np.bincount(of_positive, minlength=size)
        own_negatives = np.bincount(of_negative, minlength=size)
        pairs_out += own_positives * len(negatives) + own_negatives * len(positives)
        # Pairs within one bearing have been counted twice.
        within = own_positives * own_negatives
        pairs_out -= within
        for index in np.flatnonzero(within):
            own_wins = below(positives[of_positive == index], negatives[of_negative == index])
            ordered_out[index] -= own_wins.sum()
    return np.stack([wins.sum() - ordered_out, pairs - pairs_out]) / pairs


def added(tallies: Sequence[Tally]) -> Tally:
    return {name: np.sum([one[name] for one in tallies], 0) for name in tallies[0]}


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """The quotient, or NaN where there is no whole."""
    undefined = np.full(np.broadcast_shapes(part.shape, whole.shape), np.nan)
    return np.divide(part, whole, out=undefined, where=whole > 1e-9)


def _macro(per_label: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The mean over the labels that the whole test set has."""
    if not present.any():
        return np.full(len(per_label), np.nan)
    return np.asarray(per_label[:, present].mean(1))


def measures(sums: Tally, labels: Sequence[str]) -> dict[str, np.ndarray]:
    """Each metric, on all windows and then without each bearing. NaN where it is undefined."""
    f1 = ratio(2 * sums["hits"], sums["actual"] + sums["predicted"])
    found = {
        "accuracy": ratio(sums["right"], sums["windows"]),
        "macro_f1": _macro(f1, sums["actual"][0] > 0),
        "loss": ratio(sums["loss"], sums["windows"]),
    }
    recall = ratio(sums["recalled"], sums["labelled"])
    per_label = {"recall": recall}
    if "pairs" in sums:
        per_label["auroc"] = ratio(sums["ordered"], sums["pairs"])
        found["auroc"] = _macro(per_label["auroc"], sums["pairs"][0] > 0)
    else:
        found[BALANCED] = ratio(np.nansum(recall, 1), np.isfinite(recall).sum(1))
    for name, values in per_label.items():
        found |= {f"{name}_{label}": values[:, i] for i, label in enumerate(labels)}
    return found


def bearings_behind(sums: Tally, labels: Sequence[str]) -> dict[str, int]:
    """How many bearings each metric of a single label rests on.

    A recall rests on the bearings that have the label, and an AUROC on its smaller side.
    """

    def count(shares: np.ndarray) -> int:
        return int((shares[1:] < shares[0] - 1e-9).sum())

    found = {}
    for index, label in enumerate(labels):
        positive = sums["actual"][:, index]
        found[f"recall_{label}"] = count(positive)
        found[f"auroc_{label}"] = min(count(positive), count(sums["windows"] - positive))
    return found
