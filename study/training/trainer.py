"""Trials and finals, start to end. A trainer is reused for many of them."""

import gc
import time
import traceback
from collections.abc import Generator, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch

from study.core.rungs import rung_epochs
from study.core.split import Split
from study.models.base import Network
from study.store.held_out import HeldOut
from study.store.records import Epoch
from study.training import check_values
from study.training.fit import Diverged, Fit
from study.training.flops import count_flops
from study.training.guard.fitting import statistics
from study.training.hardware import prepare
from study.training.models import to_bytes
from study.training.scores import Scores, scores
from study.training.signals import Signals
from study.training.spec import Deploying, Progress, Spec
from study.training.suites import latency_ms, optional, predict_suites

CURVE_POINTS = 4


class Trainer:
    """`gpu_share` is the part of a card that it may fill; at 0 it trains on the CPU."""

    def __init__(self, samples: np.ndarray, threads: int = 1, gpu_share: float = 0) -> None:
        device, self._device_name = prepare(threads, gpu_share)
        self._signals = Signals(samples, device)
        self._threads = threads
        self._warmed: tuple | None = None
        self._counted: tuple[tuple, int] | None = None

    def use(self, samples: np.ndarray) -> None:
        """Take another task's samples in place of the present ones."""
        self._signals = Signals(samples, self._signals.device)

    def run(self, spec: Spec) -> Iterator[Progress]:
        """Progress at each rung or checkpoint, then the outcome.

        Whatever the model raises is an outcome too. Only a broken CUDA context is raised, since
        it spoils this process for good.
        """
        fields: dict[str, Any] = {"device": self._device_name, "threads": self._threads}
        try:
            if spec.deploying is not None:
                yield from self._deployed(spec, spec.deploying, fields)
            elif spec.is_final:
                yield from self._final(spec, fields)
            else:
                yield from self._trial(spec, fields)
            return
        except Diverged:
            outcome = Progress("failed", fields | {"diverged": True})
        except torch.OutOfMemoryError:
            outcome = Progress("out-of-memory", fields | {"error": traceback.format_exc()})
        except (Exception, SystemExit):
            outcome = Progress("failed", fields | {"error": traceback.format_exc()})
        if self._signals.device.type == "cuda":
            gc.collect()
            torch.cuda.synchronize()
            torch.cuda.empty_cache()
        yield outcome

    def _trial(self, spec: Spec, fields: dict[str, Any]) -> Iterator[Progress]:
        fits = [Fit(spec, split, self._signals) for split in spec.splits]
        curve: list[Epoch] = []
        for epoch in _epochs(fits, curve, fields):
            if epoch in spec.rungs:
                yield Progress("running", fields | _summary(curve, spec))
        if fits[0].model.forest is None:
            result, held_out = _summary(curve, spec), _held_out(fits)
        else:
            result, held_out = _best_forest(fits, spec)
        yield Progress("complete", fields | result, held_out=held_out)

    def _trained(self, spec: Spec, fields: dict[str, Any]) -> Generator[Progress, None, Fit]:
        """Train one model to its end, from its checkpoint if it has one."""
        fit = Fit(spec, spec.splits[0], self._signals)
        notes = fit.restore(spec.checkpoint) if spec.checkpoint else {"curve": []}
        curve = [Epoch(**point) for point in notes["curve"]]
        saved = time.monotonic()
        for epoch in _epochs([fit], curve, fields):
            if time.monotonic() - saved > spec.settings.checkpoint_seconds and epoch < fit.epochs:
                notes = {"curve": [asdict(point) for point in curve]}
                checkpoint = None
                with optional("checkpoint"):
                    checkpoint = fit.checkpoint(notes)
                if checkpoint:
                    yield Progress("running", dict(fields), checkpoint=checkpoint)
                saved = time.monotonic()
        fit.grow_forest()
        if fit.model.forest is not None:
            fields["parameters"] += fit.model.forest.fitted_numbers
        return fit

    def _deployed(self, spec: Spec, job: Deploying, fields: dict[str, Any]) -> Iterator[Progress]:
        weights = job.weights
        if weights is None:
            fit = yield from self._trained(spec, fields)
            weights, fields["train_seconds"] = _weights(fit.model), fit.seconds
        held_out = {n: next(self._trial(trial, {})).held_out for n, trial in job.trials.items()}
        fields["has_weights"] = True
        familiar = statistics(self._signals, spec.splits[0].train, spec.task, job.grouping)
        yield Progress(
            "complete", fields, weights=weights, held_out_by_trial=held_out, statistics=familiar
        )

    def _final(self, spec: Spec, fields: dict[str, Any]) -> Iterator[Progress]:
        warm_up_seconds = self._warm_up(spec)
        fit = yield from self._trained(spec, fields)
        predictions = predict_suites(fit)
        fields |= {
            "suites": tuple(suite for suite, _ in fit.split.suites),
            "train_seconds": fit.seconds,
            "compile_seconds": warm_up_seconds + fit.descent.capture_seconds,
            "forest_nodes": fit.model.forest.nodes if fit.model.forest else 0,
            "has_weights": spec.keep_weights,
        }
        with optional("latency"):
            fields["latency_ms"] = latency_ms(fit)
        weights = _weights(fit.model) if spec.keep_weights else None
        if fit.epochs:
            with optional("count of operations"):
                fields["flops"] = self._flops(fit)
        yield Progress("complete", fields, predictions=predictions, weights=weights)

    def _flops(self, fit: Fit) -> int:
        """Finals of one configuration share a count. Counting spoils the model, so it is last."""
        configuration = fit.spec.architecture, fit.spec.task, fit.spec.values
        if self._counted is None or self._counted[0] != configuration:
            self._counted = configuration, count_flops(fit.model)
        return self._counted[1]

    def _warm_up(self, spec: Spec) -> float:
        """One step on a throwaway model, so that no final's time includes loading its kernels."""
        kernels = spec.architecture, spec.task, spec.values, spec.method
        if self._warmed == kernels:
            return 0.0
        began = time.perf_counter()
        train, unlabelled = spec.splits[0].train, spec.splits[0].unlabelled
        rows = np.linspace(0, len(train) - 1, min(spec.recipe.batch_size, len(train))).astype(int)
        brief = replace(spec, settings=spec.settings.model_copy(update={"epochs": 1}))
        if unlabelled is not None:
            unlabelled = unlabelled.take(slice(len(rows)))
        fit = Fit(brief, Split(train.take(rows), unlabelled=unlabelled), self._signals)
        # A schedule that is written for many steps may refuse a single one.
        fit.model.own_schedule = None
        if fit.epochs:
            fit.train_epoch(0)
        if fit.model.forest is not None:
            import sklearn.ensemble  # noqa: F401
        self._warmed = kernels
        return time.perf_counter() - began


def _weights(model: Network) -> bytes:
    """The model's weights file. Its check values are worked out on the CPU, which checks them."""
    metadata = None
    with optional("check values"):
        metadata = check_values.as_metadata(model.cpu())
    return to_bytes(model.state_dict(), metadata)


def _epochs(fits: Sequence[Fit], curve: list[Epoch], fields: dict[str, Any]) -> Iterator[int]:
    """Train the fits side by side from where the curve ends, keeping `fields` up to date."""
    first = fits[0]
    fields["parameters"] = sum(parameter.numel() for parameter in first.model.parameters())
    steps = sum(fit.descent.steps for fit in fits)
    for number in range(len(curve), first.epochs):
        point: dict[str, Any] = {
            "train_loss": float(np.mean([fit.train_epoch(number) for fit in fits]))
        }
        if _validates_after(number + 1, first):
            point |= _validation(fits)
        if first.spec.settings.test_curve and first.split.tests:
            windows = first.split.tests[0][1]
            test = scores(first.probabilities(first.fronts(windows)), windows.target)
            point |= {"test_score": test.score, "test_loss": test.loss}
        curve.append(Epoch(epoch=number + 1, **point))
        fields |= {"curve": tuple(curve), "epochs": len(curve), "steps": len(curve) * steps}
        yield number + 1


def _validates_after(epoch: int, fit: Fit) -> bool:
    """Several suites, or the unlabelled windows, cost too much to be scored after each epoch."""
    spec = fit.spec
    is_cheap = len(fit.split.validation_suites) <= 1 and not _chosen_on_target(spec)
    if is_cheap or spec.settings.objective == "mean":
        return True
    pause = max(fit.epochs // CURVE_POINTS, 2)
    return epoch == fit.epochs or epoch % pause == 0 or epoch in rung_epochs(fit.epochs)


def _chosen_on_target(spec: Spec) -> bool:
    """Whether a trial's objective comes from the unlabelled windows.

    It never does under a method that is ranked as having seen no target data.
    """
    asked = spec.settings.choose_by == "target"
    return asked and spec.method.target_data and not spec.is_final


def _mean(results: Sequence[Sequence[Any]]) -> dict[str, float]:
    if not results:
        return {}
    return dict(zip(Scores._fields, np.mean(results, 0).tolist(), strict=True))


def _validation(fits: Sequence[Fit]) -> dict[str, Any]:
    """The mean over splits and suites. With several suites, also the score on each."""
    results = [fit.validate() for fit in fits]
    found: dict[str, Any] = _mean([one for result in results for one in result.values()])
    if len(results[0]) > 1:
        found["scores"] = {
            group: float(np.mean([result[group].score for result in results]))
            for group in results[0]
        }
    if _chosen_on_target(fits[0].spec):
        found["objective"] = float(np.mean([fit.information() for fit in fits]))
    return found


def _summary(curve: Sequence[Epoch], spec: Spec) -> dict[str, Any]:
    points = curve if spec.settings.objective == "mean" else curve[-1:]
    mean = _mean([(point.score, point.loss, point.objective) for point in points])
    return mean | {"scores": curve[-1].scores}


def _held_out(fits: Sequence[Fit]) -> tuple[HeldOut, ...]:
    """A study without finals deploys nothing, and so needs none."""
    if fits[0].spec.settings.finals:
        with optional("held-out outputs"):
            return tuple(part for fit in fits for part in fit.held_out())
    return ()


def _best_forest(fits: Sequence[Fit], spec: Spec) -> tuple[dict[str, Any], tuple[HeldOut, ...]]:
    """One encoder serves the trial's own forest settings and each alternative."""
    best: dict[str, Any] = {}
    held_out: tuple[HeldOut, ...] = ()
    for changes in ({}, *spec.forest_alternatives):
        for fit in fits:
            fit.grow_forest(changes)
        result = _validation(fits)
        if changes:
            result["settings"] = changes
        if not best or result["objective"] > best["objective"]:
            best, held_out = result, _held_out(fits)
    return best, held_out
