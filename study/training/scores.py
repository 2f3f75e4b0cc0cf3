"""Scores of probabilities against targets, as the search sees them."""

from typing import NamedTuple

import numpy as np

from study.core.ranks import below

_FLOOR = 1e-7


class Scores(NamedTuple):
    score: float
    loss: float
    objective: float


def _auroc(values: np.ndarray, positive: np.ndarray) -> float:
    negatives = values[~positive]
    return float(below(values[positive], negatives).mean() / len(negatives))


def scores(probabilities: np.ndarray, target: np.ndarray) -> Scores:
    """Accuracy, or macro AUROC for flags, with the log loss.

    The objective is the score less a penalty that grows with the loss and stays under one
    window's worth of accuracy, so that it orders trials that tie and no others.
    """
    probabilities = probabilities.astype(np.float64)
    if target.ndim == 1:
        score = float(np.mean(probabilities.argmax(1) == target))
        given = probabilities[np.arange(len(target)), target]
    else:
        columns = zip(probabilities.T, target.T > 0, strict=True)
        score = float(np.mean([_auroc(p, yes) for p, yes in columns if 0 < yes.sum() < len(yes)]))
        given = np.where(target > 0, probabilities, 1 - probabilities)
    loss = float(-np.log(np.maximum(given, _FLOOR)).mean())
    return Scores(score, loss, score + float(np.expm1(-loss)) / len(target))
