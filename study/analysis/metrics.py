"""Metrics from predictions, as sums that add up over splits and come apart by block of units.

Every array in a tally has a first axis of 1 + blocks: entry 0 counts all windows, and entry
1 + b all but those of block b. Each test set weighs 1, so that the ratio of two sums over
several test sets is the mean of their scores.
"""

from collections.abc import Sequence

import numpy as np

from study.analysis.confidence import BINS
from study.core.calibration import confidence_of
from study.core.ranks import below

Tally = dict[str, np.ndarray]
BALANCED = "balanced_accuracy"
AUROC = "auroc"
CALIBRATION_ERROR = "calibration_error"


def recall_of(label: str) -> str:
    """The name of the metric."""
    return f"recall_{label}"


def false_alarms_of(label: str) -> str:
    """The name of the metric: the share of the windows without the label that are given it."""
    return f"false_alarms_{label}"


def auroc_of(label: str) -> str:
    """The name of the metric."""
    return f"{AUROC}_{label}"


def decisions(target: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The true and the predicted labels, each as a yes/no column per label."""
    if target.ndim == 2:
        return target > 0, probabilities > 0.5
    labels = np.arange(probabilities.shape[1])
    return target[:, None] == labels, probabilities.argmax(1)[:, None] == labels


def tally(
    target: np.ndarray,
    probabilities: np.ndarray,
    block: np.ndarray | None = None,
    blocks: int = 0,
    calibrated: np.ndarray | None = None,
) -> Tally:
    """One test set's sums. `block` holds each window's index, below `blocks`.

    The `calibrated` probabilities decide, if there are any. Loss and AUROC are the model's own.
    """
    actual, predicted = decisions(target, probabilities if calibrated is None else calibrated)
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
    if calibrated is not None:
        confidence = confidence_of(calibrated, flags)
        in_bin = np.minimum((confidence * BINS).astype(int), BINS - 1)[:, None] == np.arange(BINS)
        per_window["overconfidence"] = in_bin * (confidence - per_window["right"])[:, None]
    sums = {}
    for name, values in per_window.items():
        share = values.astype(float) / len(target)
        left_out = np.zeros((1 + blocks, *share.shape[1:]))
        if block is not None:
            np.add.at(left_out, 1 + block, share)
        sums[name] = share.sum(0) - left_out
    # For recall, each label that the test set has weighs 1, however few its windows.
    label_shares = np.maximum(sums["actual"][0], 1e-12)
    sums["recalled"] = sums["hits"] / label_shares
    sums["labelled"] = sums["actual"] / label_shares
    if flags:
        columns = zip(actual.T, probabilities.T, strict=True)
        ranked = np.stack([_pairs(*column, block, blocks) for column in columns], -1)
        sums["ordered"], sums["pairs"] = ranked
    return sums


def _pairs(
    positive: np.ndarray, score: np.ndarray, block: np.ndarray | None, blocks: int
) -> np.ndarray:
    """Of all (positive, negative) pairs: the share in the right order, and the share counted."""
    positives, negatives = score[positive], score[~positive]
    size = 1 + blocks
    ordered_out, pairs_out = np.zeros(size), np.zeros(size)
    pairs = len(positives) * len(negatives)
    if not pairs:
        return np.zeros((2, size))
    wins = below(positives, negatives)
    if block is not None:
        # Leaving a block out removes every pair in which one of its windows takes part.
        of_positive, of_negative = 1 + block[positive], 1 + block[~positive]
        losses = len(positives) - below(negatives, positives)
        ordered_out += np.bincount(of_positive, wins, size) + np.bincount(of_negative, losses, size)
        own_positives = np.bincount(of_positive, minlength=size)
        own_negatives = np.bincount(of_negative, minlength=size)
        pairs_out += own_positives * len(negatives) + own_negatives * len(positives)
        # Pairs within one block have been counted twice.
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
    """Each metric, on all windows and then without each block. NaN where it is undefined."""
    f1 = ratio(2 * sums["hits"], sums["actual"] + sums["predicted"])
    found = {
        "accuracy": ratio(sums["right"], sums["windows"]),
        "macro_f1": _macro(f1, sums["actual"][0] > 0),
        "loss": ratio(sums["loss"], sums["windows"]),
    }
    if "overconfidence" in sums:
        found[CALIBRATION_ERROR] = ratio(np.abs(sums["overconfidence"]).sum(1), sums["windows"])
    recall = ratio(sums["recalled"], sums["labelled"])
    if "pairs" in sums:
        areas = ratio(sums["ordered"], sums["pairs"])
        found[AUROC] = _macro(areas, sums["pairs"][0] > 0)
        found |= {auroc_of(label): areas[:, index] for index, label in enumerate(labels)}
        negatives = sums["windows"][:, None] - sums["actual"]
        alarms = ratio(np.maximum(sums["predicted"] - sums["hits"], 0), negatives)
        found |= {false_alarms_of(label): alarms[:, index] for index, label in enumerate(labels)}
    else:
        found[BALANCED] = ratio(np.nansum(recall, 1), np.isfinite(recall).sum(1))
    return found | {recall_of(label): recall[:, index] for index, label in enumerate(labels)}
