"""The baseline networks against their stock-torch twins, and what is particular to each."""

import pytest
import torch
from torch import nn

from study.models import registry
from study.models.architectures.qcnn import QuadraticConv
from study.models.architectures.wkn import HIGHEST, WAVELETS, WaveletConv
from study.models.norm import Norm
from tests.benchmarks import plain_baselines
from tests.models.networks import task, windows

CASES = [
    ("fft-mlp", 301, {"bands": 64, "width": 0.25}),
    ("fft-mlp", 256, {"bands": 128, "width": 0.25, "log": True}),
    ("cnn-bilstm", 301, {"width": 0.25}),
    ("cnn-bilstm", 300, {"width": 0.25, "stem": 4, "kernel": 32, "layers": 1}),
    ("mscnn", 301, {"width": 0.5, "scales": 4, "stem": 4}),
    ("stft-cnn", 1499, {"width": 0.25}),
    ("stft-cnn", 256, {"width": 0.25, "segment": 32, "log": True}),
    ("drsn", 256, {"blocks": 2}),
    ("drsn", 301, {"blocks": 1, "width": 2.0, "stem": 4, "kernel": 32}),
    ("qcnn", 1499, {"width": 0.25, "pace": 1.0}),
    *(("wkn", 301, {"width": 0.25, "stem": 2, "wavelet": wavelet}) for wavelet in WAVELETS),
    ("liconvformer", 301, {"width": 0.25}),
]


def learnt(model):
    """The parameters, and then the running statistics."""
    statistics = [buffer for name, buffer in model.named_buffers() if "running_" in name]
    return [*model.parameters(), *statistics]


def channels_last(weight):
    return weight.movedim(1, -1) if weight.ndim > 2 else weight


@pytest.mark.parametrize(("name", "window", "settings"), CASES)
def test_outputs_gradients_and_statistics_match(name, window, settings, form):
    dtype, tolerance = (torch.float32, 2e-3) if form == "compiled" else (torch.float64, 1e-5)
    torch.manual_seed(0)
    settings = settings | {"dropout": 0.0}
    model = registry.build(name, task(window, 2), settings).to(dtype)
    plain = plain_baselines.build(name, window, 2, 4, **settings).double()
    pairs = list(zip(learnt(model), learnt(plain), strict=True))
    with torch.no_grad():
        for ours, theirs in pairs:
            ours += (0.2 if ours.ndim == 1 else 0.02) * torch.randn_like(ours).clamp(-2, 2)
            channels_last(theirs).copy_(ours.view(channels_last(theirs).shape))
    x, context = windows(6, window, 2)
    direction = torch.randn(6, 4)

    def check(ours, theirs):
        theirs = channels_last(theirs).flatten()
        assert (ours.flatten() - theirs).norm() <= tolerance * (theirs.norm() + 0.01)

    for training in True, False:
        found = model.train(training).logits(model.front(x.to(dtype), context))
        expected = plain.train(training)(x.double())
        check(found, expected)
        model.zero_grad(), plain.zero_grad()
        found.backward(direction.to(dtype)), expected.backward(direction.double())
        for ours, theirs in pairs:
            check(*((ours.grad, theirs.grad) if ours.requires_grad else (ours, theirs)))


@pytest.mark.parametrize("name", plain_baselines.BUILDERS)
def test_a_step_reads_no_value_back(name):
    """Tensors on the meta device have no values, so a read that a CUDA graph forbids fails."""
    model = registry.build(name, task(1024), {}).to("meta")
    x, context = (tensor.to("meta") for tensor in windows(4, 1024))
    parameters = list(model.parameters())
    gradients = torch.autograd.grad(model.logits(model.front(x, context)).sum(), parameters)
    assert [g.shape for g in gradients] == [p.shape for p in parameters]


def test_a_quadratic_layer_starts_linear_and_its_other_terms_learn_at_their_pace():
    torch.manual_seed(0)
    layer, x = QuadraticConv(2, 4, 3, pace=0.1), torch.randn(5, 1, 20, 2)
    torch.testing.assert_close(layer(x), layer.finish(layer.linear(x)))
    before = layer.linear.weight.detach().clone()
    (layer(x) * torch.randn(5, 1, 10, 4)).sum().backward()
    torch.optim.Adam(layer.parameters(), 0.01).step()
    assert (layer.linear.weight - before).abs().max().item() == pytest.approx(0.01, rel=1e-3)
    for parameter in layer.gate, layer.power:
        assert (layer.pace * parameter).abs().max().item() == pytest.approx(0.001, rel=1e-3)


@pytest.mark.parametrize("wavelet", WAVELETS)
def test_a_wavelet_passes_the_frequency_that_its_scale_names(wavelet):
    layer = WaveletConv(1, 4, 128, 1, wavelet)
    peaks = torch.fft.rfft(layer.kernels()[1:, :, 0], 4096).abs().argmax(1) / 4096
    torch.testing.assert_close(peaks, HIGHEST / layer.log_scale[1:, 0].exp(), rtol=0.03, atol=0)


@pytest.mark.parametrize(("channels", "length"), [(1, 16), (4, 6), (4, 7), (6, 8), (12, 2)])
def test_a_norm_of_few_channels_is_torchs(channels, length, form):
    layer, stock = Norm(channels), nn.BatchNorm2d(channels)
    x, direction = torch.randn(2, 5, 3, length, channels).unbind()
    x.requires_grad_()
    found, expected = layer(x), stock(x.movedim(3, 1)).relu().movedim(1, 3)
    ours = found, *torch.autograd.grad(found, [x, *layer.parameters()], direction)
    theirs = expected, *torch.autograd.grad(expected, [x, *stock.parameters()], direction)
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)


def test_a_norm_that_the_kernels_do_not_implement_is_called_itself(one_thread):
    layer, x = Norm(3, relu=False), torch.randn(4, 1, 6, 3)
    layer.norm = nn.Identity()
    assert torch.equal(layer(x), x)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("fft-mlp", {"bands": 100}, "power of two"),
        ("mscnn", {"scales": 9}, "1 to 8 scales"),
        ("stft-cnn", {"frames": 16}, "at least 32"),
        ("qcnn", {"pace": 0}, "above 0"),
        ("wkn", {"wavelet": "haar"}, "laplace, morlet, mexican-hat"),
        ("fft-svm", {"gamma": 0}, "above 0"),
        ("minirocket", {"stride": 0}, "at least 1"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(name, settings, message):
    with pytest.raises(ValueError, match=message):
        registry.build(name, task(), settings)
