"""Check values: a model's outputs on fixed windows, kept with its weights.

If a model gives other outputs after its weights are loaded, its code has changed in a way that
the weights were not trained for.
"""

import json
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from study.core.task import Task
from study.models.base import Network
from study.training.distortions import centred

KEY = "check_values"
"""Their name in the metadata of a weights file."""
WINDOWS = 8
MOST_COLUMNS = 64
TOLERANCE = 1e-3
"""The share of a column's largest value by which processors may differ."""
OUTLIERS = 2
"""So many windows may differ by more, because rounding can send one down another tree branch."""


def fixed_inputs(task: Task, count: int) -> tuple[Tensor, Tensor]:
    """Noise with ringing impacts, at several speeds and levels, and its context.

    Stored check values belong to these very inputs, so they must never change.
    """
    rng = np.random.RandomState(0)  # NumPy promises that this generator's numbers stay the same.
    pitch, period, gain = rng.uniform((0.3, 30, 0.05), (2.8, 200, 1), (count, 3)).T[..., None, None]
    place = np.arange(task.window)
    impacts = 4 * np.sin(pitch * place) * np.exp(-(place % period) / 8)
    windows = gain * (impacts + rng.standard_normal((count, task.channels, task.window)))
    context = np.tile([0, 5.415, 3.585, 2.357, 0.398], (count, 1))
    context[:, 0] = rng.uniform(1700, 1800, count)
    return centred(torch.from_numpy(windows).float()), torch.from_numpy(context).float()


@torch.no_grad()
def check_values(model: Network) -> np.ndarray:
    """A row for each fixed window: the probabilities, and the numbers that they come from.

    Probabilities alone would hide much, since a trained model's are often all 0 or 1.
    """
    windows, context = fixed_inputs(model.task, WINDOWS)
    features = model.eval().features(model.front(windows, context))
    inner = model.forest_input(features, context) if model.forest else model.head(features)
    tables = model.decide(features, context), inner.flatten(1)
    thinned = [table[:, :: 1 + table.shape[1] // MOST_COLUMNS].float() for table in tables]
    return torch.cat(thinned, 1).numpy()


def as_metadata(model: Network) -> dict[str, str] | None:
    """What to store with the weights. A model that answers at random has no check values."""
    values = check_values(model)
    if not (np.isfinite(values).all() and np.array_equal(values, check_values(model))):
        return None
    return {KEY: json.dumps(values.tolist())}


def passes(model: Network, metadata: Mapping[str, str] | None) -> bool:
    """Whether a model gives the check values of its weights file, if that has any."""
    if not metadata or KEY not in metadata:
        return True
    return _agree(np.array(json.loads(metadata[KEY])), check_values(model))


def _agree(stored: np.ndarray, found: np.ndarray) -> bool:
    if stored.shape != found.shape:
        return False
    allowed = TOLERANCE * (np.abs(stored).max(0) + 0.1)
    close = (np.abs(found - stored) <= allowed).all(1)
    return int(np.count_nonzero(~close)) <= OUTLIERS
