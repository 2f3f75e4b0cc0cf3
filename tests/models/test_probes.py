import pytest
import torch

from study.core.task import Task
from study.models import registry
from tests.models.physics import SHAPES, assert_exports, context_of

PROBES = ("loudness-probe", "top-band-probe")


def two_classes(difference):
    """Noise, of which the second half is louder or has lost its top band."""
    windows = torch.randn(80, 1, 2048)
    if difference == "loudness-probe":
        windows[40:] *= 2
    else:
        windows[40:] = torch.fft.irfft(torch.fft.rfft(windows[40:])[..., :900], 2048)
        windows /= windows.std(2, keepdim=True) * (1 + 0.1 * torch.rand(80, 1, 1))
    return windows, context_of(80)


@pytest.mark.parametrize("name", PROBES)
@pytest.mark.parametrize("difference", PROBES)
def test_a_probe_sees_its_own_shortcut_and_not_the_other(name, difference):
    torch.manual_seed(0)
    model = registry.build(name, Task(2048, 1, ("a", "b"), 12000), {})
    target = torch.arange(80) // 40
    model.forest.fit(model.front(*two_classes(difference)), target, 2, seed=0)
    fresh = two_classes(difference)
    accuracy = (model(*fresh).argmax(1) == target).float().mean()
    if name == difference:
        assert accuracy == 1
        assert_exports(model, *fresh)
    else:
        assert accuracy < 0.7


@pytest.mark.parametrize("name", PROBES)
@pytest.mark.parametrize(("window", "channels", "rate"), SHAPES)
def test_a_probe_reads_one_finite_number_a_channel(name, window, channels, rate):
    model = registry.build(name, Task(window, channels, ("a", "b"), rate), {})
    windows = torch.randn(2, channels, window) * torch.tensor([1, 0])[:, None, None]
    features = model.front(windows, context_of(2))
    assert features.shape == (2, channels) and features.isfinite().all()
