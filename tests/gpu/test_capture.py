"""What a CUDA graph needs of a training step, checked without a card."""

import pytest
import torch
from torch.profiler import ProfilerActivity, profile
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from study.training.descent import Descent
from study.training.fit import Fit
from study.training.signals import Signals
from tests.gpu.cases import IS_REHEARSAL, METHODS, NETWORKS, VARIATIONS, case
from tests.tiny import samples_of

EVERY_STEP = [*NETWORKS, *VARIATIONS]
"""These take over a minute, so only a rehearsal checks them all."""
FUSED = "aten::_fused_"
"""The optimisers' kernels. They read their counts back on the CPU only, and have no meta form."""


class Watched(Exception):
    """Enough steps have been seen."""


def watch(name, device, watcher, steps, monkeypatch):
    """A watcher for each of some steps. The step before them fills the caches, as on a card."""
    plan, spec = case(name, epochs=1, batch_size=2, windows={"train": 12})
    fit = Fit(spec, spec.splits[0], Signals(samples_of(plan), torch.device(device)))
    step, watchers = Descent._step, []

    def watched_step(descent):
        if descent._eager_steps == 1:
            return step(descent)
        with watcher() as one:
            step(descent)
        watchers.append(one)
        if len(watchers) == steps:
            raise Watched

    monkeypatch.setattr(Descent, "_step", watched_step)
    with pytest.raises(Watched):
        fit.train_epoch(0)
    return watchers


class Calls(TorchDispatchMode):
    """Notes each operation with its plain arguments, and those that touch the host's memory."""

    def __init__(self):
        super().__init__()
        self.calls, self.on_host = [], []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        leaves = tree_leaves([args, kwargs])
        tensors = [one for one in leaves if isinstance(one, torch.Tensor)]
        self.calls.append((func, [one for one in leaves if not isinstance(one, torch.Tensor)]))
        if any(one.is_cpu for one in tensors):
            self.on_host.append(func)
        return func(*args, **(kwargs or {}))


@pytest.mark.parametrize("name", EVERY_STEP if IS_REHEARSAL else ["all augmentations"])
def test_steps_stay_on_their_device_and_make_the_same_calls(name, monkeypatch):
    """A replay repeats the captured calls. The meta device stands in for the card."""
    for kernel in "_fused_adamw_", "_fused_sgd_":
        monkeypatch.setattr(torch, kernel, lambda *_, **__: None)
    first, second = watch(name, "meta", Calls, 2, monkeypatch)
    assert not first.on_host
    assert first.calls == second.calls != []


@pytest.mark.parametrize(
    "name", EVERY_STEP if IS_REHEARSAL else [*METHODS, "all augmentations", "label smoothing"]
)
def test_a_step_reads_no_value_back(name, monkeypatch):
    """Only the profiler sees a read inside one of torch's own operations, such as in `trace`."""
    (seen,) = watch(name, "cpu", lambda: profile(activities=[ProfilerActivity.CPU]), 1, monkeypatch)
    readers = {callers(event) for event in seen.events() if event.name == "aten::item"}
    assert {one for one in readers if FUSED not in one} == set()


def callers(event):
    return event.name if event.cpu_parent is None else f"{callers(event.cpu_parent)} > {event.name}"
