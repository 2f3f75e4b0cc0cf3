import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from study.core.errors import UserError
from study.core.labels import FAULTS, fault_name, faults_of
from tests.data.records import noise
from tests.tiny import tiny_plan

READ = {
    (): ["normal", "Healthy", "baseline_2", "NoFault", "fault-free", "normal ball bearing"],
    ("inner",): ["inner", "IR007", "InnerRace", "inner race fault 0.5mm", "ir_14"],
    ("outer",): ["OR007@6", "outer-21", "Outer Ring Defect", "roller bearing, outer race"],
    ("ball",): ["B007", "ball", "rolling_element", "roller fault"],
    ("cage",): ["cage", "Retainer crack"],
    ("inner", "ball"): ["IR+B", "ball & inner", "inner race and roller"],
    ("outer", "cage"): ["cage+OR"],
    None: [
        *("misalignment or imbalance", "unbalance_normal_speed", "damaged_normal_load"),
        *("abnormal", "not normal", "no inner fault", "inner or outer", "inner_outer", "B"),
        *("roller bearing fault", "normal+inner", "inner+gear", "faulty", "3", "", "内圈"),
    ],
}


@pytest.mark.parametrize(("label", "faults"), [(x, f) for f, xs in READ.items() for x in xs])
def test_a_label_is_read_whole_or_not_at_all(label, faults):
    assert faults_of(label) == faults


@given(st.permutations(FAULTS), st.integers(0, 4))
def test_a_name_reads_back_in_any_order(order, count):
    named = tuple(order[:count])
    assert faults_of(fault_name(named)) == tuple(fault for fault in FAULTS if fault in named)


def targets(labels, kind):
    signals = [noise(seed, 6000) for seed in range(len(labels))]
    plan = tiny_plan({"signals": signals, "labels": labels, "sample_rate": 8000}, labels=kind)
    (task,) = plan.tasks
    train, names = task.division.folds[0].search[0].train, np.array(task.division.labels)
    found = {}
    for index, target in zip(train.recordings[:, 0], train.target, strict=True):
        outputs = names[target > 0].tolist() if kind == "flags" else str(names[target])
        found[task.dataset.info.recordings[index].label] = outputs
    return [found[label] for label in labels]


def test_several_faults_are_one_type_and_several_flags():
    labels = ["ok", "IR007", "IR+B", "ball and inner", "cage"]
    assert targets(labels, "types") == ["normal", "inner", "inner+ball", "inner+ball", "cage"]
    both = ["inner", "ball"]
    assert targets(labels, "flags") == [[], ["inner"], both, both, ["cage"]]


@pytest.mark.parametrize("kind", ["types", "flags"])
def test_a_label_that_tells_no_fault_is_named(kind):
    with pytest.raises(UserError, match="'unbalance_normal_speed' does not tell"):
        targets(["inner", "unbalance_normal_speed"], kind)
