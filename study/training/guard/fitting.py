"""The guard's statistics, from the signal that a model was trained on. They need no model."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from study.core.task import Task
from study.core.windows import Windows
from study.training.guard.checks import (
    ASPECTS,
    FAR,
    aspects_of,
    beyond_scatter,
    features_of,
    same_class,
    soundness_of,
)
from study.training.guard.descriptors import Description, Descriptors, clipped_share
from study.training.guard.grouping import Grouping
from study.training.signals import Signals

ALLOWANCES = {
    "shape": 4.0,
    "power": 5.0,
    "rhythm": 3.0,
    "level": 6.0,
    "speed": 0.83,  # 10%
    "geometry": 0.17,  # 2%
}
"""In dB, the least that is allowed: what another load or day does to one mounted bearing."""
ACROSS_RIGS = 3.0
"""A few rigs understate how much rigs differ, so the least allowances are this many times wider."""
COVERAGE = 0.98
"""The share of the left-out recordings that each allowance has to cover."""
OWN_WINDOWS = 0.75
"""A recording's scatter is the distance from its mean that this share of its windows keep."""
NOISE_WINDOWS = 0.95
"""It is at least the distance that this share of the windows of white noise keep."""
FEW_WINDOWS = 3
"""The mean of fewer windows says little about the rest of their recording."""

LEAST_ABOVE_HUM_DB = -40.0
LEAST_STRUCTURE = 1.5
BAND_MARGIN_DB = 15.0
MOST_CLIPPED = 0.002
LEAST_CLIPPED_SAMPLES = 4

MOST_WINDOWS = 2048
MOST_RECORDINGS = 512
BATCH = 64


@torch.no_grad()
def statistics(
    signals: Signals, windows: Windows, task: Task, grouping: Grouping
) -> dict[str, np.ndarray]:
    """What `Guard` is built from: a mean description of each training recording, and limits."""
    windows, complete = _sample(windows, grouping)
    descriptors = Descriptors(task.window, task.sample_rate, grouping.top)
    described, clipped = [], []
    for batch, _ in signals.batches(windows, replace(task, level=True), BATCH):
        described.append(descriptors(batch.cpu()))
        clipped.append(clipped_share(batch.cpu()))
    description = Description(*map(torch.cat, zip(*described, strict=True)))
    aspects = aspects_of(description, torch.tensor(windows.context, dtype=torch.float32))

    signal = windows.recordings[:, 0]
    _, first, owner = np.unique(grouping.recordings[signal], return_index=True, return_inverse=True)
    members = [torch.from_numpy(np.flatnonzero(owner == index)) for index in range(len(first))]
    targets = torch.tensor(windows.target[first])
    targets = targets.float() if task.multilabel else torch.eye(task.classes)[targets.long()]
    noise = _white_noise(descriptors, task)
    means = {
        name: torch.stack([aspects[name][rows].mean(0) for rows in members]) for name in ASPECTS
    }
    scatter = _scatter(aspects, members, noise)

    units = grouping.units[signal[first]]
    sparse = np.median([len(rows) for rows in members]) < FEW_WINDOWS
    if grouping.unit == "time" and (sparse or not complete):
        units = np.arange(len(first))  # Many test windows are then of recordings without a mean.
    distances = torch.stack(
        [beyond_scatter(aspects[n], means[n], scatter[:, i]) for i, n in enumerate(ASPECTS)], -1
    )
    typical = torch.stack([distances[rows].median(0).values for rows in members])
    allowances = _allowances(typical, targets, units, grouping.unit == "rig")

    tensors = means | {"targets": targets, "scatter": scatter, "allowances": allowances}
    tensors |= _limits(description, torch.cat(clipped), noise, task, grouping.unit == "rig")
    # A new bearing need not resemble those of its class. Only its machine has to be familiar.
    facts = {"top": grouping.top, "any_class": grouping.unit in ("bearing", "rig")}
    return {name: np.asarray(values) for name, values in (tensors | facts).items()}


def _sample(windows: Windows, grouping: Grouping) -> tuple[Windows, bool]:
    """A bounded part of the windows with every class, and whether it has all their recordings."""
    rng = np.random.default_rng(0)
    recordings = grouping.recordings[windows.recordings[:, 0]]
    numbers, first = np.unique(recordings, return_index=True)
    kept = numbers[_in_turns(windows.target[first], rng)[:MOST_RECORDINGS]]
    rows = np.flatnonzero(np.isin(recordings, kept))
    rows = rows[_in_turns(recordings[rows], rng)[:MOST_WINDOWS]]
    return windows.take(np.sort(rows)), len(kept) == len(numbers)


def _in_turns(groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random order of the rows in which the groups take turns."""
    numbers = np.unique(groups, axis=0, return_inverse=True)[1].ravel()
    turns = np.empty(len(numbers), int)
    for number in range(numbers.max() + 1):
        rows = np.flatnonzero(numbers == number)
        turns[rows] = rng.permutation(len(rows))
    return np.argsort(turns, kind="stable")


def _white_noise(descriptors: Descriptors, task: Task) -> Description:
    seeded = torch.Generator().manual_seed(0)
    return descriptors(torch.randn(BATCH, task.channels, task.window, generator=seeded))


def _scatter(aspects: dict[str, Tensor], members: list[Tensor], noise: Description) -> Tensor:
    """(recordings, aspects): the squared distance from the mean that chance gives a window."""

    def own(values: Tensor, share: float = OWN_WINDOWS) -> Tensor:
        return (values - values.mean(0)).square().mean(1).quantile(share)

    of_noise = aspects_of(noise, torch.zeros(BATCH, 5))
    least = torch.stack([own(of_noise[name], NOISE_WINDOWS) for name in ASPECTS])
    found = torch.stack([torch.stack([own(aspects[n][rows]) for n in ASPECTS]) for rows in members])
    # The mean of a few windows is itself uncertain.
    counts = torch.tensor([len(rows) for rows in members])
    return torch.maximum(found, least) * (1 + 1 / counts[:, None])


def _allowances(typical: Tensor, targets: Tensor, units: np.ndarray, across_rigs: bool) -> Tensor:
    """Wide enough for each recording to be like one of its class in another unit.

    `typical` is (recordings, recordings, aspects), from one's windows to the other's mean.
    """
    least = torch.tensor([ALLOWANCES[name] for name in ASPECTS])
    if across_rigs:
        least *= ACROSS_RIGS
        # Each rig brings a speed and a bearing of its own.
        least[[ASPECTS.index("speed"), ASPECTS.index("geometry")]] = FAR
    comparable = (same_class(targets, targets) > 0) & torch.from_numpy(units[:, None] != units)
    rows = torch.nonzero(comparable.any(1))[:, 0]
    if not len(rows):
        return least
    worst = (typical[rows] / least).amax(-1).masked_fill(~comparable[rows], torch.inf)
    needed = typical[rows, worst.argmin(1)].quantile(COVERAGE, dim=0)
    # The next unit may well lie further out than all of a few.
    margin = 1 + 2 / len(np.unique(units[rows.numpy()]))
    return torch.maximum(least, margin * needed)


def _limits(
    description: Description, clipped: Tensor, noise: Description, task: Task, across_rigs: bool
) -> dict[str, Tensor]:
    """The limits of a sound signal. Each gives way where the training signals break it."""
    usual_rhythm = noise.rhythm.mean()
    chance = [feature.mean().clamp(min=1e-3) for feature in features_of(noise, usual_rhythm)]
    of_noise = torch.stack([*chance, usual_rhythm])
    lowest = [values.quantile(0.01) for values in soundness_of(description, of_noise)]
    margin = BAND_MARGIN_DB * (2 if across_rigs else 1)
    least = [
        (lowest[0] - margin).clamp(max=LEAST_ABOVE_HUM_DB),
        (0.8 * lowest[1]).clamp(max=LEAST_STRUCTURE),
        lowest[2] - margin,
    ]
    most_clipped = max(MOST_CLIPPED, LEAST_CLIPPED_SAMPLES / task.window)
    return {
        "noise": of_noise,
        "least": torch.stack(least),
        "most_clipped": (2 * clipped.quantile(0.99)).clamp(min=most_clipped),
    }
