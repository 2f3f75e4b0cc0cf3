import pytest
import torch
from torch.nn import functional

from study.core.errors import UserError
from study.core.task import Task
from study.models import registry
from study.models.architectures.ordernet import CUES, prior_weights
from study.models.orders import EVIDENCE, Evidence
from study.training.distortions import add_noise
from tests.models.physics import (
    FAULTS,
    FLAGS,
    SHAPES,
    assert_exports,
    context_of,
    joined,
    simulated,
)

KINDS = [(fault, size) for fault in FAULTS for size in (7, 21)]
CLASSES = Task(2048, 1, tuple(f"{fault}-{size}" for fault, size in KINDS), 12000)
TARGET = torch.arange(len(KINDS)).repeat_interleave(20)
SWITCHES = [
    *("spectrum", "resonances", "peaks", "orders", "whiten", "notch"),
    *("prior", "rivals", "impulses", "cage", "level"),
]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def evidence(windows, context, task=FLAGS, **options):
    means = Evidence(task, 0.012, **options)(windows, context).mean((0, 1))
    return dict(zip(EVIDENCE, means.tolist(), strict=True))


def classes(seed):
    return joined(simulated(f, 20, size=size, window=2048, seed=seed) for f, size in KINDS)


def trained(task, windows, context, target, steps=40, **settings):
    model = registry.build("ordernet", task, settings)
    inputs = model.front(windows, context)
    optimiser = torch.optim.AdamW(model.parameters(), 0.003)
    for _ in range(steps):
        optimiser.zero_grad()
        functional.cross_entropy(model.logits(inputs), target).backward()
        optimiser.step()
    return model.eval()


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("rpm", "rate"), [(1797.0, 12000), (600.0, 51200), (3000.0, 48000)])
@pytest.mark.parametrize("speed_error", [1, 0.975])
def test_a_fault_raises_its_own_comb_most(fault, rpm, rate, speed_error):
    windows, context = simulated(fault, 2, rpm=rpm, sample_rate=rate, window=rate)
    context[:, 0] *= speed_error
    found = evidence(windows, context, Task(rate, 1, FAULTS, rate))
    assert max(FAULTS, key=found.get) == fault and found[fault] > 0.5


def test_noise_is_no_evidence_and_gain_changes_the_level_alone():
    noise = torch.randn(8, 1, 12000)
    found, louder = (evidence(gain * noise, context_of(8)) for gain in (1, 1000))
    assert all(abs(value) < 0.6 for value in found.values())
    assert louder.pop("level") - found.pop("level") == pytest.approx(6.908, abs=1e-3)
    assert louder == pytest.approx(found, abs=1e-3)


def test_shaft_harmonics_are_not_taken_for_a_ball_defect_beside_them():
    windows = torch.randn(4, 1, 12000)
    windows[..., ::100] += 6
    context = context_of(4, 1800.0, "FE")
    assert evidence(windows, context, notch=False)["ball"] > 0.8
    assert evidence(windows, context)["ball"] < 0.3


@pytest.mark.parametrize("end", ["DE", "FE"])
def test_the_prior_alone_ranks_a_fault_above_other_faults_and_other_bearings(end):
    model = registry.build("ordernet", FLAGS, {"level": False}).eval()
    far = {"DE": "FE", "FE": "DE"}[end]
    cases = [(fault, where) for where in (end, far) for fault in FAULTS] + [("normal", end)]
    answers = [model(*simulated(f, end=where, sensor=end)).mean(0) for f, where in cases]
    assert torch.stack(answers).argmax(0).tolist() == [0, 1, 2]


def test_trained_clean_it_tells_sizes_apart_under_noise_and_exports():
    model = trained(CLASSES, *classes(0), TARGET)
    windows, context = classes(1)
    noisy = add_noise(windows, torch.randn_like(windows), -4)
    for batch in (windows, noisy):
        assert (model(batch, context).argmax(1) == TARGET).float().mean() >= 0.95
    assert_exports(model, torch.cat([windows[::20], noisy[::20]]), context[:12])


def test_flags_export_at_a_window_that_is_no_power_of_two():
    model = registry.build("ordernet", FLAGS, {})
    assert_exports(model, *joined(simulated(fault, 1) for fault in FAULTS))


def test_saved_weights_answer_alike_and_whatever_else_is_in_the_batch():
    windows, context = classes(0)
    model = trained(CLASSES, windows, context, TARGET, steps=3)
    restored = registry.build("ordernet", CLASSES, {}).eval()
    restored.load_state_dict(model.state_dict())
    torch.testing.assert_close(restored(windows[:1], context[:1]), model(windows, context)[:1])


@pytest.mark.parametrize(("window", "channels", "rate"), SHAPES)
def test_any_shape_trains_with_silence_and_unknown_speed(window, channels, rate):
    windows, context = torch.randn(3, channels, window), context_of(3)
    windows[0], context[1] = 0, 0
    task = Task(window, channels, ("Gear", "Inner race", "7"), rate)
    answers = trained(task, windows, context, torch.arange(3), steps=2)(windows, context)
    torch.testing.assert_close(answers.sum(1), torch.ones(3))


@pytest.mark.parametrize("switch", SWITCHES)
def test_each_switch_changes_the_answer(switch):
    windows, context = joined(simulated(fault, 2) for fault in FAULTS)
    task, target = Task(12000, 1, FAULTS, 12000), torch.arange(6) // 2
    logits = []
    for settings in ({}, {switch: False}):
        torch.manual_seed(0)
        model = trained(task, windows, context, target, steps=2, **settings)
        logits.append(model.logits(model.front(windows, context)))
    assert not torch.allclose(*logits, atol=1e-3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"orders": False, "spectrum": False}, "no branch left"),
        ({"spectrum": "maybe"}, "auto, true or false"),
        ({"slip": 2}, "fraction"),
    ],
)
def test_senseless_settings_are_refused(settings, message):
    with pytest.raises(UserError, match=message):
        registry.build("ordernet", FLAGS, settings)


def test_a_training_step_reads_no_value_back_and_stays_on_its_device():
    """What a CUDA graph needs. The meta device has no values, and refuses to mix with the CPU."""
    model = registry.build("ordernet", CLASSES, {}).to("meta")
    inputs = model.front(torch.zeros(4, 1, 2048, device="meta"), context_of(4).to("meta"))
    model.logits(inputs).sum().backward()
    assert all(parameter.grad.is_meta for parameter in model.parameters())


def test_the_prior_reads_labels_as_the_data_does():
    inner, outer, ball = map(prior_weights, ("inner", "outer", "ball"))
    for label, expected in {"IR007": inner, "OR014@6": outer, "B021": ball}.items():
        assert torch.equal(prior_weights(label), expected)
    for label in "normal", "inner ring of the pump", "cage":
        assert not prior_weights(label).any()
    both = dict(zip(CUES, prior_weights("IR+B").tolist(), strict=True))
    assert (both["inner"], both["ball"], both["clear outer"]) == (0.5, 0.5, -1.5)
    assert both["clear inner"] == 0
