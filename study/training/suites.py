"""Scoring a trained final on its test suites."""

import math
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from study.core.method import Method
from study.core.split import Distortion
from study.core.windows import Windows
from study.models.base import on_any_batch
from study.store.predictions import Predictions
from study.training.fit import Fit

FEATURE_WINDOWS = 400
FEATURE_COLUMNS = 128
LATENCY_RUNS = 7


@contextmanager
def optional(extra: str) -> Iterator[None]:
    """A job does without an extra that fails, and says so in its log."""
    try:
        yield
    except Exception as error:
        print(f"This model has no {extra}. {type(error).__name__}: {error}", file=sys.stderr)


def predict_suites(fit: Fit) -> dict[str, Predictions]:
    found = {}
    for index, (suite, windows) in enumerate(fit.split.suites):
        probabilities = fit.probabilities(fit.fronts(windows, suite.distortion))
        adapted = {}
        for method in fit.spec.adapted:
            if (answers := _adapted(fit, method, windows, suite.distortion)) is not None:
                adapted[method.name] = answers
        features = rows = None
        if index == 0 and fit.spec.keep_features:
            with optional("feature map"):
                chosen = np.arange(0, len(windows), math.ceil(len(windows) / FEATURE_WINDOWS))
                features, rows = _features(fit, windows.take(chosen)), chosen
        place = windows.recordings[:, 0], windows.position
        found[suite.name] = Predictions(
            *place, windows.target, probabilities, adapted, features, rows
        )
    return found


def _adapted(
    fit: Fit, method: Method, windows: Windows, distortion: Distortion
) -> np.ndarray | None:
    """The answers once the method has seen windows like these, without their labels.

    The model then gets its weights and buffers back.
    """
    if not fit.epochs:
        return None
    saved = {name: tensor.clone() for name, tensor in fit.model.state_dict().items()}
    seen = _unlabelled_for(windows, fit.split.unlabelled)
    # Suites are in class order, which would give the labels away and skew each batch.
    mixed = seen.take(np.random.default_rng(0).permutation(len(seen)))
    batches = (inputs for inputs, _ in fit.fronts(mixed, distortion))
    if method.plugin.module.adapt(fit.model, batches) is False:
        return None
    answers = fit.probabilities(fit.fronts(windows, distortion))
    fit.model.load_state_dict(saved)
    return answers


def _unlabelled_for(suite: Windows, unlabelled: Windows | None) -> Windows:
    """What a method adapts to before a suite is scored.

    These are the unlabelled windows of the suite's recordings, or all of them if it has none.
    Only a split that sets no windows aside gives the method the scored ones.
    """
    if unlabelled is None:
        return suite
    own = np.isin(unlabelled.recordings[:, 0], suite.recordings[:, 0])
    return unlabelled.take(own) if own.any() else unlabelled


@torch.no_grad()
def _features(fit: Fit, windows: Windows) -> np.ndarray:
    """What the head reads, for the report's map. Wide layers are projected at random."""

    def read(inputs: torch.Tensor) -> torch.Tensor:
        # A model without parameters has no head to give outputs.
        return (
            fit.model.features_and_outputs(inputs)[0] if fit.epochs else fit.model.features(inputs)
        )

    batches = [on_any_batch(read, inputs).cpu() for inputs, _ in fit.fronts(windows)]
    features = torch.cat(batches).reshape(len(windows), -1).float()
    if not features.isfinite().all():
        raise ValueError("Some features are not finite.")
    if features.shape[1] > FEATURE_COLUMNS:
        seeded = torch.Generator().manual_seed(0)
        features = features @ torch.randn(features.shape[1], FEATURE_COLUMNS, generator=seeded)
    return features.numpy()


@torch.no_grad()
def latency_ms(fit: Fit) -> float:
    """The median time of one window through the whole model."""
    ((window, context),) = fit.signals.batches(fit.split.train.take(slice(1)), fit.spec.task, 1)
    model = fit.model.eval()
    times = []
    for _ in range(LATENCY_RUNS):
        began = time.perf_counter()
        model(window, context).cpu()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)
