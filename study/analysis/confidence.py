"""The calibration of each final, and how well its confidence tells right answers from wrong."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from study.core.calibration import Calibration
from study.store.calibrating import fitted
from study.store.deployments import trained_spans
from study.store.folder import Study
from study.store.held_out import read_held_out
from study.store.manifest import Cell
from study.store.records import Final, Trial

STEPS = 100
"""Confidences are counted in steps of one percent."""
BINS = 10
"""Reliability and the calibration error compare them with accuracy in so many equal bins."""


def calibrations(study: Study, cell: Cell, trial: Trial) -> dict[str, Calibration | None]:
    """By split, the calibration of the trial's finals. It comes from the trial's held-out outputs.

    Where one search serves many splits, each split may use only those of its training recordings.
    """
    task, parts = study.manifest.task(cell.task), read_held_out(study, trial)
    finals: dict[str, Final] = {final.split: final for final in study.finals_of_trial(trial)}
    if task.protocol.nested or not parts:
        return dict.fromkeys(finals, fitted(parts, task.data.recordings))
    found = {}
    for split, final in finals.items():
        trained = trained_spans(study, cell, final)[:, 0]
        found[split] = fitted([part.of(trained) for part in parts], task.data.recordings)
    return found


def by_confidence(confidence: np.ndarray, right: np.ndarray) -> np.ndarray:
    """For each step: the share of the windows, of the right ones, and their summed confidence."""
    step = np.minimum((confidence * STEPS).astype(int), STEPS - 1)
    sums = [np.bincount(step, weights, STEPS) for weights in (None, right, confidence)]
    return np.stack(sums) / len(step)


def pooled(parts: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
    """Each part weighs the same, and within it each test set."""
    return np.asarray(np.mean([np.mean(part, 0) for part in parts], 0))


class Reliability(NamedTuple):
    """For each bin that holds windows."""

    confidence: np.ndarray
    accuracy: np.ndarray
    share: np.ndarray


def reliability(counts: np.ndarray) -> Reliability:
    share, right, confidence = counts.reshape(3, BINS, -1).sum(2)
    used = share > 0
    return Reliability(confidence[used] / share[used], right[used] / share[used], share[used])


class Coverage(NamedTuple):
    """What becomes of the answers if those below each least confidence are withheld."""

    least_confidence: np.ndarray
    answered: np.ndarray
    error: np.ndarray
    """The share of wrong answers among those that are given."""


def coverage(counts: np.ndarray) -> Coverage:
    steps = np.flatnonzero(counts[0])[::-1]
    answered, right = np.cumsum(counts[:2, steps], 1)
    return Coverage(steps / STEPS, answered, np.maximum(1 - right / answered, 0))
