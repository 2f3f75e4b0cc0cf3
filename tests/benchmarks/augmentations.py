"""Times each augmentation of a training batch against a version in stock PyTorch.

    python -m tests.benchmarks.augmentations

The plain versions work on whole batches, and share no code with `study`. Both sides end by removing
each window's mean. They take turns on one thread, and a figure is the median of its CPU time.
"""

from functools import cache, partial

import click
import torch
from torch.nn import functional as F

from study.core.task import CONTEXT
from study.training.augment import Augmenter
from study.training.hardware import prepare
from study.training.recipe import Augmentation
from tests.benchmarks.timing import against, markdown, medians

SHAPES = (32, 1, 1200), (64, 1, 2048), (128, 2, 12000)
"""Windows, channels and samples."""


def for_each(x):
    return torch.rand(len(x), 1, 1)


def power(x):
    return x.square().mean(-1, keepdim=True)


@cache
def cosines(bins):
    orders = torch.arange(1.0, 17)[:, None]
    waves = torch.cos(torch.pi * orders * torch.linspace(0, 1, bins)) / orders.sqrt()
    return waves * (2 / (1 / orders).sum()).sqrt()


def randomly_filtered(x, decibels):
    spectrum = torch.fft.rfft(x)
    response = decibels * torch.randn(*x.shape[:2], 16) @ cosines(spectrum.shape[-1])
    return torch.fft.irfft(spectrum * 10 ** (response / 20), x.shape[-1])


def with_noise(x, noise, share):
    snr = -4 + 14 * for_each(x)
    return x + noise * ((power(x) / 10 ** (snr / 10)).sqrt() * (for_each(x) < share))


def white(x, share):
    return with_noise(x, torch.randn_like(x), share)


def coloured(x, share):
    noise = randomly_filtered(torch.randn_like(x), 10)
    return with_noise(x, noise / power(noise).sqrt(), share)


def for_every_second(x, change):
    changed, x = change(x[::2]), x.clone()
    x[::2] = changed * (power(x[::2]) / power(changed)).sqrt()
    return x


def path(x, decibels):
    return for_every_second(x, partial(randomly_filtered, decibels=decibels))


def stretch(x, most):
    def played(x):
        length = x.shape[-1]
        fine = torch.fft.irfft(torch.fft.rfft(x), 2 * length)[..., None, :-1]
        place = (1 + most * (2 * for_each(x) - 1)) * torch.linspace(0, 2, length) - 1
        grid = torch.stack([place, torch.zeros_like(place)], 3)
        return F.grid_sample(fine, grid, padding_mode="reflection", align_corners=True)[:, :, 0]

    return for_every_second(x, played)


def gain(x, decibels):
    return x * 10 ** (decibels / 20 * (2 * for_each(x) - 1))


def roll(x, most):
    shifts = (most * x.shape[-1] * torch.rand(len(x))).long().tolist()
    return torch.stack([row.roll(-shift, -1) for row, shift in zip(x, shifts, strict=True)])


def mask(x, most):
    share, place = most * for_each(x), torch.arange(x.shape[-1]) / x.shape[-1]
    start = (1 - share) * for_each(x)
    return x.masked_fill((place >= start) & (place < start + share), 0)


PLAIN = {
    "augment_roll": (roll, 1.0),
    "augment_path": (path, 6.0),
    "augment_stretch": (stretch, 0.05),
    "augment_gain": (gain, 6.0),
    "augment_white": (white, 0.5),
    "augment_coloured": (coloured, 0.5),
    "augment_mask": (mask, 0.2),
}
"""Each setting's plain version, and its amount."""


def sides(names, shape):
    windows, context = torch.randn(shape), torch.ones(shape[0], len(CONTEXT))
    augmenter = Augmenter(Augmentation(**{name: PLAIN[name][1] for name in names}), None)

    def plain():
        x = windows
        for change, amount in map(PLAIN.get, names):
            x = change(x, amount)
        return x - x.mean(-1, keepdim=True)

    return plain, lambda: augmenter(windows, context)


@click.command(help=__doc__)
@click.option("--seconds", default=0.4, help="Least time for each comparison.")
def main(seconds):
    prepare(1, 0)
    headings, lines = ["Augmentation"], []
    for shape in SHAPES:
        headings += f"{' x '.join(map(str, shape))}: plain, ms", "Ours", "Ratio"
    for title, names in ({f"`{name}`": [name] for name in PLAIN} | {"All": [*PLAIN]}).items():
        cells = [against(*medians(sides(names, shape), seconds)) for shape in SHAPES]
        lines.append([title, *(cell for three in cells for cell in three)])
    print(markdown(headings, lines))


if __name__ == "__main__":
    main()
