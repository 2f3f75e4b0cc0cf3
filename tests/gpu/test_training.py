"""Training on a card. Each body also runs on the CPU, which shows that the test itself works."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from study.core.split import Distortion
from study.training import descent
from study.training.fit import Fit
from study.training.hardware import prepare
from study.training.signals import Signals
from study.training.spec import Architecture
from study.training.trainer import Trainer
from tests.gpu.cases import (
    ARCHITECTURES,
    NETWORKS,
    VARIATIONS,
    case,
    on_both,
    on_card_or_rehearsed,
)
from tests.tiny import samples_of, tiny_plan, tones
from tests.training.test_own_training import SOURCE
from tests.training.test_trainer import CPU, spec_of

MODULE = b"""
from torch import nn
def build(task, **_):
    return nn.Sequential(
        nn.Conv1d(task.channels, 8, 16, 4), nn.BatchNorm1d(8), nn.ReLU(),
        nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(8, task.classes))
"""
ESTIMATOR = b"""
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
def spectrum(windows):
    return np.abs(np.fft.rfft(windows))
def build(task, **_):
    return make_pipeline(FunctionTransformer(spectrum), LogisticRegression())
"""


def completed(plan, spec, share):
    *_, last = Trainer(samples_of(plan), 1, share).run(spec)
    assert last.state == "complete", last.fields.get("error", "It diverged.")
    return last


def accuracy(final):
    test = next(iter(final.predictions.values()))
    if test.target.ndim == 2:
        return np.mean((test.probabilities > 0.5) == test.target)
    return np.mean(test.probabilities.argmax(1) == test.target)


def has_learnt(final):
    first, *_, last = final.fields["curve"]
    return last.train_loss < 0.99 * first.train_loss


def precisions_for(share):
    return ["tf32", "bf16"] if share else ["tf32"]


@on_card_or_rehearsed
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_every_architecture_learns(name, share, capsys):
    for precision in precisions_for(share):
        plan, spec = case(name, epochs=25 if share else 14, precision=precision, adabn=True)
        final = completed(plan, replace(spec, keep_weights=True, keep_features=True), share)
        if name == "combnet":
            # It reads only the rhythm of impacts, and tones have none.
            assert has_learnt(final), precision
        else:
            assert accuracy(final) > 0.8, precision
        assert "This final has no" not in capsys.readouterr().err


@on_card_or_rehearsed
@pytest.mark.parametrize("name", VARIATIONS)
def test_every_method_and_recipe_learns(name, share):
    for precision in precisions_for(share):
        assert accuracy(completed(*case(name, epochs=15, precision=precision), share)) > 0.8


@on_card_or_rehearsed
@pytest.mark.parametrize("name", [*NETWORKS, *VARIATIONS])
def test_replayed_graphs_train_as_eager_steps_do(name, share, monkeypatch):
    """A replay draws the random numbers that an eager step would, so dropout stays on."""
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    plan, spec = case(name, epochs=2, windows={"train": 96 if share else 24})
    signals = Signals(samples_of(plan), prepare(1, share)[0])

    def losses(is_captured):
        fit = Fit(spec, spec.splits[0], signals)
        found = [fit.train_epoch(number) for number in range(fit.epochs)]
        assert (fit.descent.capture_seconds > 0) == is_captured
        return found

    graphed = losses(is_captured=share > 0)
    monkeypatch.setattr(descent, "EAGER_STEPS", 10**9)
    assert graphed == pytest.approx(losses(is_captured=False), rel=0.02, abs=0.002)


@on_both
@pytest.mark.parametrize(
    ("source", "values"),
    [(MODULE, {"learning_rate": 0.03}), (SOURCE, {"plan": "cycle"}), (ESTIMATOR, {})],
    ids=["module", "own loss, optimiser and schedule", "estimator"],
)
def test_a_users_model_learns(source, values, share):
    plan = tiny_plan(epochs=12)
    spec = spec_of(plan, final=True, architecture=Architecture("own", source), values=values)
    final = completed(plan, replace(spec, keep_weights=True), share)
    if source is ESTIMATOR:
        assert accuracy(final) > 0.8
    else:
        assert has_learnt(final)


@on_both
@pytest.mark.parametrize(
    ("name", "changes"), [("swdcnn-rf", {"trees": 5}), ("fft-svm", {"cost": 3.0})]
)
def test_a_trial_tries_other_classifiers_on_one_encoder(name, changes, share):
    plan, final = case(name)
    trial = replace(final, splits=plan.cells[0].fold.search, forest_alternatives=(changes,))
    assert completed(plan, trial, share).fields["score"] > 0.8


@on_both
@pytest.mark.parametrize("name", ["dann", "sgd"])
def test_a_final_goes_on_from_its_checkpoint(name, share):
    plan, spec = case(name, checkpoint_seconds=1e-9)
    *running, whole = Trainer(samples_of(plan), 1, share).run(spec)
    resumed = completed(plan, replace(spec, checkpoint=running[-1].checkpoint), share)
    one, other = (final.fields["curve"][-1].train_loss for final in (whole, resumed))
    assert one == pytest.approx(other, rel=0.02)


@on_both
def test_a_trainer_goes_on_with_another_tasks_samples(share):
    first, second = tiny_plan(), tiny_plan(tones(seed=1, length=9000), window=512)
    trainer = Trainer(samples_of(first), 1, share)
    assert next(trainer.run(spec_of(first))).state == "complete"
    trainer.use(samples_of(second))
    switched, fresh = next(trainer.run(spec_of(second))), completed(second, spec_of(second), share)
    assert switched.fields["loss"] == pytest.approx(fresh.fields["loss"], rel=0.05)


@on_both
@pytest.mark.parametrize("noise", ["white", "impulsive", "hum"])
def test_a_suite_is_distorted_as_on_the_cpu(noise, share):
    plan = tiny_plan()
    spec, found = spec_of(plan), []
    distortion = Distortion(snr=(0.0, 6.0), noise=noise, shift=True)
    for device, size in ((CPU, 96), (prepare(1, share)[0], 40)):
        signals = Signals(samples_of(plan), device)
        batches = signals.batches(spec.splits[0].train, spec.task, size, distortion)
        found.append(torch.cat([windows.cpu() for windows, _ in batches]))
    torch.testing.assert_close(*found, rtol=0, atol=0.02)
