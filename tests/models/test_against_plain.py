"""Every network computes what its stock-torch twin does, which follows the papers' equations."""

import pytest
import torch
from torch import nn

from study.models import registry
from study.models.layers import Conv
from tests.benchmarks import plain_models
from tests.models.networks import BLOCKS, task, windows

CASES = [
    *((name, 51, {"width": 0.125}) for name in BLOCKS),
    *((name, 301, {"width": 0.125, "layout": "2d", "stem": 4, "kernel": 32}) for name in BLOCKS),
    *((name, 51, {"width": 0.125, "relu": "block"}) for name in BLOCKS),
    ("resconv", 301, {"width": 0.125, "layout": "2d", "stem": 4, "kernel": 32, "relu": "block"}),
    ("serconv", 200, {"width": 0.125, "layout": "2d"}),
    ("wdcnn", 2048, {}),
    ("wdcnn", 1499, {"kernel": 128, "width": 0.5}),
    ("swdcnn", 2048, {"dropout": 0.0}),
    ("swdcnn", 301, {"dropout": 0.0, "spectrum": False}),
    ("cnn-resnest", 301, {"dropout": 0.0, "width": 0.5}),
    ("cnn-resnest", 300, {"dropout": 0.0, "width": 0.25, "radix": 2, "norm": True}),
    ("resnet18", 256, {"width": 0.125}),
    ("resnet18", 777, {"width": 0.125, "stem": 4, "kernel": 32}),
]


def twins(model, plain):
    """(ours, theirs, a view of theirs in our order) for every parameter and running statistic."""
    kinds = nn.Conv1d, nn.Conv2d, nn.Linear
    stock = [m for m in plain.modules() if isinstance(m, kinds)]
    norms = (m for m in plain.modules() if isinstance(m, nn.modules.batchnorm._BatchNorm))
    channels = None
    for ours, theirs in zip(
        (m for m in model.modules() if isinstance(m, Conv)), stock, strict=True
    ):
        outputs, inputs = theirs.weight.shape[:2]
        # Stock torch flattens a map channel by channel, and the product position by position.
        depth = min(channels, inputs) if isinstance(theirs, nn.Linear) else inputs
        yield ours.weight, theirs.weight, lambda w, d=depth: w.view(len(w), d, -1).transpose(1, 2)
        channels = outputs
        if ours.norm is None:
            yield ours.bias, theirs.bias, lambda w: w
        else:
            nn.init.zeros_(theirs.bias)
            norm = next(norms)
            for key in "weight", "bias", "running_mean", "running_var":
                yield getattr(ours.norm, key), getattr(norm, key), lambda w: w


@pytest.mark.parametrize(("name", "window", "settings"), CASES)
def test_outputs_gradients_and_statistics_match(name, window, settings, form):
    # In float32 a ReLU or a pool that rounds the other way moves a whole gradient a little.
    # `test_layers` holds the compiled layers tightly, one at a time.
    dtype, tolerance = (torch.float32, 2e-3) if form == "compiled" else (torch.float64, 1e-8)
    torch.manual_seed(0)
    model = registry.build(name, task(window, 2), settings).to(dtype)
    plain = plain_models.build(name, window, 2, 4, **settings).double()
    pairs = list(twins(model, plain))
    with torch.no_grad():
        for ours, theirs, view in pairs:
            if ours.ndim == 1:
                ours += 0.2 * torch.randn_like(ours).clamp(-2, 2)
            view(theirs).copy_(ours.view(view(theirs).shape))
    x, context = windows(6, window, 2)
    direction = torch.randn(6, 4)

    def check(ours, theirs):
        assert (ours.flatten() - theirs.flatten()).norm() <= tolerance * (theirs.norm() + 0.01)

    for training in True, False:
        found = model.train(training).logits(model.front(x.to(dtype), context))
        expected = plain.train(training)(x.double())
        check(found, expected)
        model.zero_grad(), plain.zero_grad()
        found.backward(direction.to(dtype)), expected.backward(direction.double())
        for ours, theirs, view in pairs:
            check(*((ours.grad, view(theirs.grad)) if ours.requires_grad else (ours, theirs)))


@pytest.mark.parametrize("name", BLOCKS)
def test_one_relu_a_block_leaves_five_with_the_ninth_convolution(name):
    model = registry.build(name, task(64), {"width": 0.125, "relu": "block"})
    assert sum(layer.relu for layer in model.modules() if isinstance(layer, Conv)) == 5


def test_an_unknown_place_for_the_relus_is_refused():
    with pytest.raises(ValueError, match="'every' or 'block', not 'blocks'"):
        registry.build("serconv", task(64), {"relu": "blocks"})
