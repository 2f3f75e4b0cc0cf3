import numpy as np
import pytest
import torch

from study.models.registry import names
from study.training import descent
from study.training.spec import Architecture
from study.training.trainer import Trainer
from tests.tiny import samples_of, tiny_plan, tones
from tests.training.test_trainer import outcome, spec_of

pytestmark = pytest.mark.gpu
WITH_KINEMATICS = tones(length=24000) | {
    "rpm": 1800,
    "geometry": {"bpfi": 5.4, "bpfo": 3.6, "bsf": 2.4, "ftf": 0.4},
}


@pytest.mark.parametrize("precision", ["tf32", "bf16"])
@pytest.mark.parametrize("name", [name for name in names() if "probe" not in name])
def test_every_architecture_learns_on_a_card(name, precision):
    plan = tiny_plan(
        WITH_KINEMATICS, architectures=name, window=1024, epochs=25, precision=precision, adabn=True
    )
    final = outcome(plan, final=True, gpu_share=1, keep_weights=True, keep_features=True)
    assert final.state == "complete", final.fields.get("error")
    test = final.predictions["held-out"]
    assert np.mean(test.probabilities.argmax(1) == test.target) > 0.8


def test_a_replayed_graph_trains_as_eager_steps_do(monkeypatch):
    plan = tiny_plan(spaces={"swdcnn": {"dropout": 0}})
    graphed = outcome(plan, final=True, gpu_share=1)
    monkeypatch.setattr(descent, "EAGER_STEPS", 10**9)
    eager = outcome(plan, final=True, gpu_share=1)
    losses = [[point.train_loss for point in run.fields["curve"]] for run in (graphed, eager)]
    assert losses[0] == pytest.approx(losses[1], rel=0.02)


def test_memory_stays_flat_over_200_trials():
    plan = tiny_plan(architectures="wdcnn", window=2048, arrays=tones(length=24000), epochs=1)
    trainer, reserved = Trainer(samples_of(plan), 1, 0.25), []
    for number in range(200):
        values = {"kernel": (32, 64, 128)[number % 3], "width": (0.5, 1)[number % 2]}
        assert next(trainer.run(spec_of(plan, values=values))).state == "complete"
        reserved.append(torch.cuda.memory_reserved())
    print(f"reserved after 20 and 200 trials: {max(reserved[:20])}, {max(reserved)} bytes")
    assert max(reserved[100:]) <= 1.1 * max(reserved[:20])


def test_outgrowing_the_share_is_told_apart_and_survived():
    source = (
        b"import torch\n"
        b"class Greedy(torch.nn.Linear):\n"
        b"    def forward(self, x):\n"
        b"        size = torch.cuda.get_device_properties(0).total_memory // 3\n"
        b"        torch.empty(size, dtype=torch.uint8, device=x.device)\n"
        b"        return super().forward(x.flatten(1))\n"
        b"def build(task, **_):\n"
        b"    return Greedy(task.window, task.classes)\n"
    )
    plan, greedy = tiny_plan(), Architecture("greedy", source)
    torch.cuda.empty_cache()
    assert outcome(plan, gpu_share=0.25, architecture=greedy).state == "out-of-memory"
    assert outcome(plan, gpu_share=0.5, architecture=greedy).state == "complete"
