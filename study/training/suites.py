"""Scoring a trained final on its test suites."""

import math
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch.nn.modules.batchnorm import _BatchNorm

from study.data.windows import Windows
from study.models.base import on_any_batch
from study.store.folder import Predictions
from study.training.fit import Fit

FEATURE_WINDOWS = 400
FEATURE_COLUMNS = 128
LATENCY_RUNS = 7


@contextmanager
def optional(extra: str) -> Iterator[None]:
    """A final does without an extra that fails, and says so in its log."""
    try:
        yield
    except Exception as error:
        print(f"This final has no {extra}. {type(error).__name__}: {error}", file=sys.stderr)


def predict_suites(fit: Fit) -> dict[str, Predictions]:
    adapts = fit.spec.settings.adabn and bool(_norms(fit))
    found = {}
    for index, (suite, windows) in enumerate(fit.split.suites):
        probabilities = fit.probabilities(fit.fronts(windows, suite.snr))
        adapted = features = rows = None
        if adapts:
            with _adapted_to(fit, windows, suite.snr):
                adapted = fit.probabilities(fit.fronts(windows, suite.snr))
        if index == 0 and fit.spec.keep_features:
            with optional("feature map"):
                chosen = np.arange(0, len(windows), math.ceil(len(windows) / FEATURE_WINDOWS))
                features, rows = _features(fit, windows.take(chosen)), chosen
        place = windows.recordings[:, 0], windows.position
        found[suite.name] = Predictions(
            *place, windows.target, probabilities, adapted, features, rows
        )
    return found


def _norms(fit: Fit) -> list[_BatchNorm]:
    return [m for m in fit.model.modules() if isinstance(m, _BatchNorm) and m.track_running_stats]


@contextmanager
def _adapted_to(fit: Fit, windows: Windows, snr: float | None) -> Iterator[None]:
    """AdaBN: for a while, batch norm uses the statistics of these windows. It reads no label."""
    norms = _norms(fit)
    saved = [(n.momentum, {k: t.clone() for k, t in n.state_dict().items()}) for n in norms]
    # Suites are in class order, and a batch of one class would have too small a variance.
    mixed = windows.take(np.random.default_rng(0).permutation(len(windows)))
    seen = 0
    with torch.no_grad():
        for inputs, _ in fit.fronts(mixed, snr):
            seen += len(inputs)
            for norm in norms:
                norm.train().momentum = len(inputs) / seen
            if len(inputs) > 1:
                fit.model.logits(inputs)
    yield
    for norm, (momentum, state) in zip(norms, saved, strict=True):
        norm.momentum = momentum
        norm.load_state_dict(state)


@torch.no_grad()
def _features(fit: Fit, windows: Windows) -> np.ndarray:
    """What the head reads, for the report's map. Wide layers are projected at random."""
    batches = [on_any_batch(fit.model.features, inputs).cpu() for inputs, _ in fit.fronts(windows)]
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
    ((window, context),) = fit.signals.batches(
        fit.split.train.take(slice(1)), fit.spec.task.window, 1
    )
    model = fit.model.eval()
    times = []
    for _ in range(LATENCY_RUNS):
        began = time.perf_counter()
        model(window, context).cpu()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)
