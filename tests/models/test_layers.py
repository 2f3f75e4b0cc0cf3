"""The compiled layers against their plain forms, on shapes that fill no tile."""

import copy
import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from study.models import layers
from study.models.cpu import functions, machine, winograd
from study.models.layers import Conv, Dense, Dropout, MaxPool

pytestmark = pytest.mark.usefixtures("instructions")
CHANNELS = st.sampled_from([1, 2, 3, 8, 9, 16, 17, 33, 70])
PADDINGS = st.sampled_from(["same", "valid", "before", "after"])


@pytest.fixture(params=machine.TILES, ids=["avx512", "avx2"])
def instructions(request, monkeypatch, one_thread):
    """Each instruction set that this processor has."""

    def forget():
        machine.compiled.cache_clear()
        functions.activation_plan.cache_clear()
        functions.product_plan.cache_clear()

    monkeypatch.setattr(machine, "TILES", {request.param: machine.TILES[request.param]})
    forget()
    request.addfinalizer(forget)
    if not machine.compiled():
        pytest.skip(f"needs {request.param}")


def assert_forms_agree(layer, maps, skip=None):
    """Doubles take the plain form."""
    results = []
    for twin, dtype in (layer, torch.float32), (copy.deepcopy(layer).double(), torch.float64):
        inputs = [x.detach().to(dtype).requires_grad_() for x in (*maps, skip) if x is not None]
        assert layers.is_compiled(*inputs) == (dtype == torch.float32)
        out = twin(*inputs[: len(maps)], skip=None if skip is None else inputs[-1])
        direction = torch.arange(out.numel()).cos().view(out.shape).to(dtype)
        gradients = torch.autograd.grad(out, [*inputs, *twin.parameters()], direction)
        results.append([out, *gradients, *twin.buffers()])
    for found, expected in zip(*results, strict=True):
        slack = 1e-4 * max(1.0, expected.abs().max().item())
        assert_close(found.double(), expected.double(), rtol=0, atol=slack)


@settings(max_examples=150)
@given(
    size=st.tuples(st.integers(2, 9), st.sampled_from([1, 1, 9]), st.integers(24, 70)),
    inputs=st.lists(CHANNELS, min_size=1, max_size=3),
    outputs=CHANNELS,
    kernel=st.tuples(st.integers(1, 3), st.integers(1, 5)),
    options=st.fixed_dictionaries(
        {
            "stride": st.integers(1, 3),
            "dilation": st.integers(1, 2),
            "padding": PADDINGS,
            "norm": st.booleans(),
            "relu": st.booleans(),
        }
    ),
    pool=st.tuples(st.integers(1, 2), st.integers(1, 3)),
    skips=st.booleans(),
    training=st.booleans(),
)
def test_convolution(size, inputs, outputs, kernel, options, pool, skips, training):
    torch.manual_seed(0)
    if size[1] == 1:
        kernel, pool = kernel[1], pool[1]
    layer = Conv(sum(inputs), outputs, kernel, pool=pool, **options).train(training)
    if layer.norm is not None:
        for values in layer.norm.weight, layer.norm.bias, layer.norm.running_mean:
            torch.nn.init.normal_(values)
    rows, columns = (layer.geometry.positions(size[1 + axis], axis) for axis in (0, 1))
    skip = torch.randn(size[0], rows, columns, outputs) if skips else None
    assert_forms_agree(layer, [torch.randn(*size, channels) for channels in inputs], skip)


@pytest.mark.parametrize("padding", ["same", "valid", "before"])
@pytest.mark.parametrize(
    ("size", "kernel", "dilation"),
    [((5, 1, 513), 3, 1), ((3, 1, 518), 3, 2), ((9, 11, 22), (3, 3), 1)],
)
def test_winograd(size, kernel, dilation, padding):
    torch.manual_seed(0)
    layer = Conv(70, 65, kernel, dilation=dilation, padding=padding, relu=False)
    x = torch.randn(*size, 70)
    plan = functions.product_plan(layer.geometry, layer.weight.shape, x.shape[1:])
    assert isinstance(plan, winograd.Winograd)
    assert_forms_agree(layer, [x])


@pytest.mark.parametrize("batch", [7, 400])
@pytest.mark.parametrize("norm", [False, True])
def test_dense(batch, norm):
    torch.manual_seed(0)
    assert_forms_agree(Dense(60, 10, norm=norm), [torch.randn(batch, 1, 12, 5)])


@given(st.integers(3, 40), CHANNELS, st.integers(2, 3), st.integers(1, 3), st.booleans())
def test_pooling_gives_a_tie_to_the_first(length, channels, size, stride, same):
    torch.manual_seed(0)
    x, skip = torch.randint(3, (2, 5, 1, length, channels)).float()
    assert_forms_agree(MaxPool(size, stride, "same" if same else "valid"), [x], skip)


@pytest.mark.parametrize("momentum", [1.0, 1 / 3, None])
def test_batch_norm_adapts_without_gradients(momentum):
    torch.manual_seed(0)
    layer, x = Conv(3, 9, 3), torch.randn(2, 4, 1, 50, 3) + 5
    layer.norm.momentum = momentum
    twin = copy.deepcopy(layer).double()
    with torch.no_grad():
        for batch in x:
            layer(batch), twin(batch.double())
    assert layer.norm.running_mean.abs().max() > 0.5
    assert_close(layer.state_dict(), twin.state_dict(), check_dtype=False, rtol=1e-4, atol=1e-5)


def test_a_diverged_layer_is_not_hidden_by_relu_or_pooling():
    layer, x = Conv(8, 8, 1, norm=False, pool=2), torch.randn(1, 1, 6, 8)
    x[0, 0, 0, 0] = x[0, 0, 3, 0] = math.nan
    assert layer(x).isnan().all(3).flatten().tolist() == [True, True, False]


@pytest.mark.parametrize(
    "shapes",
    [[(2, 1, 9, 5)], [(2, 1, 9, 2), (2, 1, 8, 2)], [(2, 1, 2, 4)], [(2, 1, 9, 2), (1, 1, 9, 2)]],
)
def test_maps_that_do_not_fit_never_reach_a_kernel(shapes):
    with pytest.raises(ValueError, match="do not fit"):
        Conv(4, 4, 3, padding="valid")(*map(torch.zeros, shapes))


def test_plans_made_in_inference_mode_also_train():
    torch.manual_seed(0)
    x = torch.randn(2, 1, 400, 64)
    for layer in MaxPool(2), Conv(64, 64, 3, norm=False, relu=False):
        with torch.inference_mode():
            layer(x)
        assert_forms_agree(layer, [x])


def test_one_value_has_no_batch_statistics():
    with pytest.raises(ValueError, match="more than 1 value"):
        Dense(4, 4, norm=True)(torch.ones(1, 4))


@pytest.mark.parametrize("chance", [0.1, 0.5])
def test_dropout_is_seeded_unbiased_and_independent(chance):
    x = torch.ones(99, 1001, requires_grad=True)
    torch.manual_seed(0)
    first, second = Dropout(chance)(x), Dropout(chance)(x)
    torch.manual_seed(0)
    assert torch.equal(Dropout(chance)(x), first)
    assert first.unique().tolist() == pytest.approx([0, 1 / (1 - chance)])
    assert torch.equal(torch.autograd.grad(first.sum(), x)[0], first)
    assert (first == 0).float().mean().item() == pytest.approx(chance, abs=0.006)
    others = [second, first.roll(1, 0), first.roll(1, 1), first.roll(16, 1)]
    correlations = torch.corrcoef(torch.stack([first, *others]).flatten(1))[0, 1:]
    assert correlations.abs().max() < 0.015
    assert Dropout(chance).eval()(x) is x
