"""Times one training step of each transfer method against a version in stock PyTorch.

    python -m tests.benchmarks.methods [METHOD...]

Both sides train UDTL's network on 64 source and 64 target windows of 1024 samples, on one thread,
and take turns; a figure is the median of the thread's CPU time. Ours is the trainer's whole step,
with the reading of its batches. The plain side is handed its batches, and shares no code with
`study`. The tests hold the product's losses and gradients to it.
"""

import click
import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from study.core.method import find_method
from study.core.split import Split
from study.core.task import CONTEXT, Task
from study.core.windows import Windows
from study.settings.sections import Settings
from study.training.fit import Fit
from study.training.hardware import prepare
from study.training.signals import Signals
from study.training.spec import Architecture, Spec
from tests.benchmarks.timing import medians

BATCH, WINDOW, CLASSES = 64, 1024, 10
SIZES = {"published": {}, "narrow": {"width": 0.5, "stem": 8}}
METHODS = ("coral", "mk-mmd", "jmmd", "dann", "cdan")


class PlainNetwork(nn.Module):
    def __init__(self, classes, width=1.0, stem=1):
        super().__init__()
        a, b, c, d, dense = (round(width * n) for n in (16, 32, 64, 128, 256))

        def unit(inputs, outputs, *shape):
            return nn.Conv1d(inputs, outputs, *shape), nn.BatchNorm1d(outputs), nn.ReLU(True)

        self.body = nn.Sequential(
            *(*unit(1, a, 15 * stem, stem), *unit(a, b, 3), nn.MaxPool1d(2)),
            *(*unit(b, c, 3), *unit(c, d, 3), nn.AdaptiveMaxPool1d(4), nn.Flatten()),
            *(nn.Linear(4 * d, dense), nn.ReLU(True), nn.Dropout()),
            *(nn.Linear(dense, dense), nn.ReLU(True), nn.Dropout()),
        )
        self.head = nn.Linear(dense, classes)

    def forward(self, windows):
        features = self.body(windows)
        return features, self.head(features)


def plain_discriminator(inputs, hidden):
    return nn.Sequential(
        *(nn.Linear(inputs, hidden), nn.ReLU(True), nn.Dropout()),
        *(nn.Linear(hidden, hidden), nn.ReLU(True), nn.Dropout()),
        *(nn.Linear(hidden, 1), nn.Sigmoid()),
    )


class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, factor):
        ctx.factor = factor
        return x.view_as(x)

    @staticmethod
    def backward(ctx, gradient):
        return -ctx.factor * gradient, None


def kernels(rows, width=None):
    distances = (rows[None] - rows[:, None]).square().sum(2)
    if width:
        return torch.exp(-distances / width)
    mean = distances.detach().sum() / (len(rows) ** 2 - len(rows))
    return sum(torch.exp(-distances / (mean * 2.0**power)) for power in range(-2, 3))


def mmd(kernel):
    n = len(kernel) // 2
    return (kernel[:n, :n] + kernel[n:, n:] - kernel[:n, n:] - kernel[n:, :n]).mean()


def plain_loss(method, features, logits, target, discriminator, weight, progress):
    n = len(target)
    loss = F.cross_entropy(logits[:n], target)
    factor = weight * (2 / (1 + np.exp(-10 * progress)) - 1)
    if method == "coral":
        gap = torch.cov(logits[:n].T) - torch.cov(logits[n:].T)
        return loss + factor * gap.square().sum() / (4 * logits.shape[1] ** 2)
    if method == "mk-mmd":
        return loss + factor * mmd(kernels(features))
    if method == "jmmd":
        return loss + factor * mmd(kernels(features) * kernels(logits.softmax(1), 1.68))
    domains = torch.cat([logits.new_ones(n, 1), logits.new_zeros(n, 1)])
    features = Reverse.apply(features, factor)
    if method == "dann":
        return loss + F.binary_cross_entropy(discriminator(features), domains)
    answers = logits.softmax(1).detach()
    joined = torch.bmm(answers.unsqueeze(2), features.unsqueeze(1)).flatten(1)
    weights = 1 + torch.exp((answers * torch.log(answers + 1e-12)).sum(1))
    weights = torch.cat([weights[:n] / weights[:n].sum(), weights[n:] / weights[n:].sum()])
    losses = F.binary_cross_entropy(discriminator(joined), domains, reduction="none")
    return loss + (weights * losses[:, 0]).sum() / weights.sum()


def plain_side(method, size):
    network = PlainNetwork(CLASSES, **size)
    dense = network.head.in_features
    discriminator = plain_discriminator(dense * (CLASSES if method == "cdan" else 1), 4 * dense)
    optimiser = torch.optim.Adam([*network.parameters(), *discriminator.parameters()], 1e-4)
    source, unlabelled = torch.randn(2, BATCH, 1, WINDOW)
    target = torch.randint(CLASSES, (BATCH,))

    def step():
        optimiser.zero_grad()
        features, logits = network(torch.cat([source, unlabelled]))
        plain_loss(method, features, logits, target, discriminator, 1.0, 0.5).backward()
        optimiser.step()

    return step


def product_side(method, size):
    """An epoch of one step."""
    rng, rows = np.random.default_rng(0), np.arange(2 * BATCH)
    windows = Windows(
        recordings=rows[:, None],
        start=WINDOW * rows[:, None],
        position=0 * rows,
        slack=0 * rows,
        target=rows % CLASSES,
        context=np.zeros((len(rows), len(CONTEXT)), np.float32),
    )
    split = Split(windows.take(slice(BATCH)), unlabelled=windows.take(slice(BATCH, None)))
    spec = Spec(
        Architecture("udtl"),
        Task(WINDOW, 1, tuple(map(str, range(CLASSES))), 12000),
        Settings(epochs=2, schedule="constant", batch_size=BATCH),
        {"learning_rate": 1e-4} | size,
        0,
        (split,),
        method=find_method(method),
        method_values={"transfer_weight": 1.0},
    )
    samples = rng.standard_normal(len(rows) * WINDOW, np.float32)
    fit = Fit(spec, split, Signals(samples, torch.device("cpu")))
    return lambda: fit.train_epoch(1)


@click.command(help=__doc__)
@click.argument("methods", nargs=-1, type=click.Choice(METHODS))
@click.option("--seconds", default=2.0, help="Least time for each comparison.")
def main(methods, seconds):
    prepare(1, 0)
    print("| Method | Network | Plain step, ms | Ours | Ratio |\n|---|---|--:|--:|--:|")
    for title, size in SIZES.items():
        for method in methods or METHODS:
            plain, ours = medians([plain_side(method, size), product_side(method, size)], seconds)
            figures = f"{plain:.0f} | {ours:.0f} | {plain / ours:.1f}x"
            print(f"| `{method}` | {title} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
