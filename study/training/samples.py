"""Samples of a model's behaviour: a few numbers from a very short training on fixed windows.

Any change of this file's inputs moves the numbers, and so starts every cell afresh.
"""

import json
import sys
from dataclasses import replace
from importlib.resources import files
from typing import Any

import numpy as np
import torch
import yaml

from study.core.split import Distortion, Split
from study.core.task import Task
from study.core.windows import Windows
from study.models.cpu import machine
from study.settings.sections import Settings
from study.store.records import Value
from study.training.behaviour import OWN, Row, read_table
from study.training.check_values import check_values, fixed_inputs
from study.training.fit import Fit
from study.training.recipe import RECIPE_SETTINGS
from study.training.signals import Signals
from study.training.spec import Architecture, Spec

WINDOWS = 8
SLACK = 64
CLASSES = Task(1100, 1, ("normal", "inner-7", "outer-7", "ball-7"), 12000)
YES_OR_NO = Task(1024, 2, ("inner", "outer", "ball"), 12000, multilabel=True)

SMOOTH = Architecture(
    "smooth",
    b"""
from torch import nn
def build(task):
    first = nn.Linear(task.channels * task.window, 4)
    return nn.Sequential(nn.Flatten(), first, nn.Tanh(), nn.Linear(4, task.classes))
""",
)
"""Rounding does not grow in this model, so it can be trained long enough to show the optimiser."""

LAYERED = Architecture(
    "layered",
    b"""
from torch import nn
from study.models.layers import Conv, Dense, Dropout, MaxPool, Mean
from study.models.signals import SignalNetwork
def build(task):
    body = nn.Sequential(Conv(task.channels, 8, 9, stride=4, pool=2), MaxPool(2), Mean())
    return SignalNetwork(task, body, nn.Sequential(Dropout(0.2), Dense(8, task.classes)))
""",
)


def sample(name: str) -> Row:
    """The numbers of a model in each form of the layers that this machine has."""
    torch.set_num_threads(1)
    listed = read_table()["models"].get(name)
    settings = listed["settings"] if listed else _ends_of_space(name)
    architecture = LAYERED if name == OWN else Architecture(name)
    numbers = {"plain": _numbers(architecture, settings, compiled=False)}
    if machine.compiled():
        numbers["compiled"] = _numbers(architecture, settings, compiled=True)
    return {"settings": settings, "numbers": numbers}


def _ends_of_space(name: str) -> list[dict[str, Value]]:
    """Two configurations: every setting at its first or lowest value, and at its last."""
    if name == OWN:
        return [{}, {}]
    space = yaml.safe_load((files("search_spaces") / f"{name}.yaml").read_bytes()).get("space", {})
    ends = {key: _ends(given) for key, given in space.items() if key not in RECIPE_SETTINGS}
    return [{key: values[end] for key, values in ends.items()} for end in (0, -1)]


def _ends(given: Any) -> list[Value]:
    if isinstance(given, list):
        return given
    if not isinstance(given, dict):
        return [given]
    if "low" in given:
        return [given["low"], given["high"]]
    return given.get("choices") or [given["default"]]


def _numbers(
    architecture: Architecture, settings: list[dict[str, Value]], compiled: bool
) -> list[float]:
    numbers = []
    common = Settings(seed=0, compiled=compiled, batch_size=WINDOWS, epochs=2, schedule="constant")
    for task, values in zip((CLASSES, YES_OR_NO), settings, strict=True):
        # In a deep network Adam magnifies rounding, so it takes only two very small steps.
        spec = Spec(architecture, task, common, values | {"learning_rate": 1e-6}, 0, ())
        fit, found = _trained(spec)
        numbers += found
        if fit.epochs:
            numbers += _optimiser_numbers(spec)
    return [float(f"{number:.6g}") for number in numbers]


def _optimiser_numbers(spec: Spec) -> list[float]:
    changes: dict[str, Any] = {"batch_size": 3, "epochs": 10}
    if not spec.task.multilabel:
        changes |= {"schedule": "cosine", "augment_noise": (0, 10)}
    settings = spec.settings.model_copy(update=changes)
    values: dict[str, Value] = {"learning_rate": 0.002, "weight_decay": 1.0}
    return _trained(replace(spec, architecture=SMOOTH, settings=settings, values=values))[1]


def _trained(spec: Spec) -> tuple[Fit, list[float]]:
    """The fit, with its last losses and a summary of its outputs."""
    windows, signals = _data(spec.task)
    fit = Fit(spec, Split(windows), signals)
    # A part whose weights start at 0 would not show in so short a training.
    for parameter in fit.model.parameters():
        if not parameter.any():
            parameter.data = 0.05 * torch.arange(parameter.numel()).sin().view_as(parameter)
    numbers = [fit.train_epoch(number) for number in range(fit.epochs)][-2:]
    fit.grow_forest()
    noisy = [inputs.numpy() for inputs, _ in fit.fronts(windows, Distortion((0,)))]
    numbers.append(_size(np.concatenate(noisy)))
    outputs, classes = check_values(fit.model), spec.task.classes
    # The logarithm keeps one large column, such as the speed, from hiding the others.
    inner = np.log1p(1000 * np.abs(outputs[:, classes:]))
    numbers += [_size(outputs[:, :classes]), *(_size(row) for row in inner[:3])]
    return fit, numbers


def _size(values: np.ndarray) -> float:
    """A root mean square with uneven weights, so that the order of the values counts too."""
    weights = 1 + np.sin(np.arange(values.size))
    return float(np.sqrt(np.mean(weights * values.ravel().astype(float) ** 2)))


def _data(task: Task) -> tuple[Windows, Signals]:
    length = task.window + SLACK
    stretches, context = fixed_inputs(replace(task, window=length), WINDOWS)
    rows = np.arange(WINDOWS * task.channels).reshape(WINDOWS, task.channels)
    target = np.arange(WINDOWS) % task.classes
    windows = Windows(
        recordings=rows,
        start=rows * length,
        position=np.zeros(WINDOWS, int),
        slack=np.full(WINDOWS, SLACK),
        target=np.eye(task.classes, dtype=np.float32)[target] if task.multilabel else target,
        context=context.numpy(),
    )
    return windows, Signals(stretches.numpy().ravel() + 1, torch.device("cpu"))


if __name__ == "__main__":
    print(json.dumps(sample(sys.argv[1])))
