"""combnet on generated machines. Its prior was fitted on the seeds below 5,000."""

import pytest
import torch

from study.core.errors import UserError
from study.core.task import Task
from study.models import registry
from tests.models import machines
from tests.models.physics import FAULTS, SHAPES, context_of, simulated

TYPES = Task(machines.WINDOW, 1, ("normal", *FAULTS), machines.RATE)
FLAGS = Task(machines.WINDOW, 1, (*FAULTS, "cage"), machines.RATE, multilabel=True)
PLAIN = {"rivals": [], "error": 0, "drift": 0, "strength": 10, "rpm": 1800}


def batch(state, count=20, **case):
    return machines.batch([(9000 + seed, state) for seed in range(count)], **PLAIN | case)


def share_called(label, windows, context, task=TYPES, **settings):
    answers = registry.build("combnet", task, settings).eval()(windows, context).argmax(1)
    return (answers == task.labels.index(label)).float().mean()


@pytest.mark.parametrize("fault", ["inner", "outer"])
@pytest.mark.parametrize("error", [-0.07, 0, 0.07])
def test_a_race_fault_is_found_at_a_wrong_speed(fault, error):
    windows, context = batch(fault, error=error)
    assert share_called(fault, windows, context) >= 0.85
    speeds = registry.build("combnet", TYPES, {}).combs(windows[:, 0], context).speed
    assert speeds.median() == pytest.approx(1 + error, abs=0.005)


def test_without_its_search_a_wrong_speed_hides_the_fault():
    assert share_called("outer", *batch("outer", error=0.07), reach=0.0) <= 0.3


def test_a_drifting_speed_is_followed():
    windows, context = batch("outer", drift=0.04, rpm=3000)
    followed, steady = (
        registry.build("combnet", TYPES, {"follow": follow}).combs(windows[:, 0], context).outer
        for follow in (True, False)
    )
    assert followed.mean() > 1.1 * steady.mean()


@pytest.mark.parametrize("rival", ["gears", "rub", "mains", "spikes", "knocks"])
def test_a_healthy_machines_own_rhythm_is_no_race_fault(rival):
    windows, context = batch("normal", rivals=[rival])
    assert sum(share_called(race, windows, context) for race in ("inner", "outer")) <= 0.1


def test_a_defect_beside_a_harmonic_of_the_shaft_is_found():
    windows, context = simulated("outer", 6, end="FE", sensor="FE", window=machines.WINDOW)
    assert context[0, 2] == pytest.approx(3.05, abs=0.01)
    assert share_called("outer", windows, context) == 1


@pytest.mark.parametrize(("rpm", "rate"), [(600.0, 51200), (3000.0, 25600)])
@pytest.mark.parametrize("fault", ["normal", "inner", "outer"])
def test_it_works_on_the_other_simulator_at_other_rates(fault, rpm, rate):
    size = 0 if fault == "normal" else 14
    inputs = simulated(fault, 3, size=size, rpm=rpm, sample_rate=rate, window=rate)
    assert share_called(fault, *inputs, task=Task(rate, 1, TYPES.labels, rate)) == 1


@pytest.mark.parametrize("state", ["cage", "inner+outer"])
def test_cage_and_compound_faults_raise_their_flags(state):
    flags = registry.build("combnet", FLAGS, {}).eval()(*batch(state)) > 0.5
    wanted = torch.tensor([label in state.split("+") for label in FLAGS.labels])
    assert (flags == wanted).all(1).float().mean() >= 0.6


@pytest.mark.parametrize("gain", [1e-3, 9.81, 1e4])
def test_the_unit_changes_nothing(gain):
    model, (windows, context) = registry.build("combnet", TYPES, {}).eval(), batch("inner", 4)
    torch.testing.assert_close(
        model(gain * windows, context), model(windows, context), atol=0.02, rtol=0
    )


def test_a_fault_that_training_lacks_keeps_its_prior():
    model = registry.build("combnet", TYPES, {})
    windows, context = machines.batch(enumerate(TYPES.labels[:3] * 8, 9000))
    cues, target = model.front(windows, context), torch.arange(3).repeat(8)
    optimiser = torch.optim.Adam(model.parameters(), 0.05)
    for _ in range(30):
        optimiser.zero_grad()
        model.own_loss(model.logits(cues), target).backward()
        optimiser.step()
    normal, inner, outer, ball = model.correction.abs().amax(1)
    assert normal == ball == 0
    assert min(inner, outer) > 0.01


@pytest.mark.parametrize(("window", "channels", "rate"), SHAPES)
@pytest.mark.parametrize("scale", [0, 1])
def test_any_shape_gives_finite_answers(window, channels, rate, scale):
    model = registry.build("combnet", Task(window, channels, TYPES.labels, rate), {}).eval()
    answers = model(scale * torch.randn(3, channels, window), context_of(3))
    assert answers.shape == (3, 4)
    assert answers.isfinite().all()


@pytest.mark.parametrize("setting", [{"reach": 0.5}, {"stiffness": -1.0}])
def test_a_setting_out_of_range_is_named(setting):
    with pytest.raises(UserError, match=next(iter(setting))):
        registry.build("combnet", TYPES, setting)
