"""The layer sizes that the papers print, as (length, channels) or units."""

import pytest
import torch

from study.models import registry
from study.models.architectures.md_daconv import Stage
from study.models.layers import Conv
from tests.models.networks import BLOCKS, task, windows


def sizes(name, window=2048, classes=4, **settings):
    """Each convolution's output before its pooling, and after it where there is one."""
    model, found = registry.build(name, task(window, classes=classes), settings), []

    def record(layer, maps, out):
        if out.ndim == 2:
            return found.append(out.shape[1])
        if layer.pool.kernel != (1, 1):
            found.append((layer.geometry.positions(maps[0].shape[2], 1), out.shape[3]))
        return found.append(tuple(out.shape[2:]))

    for layer in model.modules():
        if isinstance(layer, Conv):
            layer.register_forward_hook(record)
    model.logits(model.front(*windows(2, window)))
    return found


@pytest.mark.parametrize("name", ["swdcnn", "swdcnn-rf"])
def test_swdcnn_is_table_2(name):
    assert sizes(name) == [(128, 16), (64, 16), (64, 32), (32, 32), 32, 8, 4]


@pytest.mark.parametrize(("window", "flat"), [(2048, 1024), (1024, 512)])
def test_swdcnn_flattens_as_table_1_only_at_2048(window, flat):
    assert registry.build("swdcnn", task(window), {}).body[3].weight.shape == (32, 1, flat)


def test_wdcnn_is_table_3():
    lengths = [128, 64, 64, 32, 32, 16, 16, 8, 6, 3]
    channels = [16, 16, 32, 32, 64, 64, 64, 64, 64, 64]
    assert sizes("wdcnn", classes=10) == [*zip(lengths, channels, strict=True), 100, 10]


def test_cnn_resnest_is_table_4():
    expected = [(998, 32), (996, 64), (62, 64), (62, 64), (62, 64), (60, 64), 256, 4]
    assert sizes("cnn-resnest", 2000, blocks=1) == expected


def test_resnet18_has_the_weights_of_the_original():
    """11,689,512 on three-channel images with 1,000 classes, once its kernels are square."""
    with torch.device("meta"):
        model = registry.build("resnet18", task(channels=3, classes=1000), {})
    assert (
        sum(p.numel() * (p.shape[1] if p.ndim == 3 else 1) for p in model.parameters())
        == 11_689_512
    )


@pytest.mark.parametrize("name", BLOCKS)
@pytest.mark.parametrize(
    ("layout", "sides"),
    [("1d", [(1, 512), (1, 256), (1, 128), (1, 64)]), ("2d", [(16, 16), (8, 8), (4, 4), (2, 2)])],
)
def test_the_frame_of_the_block_paper(name, layout, sides):
    with torch.device("meta"):
        model, found = registry.build(name, task(1024), {"layout": layout}), []
        x = torch.zeros(2, 1, 1024, 1)
        for layer in model.body:
            found.append((x := layer(x)).shape[1:])
    blocks = [(*side, c) for side, c in zip(sides, (64, 128, 256, 512), strict=True)]
    assert found[-6:] == [*blocks, blocks[-1], (512 * sides[-1][0] * sides[-1][1],)]


@pytest.mark.parametrize(
    ("branch", "seen"),
    [
        ("left", [[5, 1], [5, 3], [5, 5]]),
        ("right", [[5, 5], [5, 7], [5, 9]]),
        ("up", [[1, 5], [3, 5], [5, 5]]),
        ("down", [[5, 5], [7, 5], [9, 5]]),
    ],
)
def test_md_daconv_branches_look_their_own_way(branch, seen):
    stage = Stage(1, 1, (3, 3), (1, 1), inner_relu=True, last_relu=True)
    layer = getattr(stage, branch).eval()
    torch.nn.init.ones_(layer.weight)
    x = torch.ones(1, 11, 11, 1, requires_grad=True)
    layer(x)[0, 5, 5, 0].backward()
    assert x.grad[0, :, :, 0].nonzero().tolist() == seen


@pytest.mark.parametrize(("settings", "start"), [({}, 0.0), ({"norm_shift": 1.0}, 1.0)])
def test_where_batch_norm_starts(settings, start):
    model = registry.build("csaconv", task(), {"width": 0.125, "stem": 8} | settings)
    shifts = [value for key, value in model.state_dict().items() if key.endswith("norm.bias")]
    assert torch.cat(shifts).unique().tolist() == [start]


def test_an_unknown_layout_is_refused():
    with pytest.raises(ValueError, match="'1d' or '2d'"):
        registry.build("serconv", task(), {"layout": "3d"})


def test_the_spectrum_channel_puts_a_tone_at_its_frequency():
    tone = torch.sin(torch.arange(2048) * torch.pi / 4)[None, None]
    inputs = registry.build("swdcnn", task(), {}).front(tone, torch.zeros(1, 5))
    assert inputs.shape == (1, 2, 2048)
    assert inputs[0, 1].argmax() == 512


@pytest.mark.parametrize(("speed", "extra"), [(True, [1797.0]), (False, [])])
def test_the_forest_reads_the_encoder_and_the_nominal_speed(speed, extra):
    model = registry.build("swdcnn-rf", task(), {"speed": speed})
    assert model.forest_input(torch.ones(1, 8), windows(1)[1]).tolist() == [[1.0] * 8 + extra]
