import numpy as np
import pytest
import torch
from scipy import stats

from study.core.task import Task
from study.models import registry
from tests.models.physics import (
    FAULTS,
    FLAGS,
    SHAPES,
    assert_exports,
    context_of,
    joined,
    simulated,
)


def test_statistics_are_the_textbook_ones():
    windows, context = simulated("inner", 1)
    x = windows.flatten().double().numpy()
    expected = [x.std(), np.ptp(x), stats.kurtosis(x) + 3, stats.skew(x), abs(x).max() / x.std()]
    features = registry.build("envelope-rf", FLAGS, {}).front(windows, context)
    np.testing.assert_allclose(features[0, :5], expected, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(("order", "column"), [(5.4152, 0), (2 * 3.5848, 6), (4.7135, 10)])
@pytest.mark.parametrize(("carrier", "height"), [(3000, 0.5), (150, 0)])
def test_a_peak_is_the_depth_of_modulation_within_the_band(order, column, carrier, height):
    angle = 2 * torch.pi * torch.arange(12000) / 12000
    x = (1 + 0.5 * torch.cos(order * 20 * 1.01 * angle)) * torch.sin(carrier * angle)
    model = registry.build("envelope-rf", FLAGS, {})
    peaks = model.front(x[None, None], context_of(1, 1200.0))[0, 5:]
    assert peaks[column] == pytest.approx(height, abs=0.06)
    assert peaks.max() == pytest.approx(height, abs=0.06)


@pytest.mark.parametrize(("window", "channels", "rate"), SHAPES)
def test_features_are_finite_for_any_shape_and_for_silence(window, channels, rate):
    model = registry.build("envelope-rf", Task(window, channels, FAULTS, rate), {})
    windows = torch.randn(2, channels, window) * torch.tensor([1, 0])[:, None, None]
    features = model.front(windows, context_of(2))
    assert features.shape == (2, 20 * channels) and features.isfinite().all()


def test_it_flags_other_bearings_and_exports():
    model = registry.build("envelope-rf", FLAGS, {"trees": 20, "depth": 4})
    target = torch.eye(3).repeat_interleave(4, 0)
    seen = joined(simulated(fault, size=size) for size in (7, 21) for fault in FAULTS)
    model.forest.fit(model.front(*seen), target.repeat(2, 1), 3, seed=0)
    unseen = joined(simulated(fault, seed=1) for fault in FAULTS)
    assert torch.equal(model(*unseen).round(), target)
    assert_exports(model, *unseen)
