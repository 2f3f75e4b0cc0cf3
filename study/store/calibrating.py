"""Fitting a calibration to held-out outputs. docs/statistics.md gives the reasons.

Windows of one bearing or recording are far from independent, so each such unit counts as one
observation. Every number is the mean of its posterior on a grid, which stays finite when the
outputs are perfect and falls back on the prior when the units are few.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import get_args

import numpy as np

from study.core.calibration import FLOOR, Calibration, HeldOutUnit, bounded, log_odds
from study.core.recording import Recording
from study.core.split import NOISE
from study.store.held_out import HeldOut

LOG_TEMPERATURES = np.linspace(-2, 3, 41)
TEMPERATURE_SPREAD = 0.7
"""The prior's standard deviation of the temperature's logarithm, around that of 1."""

LOG_ODDS = np.linspace(-9.2, 9.2, 93)
"""The grid of thresholds, and the bins that the outputs of a yes/no label are counted in."""
THRESHOLD_SPREAD = 1.5
"""The prior's standard deviation of a threshold's log odds, around the label's share in training.

Where the outputs are true probabilities, that share balances misses and false alarms.
"""


def fitted(parts: Sequence[HeldOut], recordings: Sequence[Recording]) -> Calibration | None:
    """Added noise takes no part, for a confidence is about signals like the study's own."""
    parts = [part for part in parts if len(part.target)]
    parts = [part for part in parts if part.group != NOISE] or parts
    if not parts:
        return None
    unit = min((_unit_of(part, recordings) for part in parts), key=get_args(HeldOutUnit).index)
    indices, rows = np.unique(np.concatenate([p.recording for p in parts]), return_inverse=True)
    by_bearing = unit in ("bearing", "rig")
    names = [recordings[i].unit("bearing" if by_bearing else "recording") for i in indices.tolist()]
    distinct, units = np.unique(names, return_inverse=True)
    target = np.concatenate([part.target for part in parts])
    outputs = np.concatenate([part.outputs for part in parts]).astype(np.float64)
    # Half an error more than was seen, as Jeffreys' prior has it.
    least_error = 0.5 / (len(distinct) + 1)
    thresholds: tuple[float, ...] = ()
    if target.ndim == 1:
        temperature = _for_classes(outputs, target, units[rows], least_error)
    else:
        shares = np.mean([part.shares for part in parts], 0)
        temperature, thresholds = _for_flags(outputs, target > 0, units[rows], shares, least_error)
    return Calibration(
        temperature=temperature,
        thresholds=thresholds,
        least_error=least_error,
        unit=unit,
        units=len(distinct),
    )


def _unit_of(part: HeldOut, recordings: Sequence[Recording]) -> HeldOutUnit:
    held = [recordings[index] for index in np.unique(part.recording).tolist()]
    trained = [recordings[index] for index in part.trained.tolist()]
    if np.isin(part.recording, part.trained).any():
        return "time"
    rigs = {recording.rig for recording in held}
    if None not in rigs and rigs.isdisjoint(recording.rig for recording in trained):
        return "rig"
    bearings = {recording.bearing for recording in held}
    if None not in bearings and bearings.isdisjoint(recording.bearing for recording in trained):
        return "bearing"
    names = {recording.unit("recording") for recording in held}
    return "recording" if names.isdisjoint(r.unit("recording") for r in trained) else "time"


def _for_classes(
    outputs: np.ndarray, target: np.ndarray, units: np.ndarray, least_error: float
) -> float:
    weights, logs = _unit_weights(units), np.log(outputs + FLOOR)
    evidence = []
    for temperature in np.exp(LOG_TEMPERATURES):
        powers = np.exp(logs / temperature)
        right = powers[np.arange(len(target)), target] / powers.sum(1)
        evidence.append(weights @ np.log(bounded(right, outputs.shape[1], least_error)))
    temperature = float(np.exp(_temperature_posterior(np.array(evidence)) @ LOG_TEMPERATURES))
    if len(np.unique(target)) < outputs.shape[1]:
        # Whatever the model keeps for a class that these windows lack would pass for timidity.
        return max(temperature, 1.0)
    return temperature


def _for_flags(
    outputs: np.ndarray,
    flags: np.ndarray,
    units: np.ndarray,
    shares: np.ndarray,
    least_error: float,
) -> tuple[float, tuple[float, ...]]:
    """One temperature for all labels, and a threshold for each."""
    yes, no = _log_likelihoods(least_error)
    bins = np.digitize(log_odds(outputs), (LOG_ODDS[1:] + LOG_ODDS[:-1]) / 2)
    joint = []
    for own_bins, positive, usual in zip(bins.T, flags.T, log_odds(shares), strict=True):
        with_fault, without = _balanced_counts(own_bins, positive, units)
        prior = -0.5 * ((LOG_ODDS - usual) / THRESHOLD_SPREAD) ** 2
        joint.append(np.exp(_from_peak(yes @ with_fault + no @ without + prior)) + 1e-300)
    by_temperature = _temperature_posterior(np.log(np.sum(joint, 2)).sum(0))
    odds = np.exp([by_temperature @ (table @ LOG_ODDS / table.sum(1)) for table in joint])
    thresholds = (odds * (1 + FLOOR) - FLOOR) / (1 + odds)
    return float(np.exp(by_temperature @ LOG_TEMPERATURES)), tuple(thresholds.tolist())


@lru_cache(maxsize=16)
def _log_likelihoods(least_error: float) -> tuple[np.ndarray, np.ndarray]:
    """Of a yes and of a no, by temperature, threshold and bin of the output."""
    margins = (LOG_ODDS - LOG_ODDS[:, None]) / np.exp(LOG_TEMPERATURES)[:, None, None]
    yes = bounded(1 / (1 + np.exp(-margins)), 2, least_error)
    return np.log(yes), np.log(1 - yes)


def _balanced_counts(bins: np.ndarray, positive: np.ndarray, units: np.ndarray) -> np.ndarray:
    """The units in each bin, with the label and without it. Both sides weigh the same."""
    counts = np.zeros((2, len(LOG_ODDS)))
    if positive.all() or not positive.any():
        return counts
    for side, rows in enumerate((positive, ~positive)):
        counts[side] = np.bincount(bins[rows], _unit_weights(units[rows]), len(LOG_ODDS))
    sizes = counts.sum(1, keepdims=True)
    harmonic_mean = 2 / (1 / sizes).sum()
    return np.asarray(counts / sizes * harmonic_mean)


def _unit_weights(units: np.ndarray) -> np.ndarray:
    """A weight for each window, so that each unit's add up to 1."""
    return 1 / np.bincount(units)[units]


def _temperature_posterior(log_evidence: np.ndarray) -> np.ndarray:
    weights = np.exp(_from_peak(log_evidence - 0.5 * (LOG_TEMPERATURES / TEMPERATURE_SPREAD) ** 2))
    return np.asarray(weights / weights.sum())


def _from_peak(logs: np.ndarray) -> np.ndarray:
    return np.asarray(logs - logs.max())
