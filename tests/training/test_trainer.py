from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from study.core.split import Distortion
from study.search.spaces import defaults
from study.training.draws import Draws
from study.training.fit import Fit
from study.training.models import build
from study.training.scores import scores
from study.training.signals import Signals
from study.training.spec import Architecture, Spec
from study.training.trainer import Trainer
from tests.tiny import samples_of, tiny_plan

CPU = torch.device("cpu")


def spec_of(plan, final=False, **changes):
    cell = plan.cells[0]
    splits = cell.fold.finals if final else cell.fold.search
    spec = Spec(
        cell.contestant.architecture,
        cell.task,
        plan.settings,
        cell.cell.model_values(defaults(cell.contestant.space)),
        1,
        splits,
        adapted=cell.adapted,
    )
    return replace(spec, **changes)


def outcome(plan, final=False, gpu_share=0, **changes):
    *_, last = Trainer(samples_of(plan), 1, gpu_share).run(spec_of(plan, final, **changes))
    return last


def test_a_trial_learns_and_repeats_exactly():
    plan = tiny_plan(epochs=8)
    one, again, other = outcome(plan), outcome(plan), outcome(plan, seed=2)
    assert one.fields["score"] == 1
    assert one.fields == again.fields != other.fields


def test_the_steps_are_those_of_torchs_adamw():
    plan = tiny_plan(
        batch_size=96,
        shift=False,
        schedule="constant",
        spaces={"swdcnn": {"dropout": 0, "weight_decay": 0.1}},
    )
    spec, signals = spec_of(plan), Signals(samples_of(plan), CPU)
    train = spec.splits[0].train
    fit = Fit(spec, spec.splits[0], signals)
    model = build(spec.architecture, spec.task, spec.values)
    model.load_state_dict(fit.model.state_dict())
    optimiser = torch.optim.AdamW(
        model.parameters(), spec.values["learning_rate"], weight_decay=0.1
    )
    ((windows, context),) = signals.batches(train, spec.task, 96)
    for epoch in range(4):
        optimiser.zero_grad()
        logits = model.logits(model.front(windows, context))
        loss = torch.nn.functional.cross_entropy(logits, torch.tensor(train.target))
        loss.backward()
        optimiser.step()
        assert fit.train_epoch(epoch) == pytest.approx(loss.item(), rel=1e-3)


def test_a_final_resumes_from_its_checkpoint_exactly():
    plan = tiny_plan(epochs=5, checkpoint_seconds=1e-9, augment_noise=[0, 10])
    *saved, whole = Trainer(samples_of(plan)).run(spec_of(plan, final=True))
    assert len(saved) == 4
    rest = list(Trainer(samples_of(plan)).run(spec_of(plan, True, checkpoint=saved[2].checkpoint)))
    assert len(rest) == 2
    assert rest[-1].fields["curve"] == whole.fields["curve"]
    for suite, predictions in whole.predictions.items():
        assert np.array_equal(predictions.probabilities, rest[-1].predictions[suite].probabilities)


def test_a_forest_trial_is_scored_by_its_forest():
    stump = outcome(
        tiny_plan(
            architectures="swdcnn-rf", epochs=8, spaces={"swdcnn-rf": {"trees": 1, "depth": 1}}
        )
    )
    assert stump.fields["curve"][-1].score == 1
    assert stump.fields["score"] < 0.7


def test_noise_augmentation_reaches_a_forest_without_epochs():
    clean, noisy = (
        outcome(
            tiny_plan(architectures="loudness-probe", augment_noise=snr), True, keep_weights=True
        )
        for snr in (None, [0, 0])
    )
    assert clean.weights != noisy.weights


def test_adabn_and_the_test_curve_leave_the_model_alone():
    plain = outcome(tiny_plan(), final=True, keep_weights=True)
    shown = outcome(tiny_plan(adabn=True, test_curve=True), final=True, keep_weights=True)
    assert plain.weights == shown.weights
    noisy = shown.predictions["0 dB"]
    assert np.array_equal(noisy.probabilities, plain.predictions["0 dB"].probabilities)
    assert not np.allclose(noisy.adapted["adabn"], noisy.probabilities)
    assert all(point.test_score is not None for point in shown.fields["curve"])


def test_noise_has_its_ratio_and_does_not_depend_on_the_batch():
    plan = tiny_plan()
    windows, signals = plan.cells[0].fold.search[0].train, Signals(samples_of(plan) + 3, CPU)

    def read(size, snr):
        return torch.cat(
            [
                batch
                for batch, _ in signals.batches(
                    windows, plan.cells[0].task, size, Distortion(() if snr is None else (snr,))
                )
            ]
        )

    clean, noisy = read(96, None), read(96, -4)
    assert torch.allclose(noisy, read(7, -4))
    assert clean.mean(-1).abs().max() < 1e-5
    assert 10 * torch.log10(clean.var() / (noisy - clean).var()) == pytest.approx(-4, abs=0.15)


def test_divergence_and_errors_are_outcomes():
    plan = tiny_plan()
    diverged = outcome(plan, values={"learning_rate": 1e30})
    assert (diverged.state, diverged.fields["diverged"]) == ("failed", True)
    broken = outcome(
        plan, architecture=Architecture("bad", b"def build(task, **_):\n  return 1 / 0")
    )
    assert broken.state == "failed"
    assert "return 1 / 0" in broken.fields["error"]


def test_the_objective_orders_ties_and_never_overturns_accuracy():
    target = np.array([0, 1, 1, 0])
    sure, unsure = (scores(np.where(np.eye(2)[target], p, 1 - p), target) for p in (0.99, 0.51))
    one_wrong = scores(np.array([[1, 0], [0, 1], [0, 1], [0.49, 0.51]]), target)
    assert sure.score == unsure.score == 1
    assert sure.objective > unsure.objective > one_wrong.objective


def test_flags_are_scored_by_macro_auroc():
    rng = np.random.default_rng(0)
    target, values = rng.integers(2, size=(200, 3)).astype(float), rng.random((200, 3)).round(1)
    assert scores(values, target).score == pytest.approx(roc_auc_score(target, values))


@pytest.mark.parametrize(("shift", "is_kept"), [(False, True), (True, False)])
def test_inputs_that_never_change_are_computed_once_to_the_same_end(shift, is_kept, monkeypatch):
    plan = tiny_plan(shift=shift, epochs=3)

    def curve_and_batches():
        with mock.patch.object(Draws, "_drawn", autospec=True, side_effect=Draws._drawn) as drawn:
            *_, last = Trainer(samples_of(plan)).run(spec_of(plan))
        return last.fields["curve"], drawn.call_count

    curve, batches = curve_and_batches()
    monkeypatch.setattr("study.training.draws.MOST_KEPT_SAMPLES", 0)
    expected, all_batches = curve_and_batches()
    assert curve == expected
    assert batches == (all_batches // 3 if is_kept else all_batches)
