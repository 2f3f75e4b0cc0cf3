"""A worker's share of a card's memory."""

import pytest
import torch

from study.training.spec import Architecture
from study.training.trainer import Trainer
from tests.gpu.cases import AUGMENTATIONS
from tests.tiny import samples_of, tiny_plan, tones
from tests.training.test_trainer import outcome, spec_of


@pytest.mark.gpu
def test_memory_stays_flat_over_200_trials():
    plan = tiny_plan(architectures="wdcnn", window=2048, arrays=tones(length=24000), epochs=1)
    trainer, reserved = Trainer(samples_of(plan), 1, 0.25), []
    for number in range(200):
        values = {"kernel": (32, 64, 128)[number % 3], "width": (0.5, 1)[number % 2]}
        values |= AUGMENTATIONS
        assert next(trainer.run(spec_of(plan, values=values))).state == "complete"
        reserved.append(torch.cuda.memory_reserved())
    print(f"reserved after 20 and 200 trials: {max(reserved[:20])}, {max(reserved)} bytes")
    assert max(reserved[100:]) <= 1.1 * max(reserved[:20])


@pytest.mark.gpu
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
