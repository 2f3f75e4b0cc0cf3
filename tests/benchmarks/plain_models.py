"""The networks as a tutorial would write them: stock torch layers on (batch, channels, length).

They share no code with `study`. The tests hold the product's outputs and gradients to them, and
`step.py` times the product against them.
"""

import math

import torch
from torch import nn
from torch.nn import functional as F


class Lambda(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def unit(inputs, outputs, kernel, dims=1, norm=True, relu=True, **options):
    conv, batch_norm = (nn.Conv1d, nn.BatchNorm1d) if dims == 1 else (nn.Conv2d, nn.BatchNorm2d)
    return nn.Sequential(
        conv(inputs, outputs, kernel, **({"padding": "same"} | options)),
        batch_norm(outputs) if norm else nn.Identity(),
        nn.ReLU() if relu else nn.Identity(),
    )


def strided(inputs, outputs, kernel, stride, length):
    """A unit whose output has ceil(length / stride) positions."""
    total = max(0, (math.ceil(length / stride) - 1) * stride + kernel - length)
    inner = unit(inputs, outputs, kernel, stride=stride, padding=total // 2)
    return nn.Sequential(nn.ConstantPad1d((0, 1), 0.0), *inner) if total % 2 else inner


class SerConv(nn.Sequential):
    def __init__(self, i, o, dims, relu):
        super().__init__(unit(i, o, 3, dims, relu=relu), unit(o, o, 3, dims, relu=relu))


class ResConv(nn.Module):
    def __init__(self, i, o, dims, relu):
        super().__init__()
        self.series = SerConv(i, o, dims, relu)
        self.project = nn.Identity() if i == o else (nn.Conv1d, nn.Conv2d)[dims - 1](i, o, 1)

    def forward(self, x):
        return self.project(x) + self.series(x)  # (9)


class OSAConv(nn.Module):
    def __init__(self, i, o, dims, relu):
        super().__init__()
        shapes = (i, 3), (o, 3), (o, 3), (i + 3 * o, 1), (o, 3), (o, 3), (3 * o, 1)
        self.units = nn.ModuleList(
            unit(inputs, o, kernel, dims, relu=relu) for inputs, kernel in shapes
        )

    def forward(self, x):
        bn1, bn2, bn3, bn4, bn5, bn6, bn7 = self.units
        y1 = bn1(x)  # (10)
        y2 = bn2(y1)  # (11)
        y3 = bn3(y2)
        out1 = bn4(torch.cat([x, y1, y2, y3], 1))  # (12), (13)
        y4 = bn5(out1)  # (14)
        y5 = bn6(y4)
        return bn7(torch.cat([out1, y4, y5], 1))


class CSAConv(nn.Module):
    def __init__(self, i, o, dims, relu):
        super().__init__()
        shapes = (i, 3), (o, 3), (2 * o, 1), (o, 3), (o, 3), (3 * o, 1)
        self.units = nn.ModuleList(
            unit(inputs, o, kernel, dims, relu=relu) for inputs, kernel in shapes
        )

    def forward(self, x):
        bn1, bn2, bn3, bn4, bn5, bn6 = self.units
        y1 = bn1(x)  # (15)
        y2 = bn2(y1)  # (16)
        out1 = bn3(torch.cat([y1, y2], 1))  # (17), (18)
        y3, y4 = bn4(out1), bn5(y1)  # (19)
        return bn6(torch.cat([out1, y3, y4], 1))  # (20), (21)


class Directions(nn.Module):
    """Equations 22 to 25, and again 26 to 29."""

    def __init__(self, i, o, dims, relu):
        super().__init__()
        self.first = unit(i, o, 3, dims, relu=relu)
        if dims == 1:
            branches = [(3, (4, 0)), (3, (0, 4)), (1, None), (1, None)]
        else:
            branches = [((1, 3), (4, 0, 0, 0)), ((1, 3), (0, 4, 0, 0))]
            branches += [((3, 1), (0, 0, 4, 0)), ((3, 1), (0, 0, 0, 4))]
        self.pads = [pad for _, pad in branches]
        self.branches = nn.ModuleList(
            unit(o, o, kernel, dims, relu=relu, dilation=2 if pad else 1, padding=0)
            for kernel, pad in branches
        )
        self.join = unit(5 * o, o, 1, dims, relu=relu)

    def forward(self, x):
        y = self.first(x)
        found = [
            branch(F.pad(y, pad) if pad else y)
            for branch, pad in zip(self.branches, self.pads, strict=True)
        ]
        return self.join(torch.cat([y, *found], 1))


def md_daconv(i, o, dims, relu):
    return nn.Sequential(Directions(i, o, dims, relu), Directions(o, o, dims, relu))


def frame(block):
    def build(
        window,
        channels,
        classes,
        layout="1d",
        width=1.0,
        stem=1,
        kernel=64,
        dropout=0.0,
        relu="every",
    ):
        layers, dims, shape = [], int(layout[0]), [math.ceil(window / stem)]
        if stem > 1:
            layers.append(strided(channels, round(64 * width), kernel, stem, window))
            channels = round(64 * width)
        if dims == 2:
            rows = 2 ** int(math.log2(math.sqrt(shape[0])))
            shape = image = [rows, shape[0] // rows]
            layers.append(Lambda(lambda x: x[..., : math.prod(image)].unflatten(2, image)))
        for outputs in (round(paper * width) for paper in (64, 128, 256, 512)):
            pool = (nn.MaxPool1d, nn.MaxPool2d)[dims - 1]([min(size, 2) for size in shape])
            layers.append(block(channels, outputs, dims, relu == "every"))
            if relu == "block":
                layers.append(nn.ReLU())
            layers.append(pool)
            channels, shape = outputs, [max(1, size // 2) for size in shape]
        head = nn.Flatten(), nn.Dropout(dropout), nn.Linear(channels * math.prod(shape), classes)
        return nn.Sequential(*layers, unit(channels, channels, 3, dims), *head)

    return build


def wdcnn(window, channels, classes, kernel=64, width=1.0, dropout=0.0):
    a, b, c = (round(paper * width) for paper in (16, 32, 64))
    units = [strided(channels, a, kernel, 16, window), unit(a, b, 3), unit(b, c, 3), unit(c, c, 3)]
    units.append(unit(c, c, 3, padding=0))
    return nn.Sequential(
        *(layer for u in units for layer in (u, nn.MaxPool1d(2))),
        nn.Flatten(),
        nn.Linear(c * ((math.ceil(window / 16) // 16 - 2) // 2), 100),
        nn.BatchNorm1d(100),
        nn.ReLU(),
        nn.Dropout(dropout),
        nn.Linear(100, classes),
    )


def add_spectrum(x):
    magnitude = torch.fft.rfft(x, 2 ** math.ceil(math.log2(x.shape[2]))).abs() / x.shape[2] ** 0.5
    return torch.cat(
        [x, F.interpolate(magnitude, x.shape[2], mode="linear", align_corners=True)], 1
    )


def swdcnn(window, channels, classes, kernel=64, width=1.0, dropout=0.2, spectrum=True):
    a, b = round(16 * width), round(32 * width)
    return nn.Sequential(
        Lambda(add_spectrum) if spectrum else nn.Identity(),
        strided(channels * (1 + spectrum), a, kernel, 16, window),
        nn.MaxPool1d(2),
        unit(a, b, 3),
        nn.MaxPool1d(2),
        nn.Flatten(),
        nn.Dropout(dropout),
        nn.Linear(b * (math.ceil(window / 16) // 4), 32),
        nn.ReLU(),
        nn.Linear(32, 8),
        nn.ReLU(),
        nn.Linear(8, classes),
    )


class Residual(nn.Module):
    """`second` is a unit whose ReLU moves behind the sum."""

    def __init__(self, first, second, project=None):
        super().__init__()
        self.first, self.second, self.project = first, second[:-1], project or nn.Identity()

    def forward(self, x):
        return F.relu(self.second(self.first(x)) + self.project(x))


class SplitAttention(nn.Module):
    def __init__(self, c, radix, norm):
        super().__init__()
        hidden = max(c * radix // 4, 8)
        self.radix, self.branches = radix, unit(c, c * radix, 3, norm=norm)
        self.attention = nn.Sequential(
            nn.Linear(c, hidden), nn.ReLU(), nn.Linear(hidden, c * radix)
        )

    def forward(self, x):
        branches = torch.stack(self.branches(x).chunk(self.radix, 1))
        scores = torch.stack(self.attention(branches.sum(0).mean(2)).chunk(self.radix, 1))
        return (branches * scores.softmax(0)[..., None]).sum(0)


def cnn_resnest(
    window, channels, classes, width=1.0, kernel=3, blocks=2, radix=1, norm=False, dropout=0.5
):
    a, c, even = round(32 * width), round(64 * width), window // 2 * 2

    def block():
        first = SplitAttention(c, radix, norm) if radix > 1 else unit(c, c, 3, norm=norm)
        return Residual(first, unit(c, c, 3, norm=norm))

    return nn.Sequential(
        Lambda(lambda x: torch.cat([x[..., 0:even:2], x[..., 1:even:2]], 1)),
        unit(2 * channels, a, kernel, norm=norm, padding=0),
        unit(a, c, 3, norm=norm, padding=0),
        nn.MaxPool1d(16),
        *(block() for _ in range(blocks)),
        unit(c, c, 3, norm=norm, padding=0),
        Lambda(lambda x: x.mean(2)),
        nn.Linear(c, 256),
        nn.ReLU(),
        nn.Dropout(dropout),
        nn.Linear(256, classes),
    )


def resnet18(window, channels, classes, width=1.0, kernel=7, stem=2, dropout=0.0):
    i, length = round(64 * width), math.ceil(window / stem)
    layers = [strided(channels, i, kernel, stem, window)]
    layers.append(nn.MaxPool1d(3, 2, length % 2, ceil_mode=length % 2 == 0))
    length = math.ceil(length / 2)
    for paper, stride in (64, 1), (128, 2), (256, 2), (512, 2):
        o = round(paper * width)
        project = unit(i, o, 1, stride=stride, padding=0)[:-1] if stride > 1 else None
        layers.append(Residual(strided(i, o, 3, stride, length), unit(o, o, 3), project))
        layers.append(Residual(unit(o, o, 3), unit(o, o, 3)))
        i, length = o, math.ceil(length / stride)
    head = Lambda(lambda x: x.mean(2)), nn.Dropout(dropout), nn.Linear(i, classes)
    return nn.Sequential(*layers, *head)


BUILDERS = {
    "serconv": frame(SerConv),
    "resconv": frame(ResConv),
    "osaconv": frame(OSAConv),
    "csaconv": frame(CSAConv),
    "md-daconv": frame(md_daconv),
    "wdcnn": wdcnn,
    "cnn-resnest": cnn_resnest,
    "swdcnn": swdcnn,
    "resnet18": resnet18,
}


def build(name, window, channels, classes, **settings):
    """From windows without a mean to logits."""
    scale = Lambda(lambda x: x / x.square().mean(2, keepdim=True).sqrt())
    return nn.Sequential(scale, *BUILDERS[name](window, channels, classes, **settings))
