"""The compiled kernels run only for what they implement. All else gives torch's own answer."""

import copy

import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations, parametrize
from torch.testing import assert_close

from study.models.cpu import functions, machine
from study.models.layers import Conv, Dense, MaxPool, use_plain_layers

pytestmark = [
    pytest.mark.usefixtures("one_thread"),
    pytest.mark.skipif("not machine.compiled()", reason="needs AVX2"),
]


class Doubling(nn.BatchNorm2d):
    def forward(self, x):
        return 2 * super().forward(x)


def with_norm(norm):
    return lambda layer: setattr(layer, "norm", norm)


def broadcast(layer):
    layer.norm.bias.data = torch.ones(1).expand(8)


CHANGES = {
    "no affine": with_norm(nn.BatchNorm2d(8, affine=False)),
    "no statistics": with_norm(nn.BatchNorm2d(8, track_running_stats=False)),
    "instance": with_norm(nn.InstanceNorm2d(8, affine=True, track_running_stats=True)),
    "group": with_norm(nn.GroupNorm(2, 8)),
    "identity": with_norm(nn.Identity()),
    "subclass": with_norm(Doubling(8)),
    "neither norm nor bias": with_norm(None),
    "norm and bias": lambda layer: setattr(layer, "bias", nn.Parameter(torch.arange(8.0))),
    "hook": lambda layer: layer.norm.register_forward_hook(lambda _, x, y: y + 1),
    "pre-hook": lambda layer: layer.norm.register_forward_pre_hook(lambda _, x: x[0].square()),
    "backward hook": lambda layer: layer.norm.register_full_backward_hook(
        lambda _, inner, outer: (3 * inner[0],)
    ),
    "replaced forward": lambda layer: setattr(layer.norm, "forward", torch.sin),
    "parametrised norm": lambda layer: parametrize.register_parametrization(
        layer.norm, "weight", nn.Softplus()
    ),
    "parametrised weight": parametrizations.spectral_norm,
    "broadcast": broadcast,
    "narrow counter": lambda layer: setattr(
        layer.norm, "num_batches_tracked", torch.tensor(255, dtype=torch.uint8)
    ),
}


def outcome(layer, x, skip=None):
    inputs = [t.detach().requires_grad_() for t in (x, skip) if t is not None]
    out = layer(inputs[0], skip=None if skip is None else inputs[1])
    direction = torch.arange(out.numel()).cos().view(out.shape)
    gradients = torch.autograd.grad(
        out, [*inputs, *layer.parameters()], direction, materialize_grads=True
    )
    return [out, *gradients, *layer.buffers()]


def assert_as_plain(layer, x, skip=None):
    plain = copy.deepcopy(layer)
    use_plain_layers(plain)
    assert_close(outcome(layer, x, skip), outcome(plain, x, skip), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_layer_computes_what_torch_would(change, training):
    torch.manual_seed(0)
    layer = Conv(3, 8, 3, pool=2)
    CHANGES[change](layer)
    assert_as_plain(layer.train(training), torch.randn(4, 1, 20, 3))


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("name", ["weight", "bias", "running_mean", "running_var"])
def test_a_strided_vector_of_the_norm_is_read_as_it_indexes(name, training):
    layer, x = Conv(3, 8, 3).train(training), torch.randn(4, 1, 20, 3)
    twin = copy.deepcopy(layer)
    getattr(layer.norm, name).data = torch.arange(1.0, 17)[::2]
    getattr(twin.norm, name).data = torch.arange(1.0, 17, 2)
    with torch.no_grad():
        found, expected = [layer(x), *layer.buffers()], [twin(x), *twin.buffers()]
    assert_close(found, expected, rtol=1e-3, atol=1e-4)


def test_a_hook_on_every_module_sees_the_norm():
    seen = []
    with nn.modules.module.register_module_forward_hook(lambda m, x, y: seen.append(type(m))):
        Conv(3, 8, 3)(torch.randn(4, 1, 20, 3))
    assert seen == [nn.BatchNorm2d, Conv]


@pytest.mark.parametrize("shape", [(8,), (1, 1, 20, 8), (4, 1, 1, 1), (4, 3, 20, 8)])
def test_a_skip_is_broadcast_either_way(shape):
    torch.manual_seed(0)
    for layer in Conv(8, 8, 3), MaxPool(2):
        assert_as_plain(layer, torch.randn(4, 1, 20, 8), torch.randn(shape))


def test_strided_and_expanded_maps_are_read_as_they_index():
    torch.manual_seed(0)
    x, skip = torch.randn(4, 1, 40, 8)[:, :, ::2], torch.randn(8).expand(4, 1, 20, 8)
    for layer in Conv(8, 8, 3), MaxPool(2):
        assert_as_plain(layer, x, skip)


def test_a_dense_layer_adds_its_skip_and_joins_its_inputs(form):
    layer, (x, y, skip) = Dense(10, 5), torch.randn(3, 4, 5)
    product = torch.cat([x, y], 1) @ layer.weight.flatten(1).T + layer.bias
    assert_close(layer(x, y, skip=skip), (product + skip).relu())
    assert_close(layer(x, y, skip=skip[0]), (product + skip[0]).relu())


@pytest.mark.parametrize(
    "change",
    [
        with_norm(nn.BatchNorm2d(4)),
        lambda layer: setattr(layer.norm, "running_var", torch.ones(2)),
        lambda layer: setattr(layer.norm, "running_var", torch.ones(8, dtype=torch.uint8)),
        lambda layer: setattr(layer, "weight", nn.Parameter(torch.ones(8, 2, 3))),
    ],
)
def test_parts_that_do_not_fit_are_torchs_error(change):
    layer = Conv(3, 8, 3)
    change(layer)
    with pytest.raises(RuntimeError):
        layer(torch.randn(4, 1, 20, 3))


def test_a_stock_layer_is_compiled_until_that_is_switched_off():
    assert machine.compiled()
    layer, x = Conv(3, 8, 3), torch.randn(4, 1, 20, 3)
    assert functions.Convolution.__name__ + "Backward" == layer(x).grad_fn.name()
    use_plain_layers(layer)
    assert "Relu" in layer(x).grad_fn.name()
