"""Times one training step, and one evaluation pass, of each network against its plain version.

    python -m tests.benchmarks.step [WORD...]

Only cases whose title has one of the words are run: `baseline` selects the ten baselines. For a
model without gradient steps, the step is a whole fit, on as many windows as its title says.

Both sides start from raw windows, on one thread, and take turns; a figure is the median of the
thread's CPU time. They share a process, so the plain side also gains from the product's allocator
settings.
"""

import click
import torch
from threadpoolctl import threadpool_limits
from torch.nn import functional as F

from study.core.task import CONTEXT, Task
from study.models import registry
from study.models.cpu.machine import warm_up
from tests.benchmarks import plain_baselines, plain_models
from tests.benchmarks.timing import medians

BATCH, WINDOW, CLASSES = 64, 2048, 10
BLOCKS = ("serconv", "resconv", "osaconv", "csaconv", "md-daconv")
NARROW = {"width": 0.125, "stem": 8, "kernel": 64}
CASES = {
    "swdcnn, one channel": ("swdcnn", {"spectrum": False}),
    "swdcnn, with spectrum": ("swdcnn", {}),
    **{f"wdcnn, kernel {k}": ("wdcnn", {"kernel": k}) for k in (32, 64, 128)},
    "cnn-resnest, narrow": ("cnn-resnest", {"width": 0.25}),
    **{f"{name}, narrow": (name, NARROW) for name in (*BLOCKS, "resnet18")},
    "serconv, narrow 2d": ("serconv", NARROW | {"layout": "2d"}),
    **{f"{name}, wide": (name, {}) for name in ("cnn-resnest", "resnet18", *BLOCKS)},
    "serconv, wide 2d": ("serconv", {"layout": "2d"}),
    **{f"{name}, baseline": (name, {}) for name in plain_baselines.BUILDERS},
    "fft-svm, baseline, fit on 640": ("fft-svm", {}),
    "minirocket, baseline, fit on 64": ("minirocket", {}),
}
FITTED_WINDOWS = {"fft-svm": 640, "minirocket": 64}
TASK = Task(WINDOW, 1, tuple(map(str, range(CLASSES))), 12000)


def plain_side(name, settings, windows, target):
    source = plain_baselines if name in plain_baselines.BUILDERS else plain_models
    model = source.build(name, WINDOW, 1, CLASSES, **settings)
    optimiser = torch.optim.Adam(model.parameters(), 1e-4)

    def step():
        optimiser.zero_grad()
        F.cross_entropy(model(windows), target).backward()
        optimiser.step()

    return model, step, lambda: model(windows)


def product_side(name, settings, windows, target):
    """The trainer's step, less the reading of a batch."""
    model = registry.build(name, TASK, settings)
    context, count = torch.zeros(BATCH, len(CONTEXT)), torch.zeros(())
    parameters = list(model.parameters())
    moments = [[torch.zeros_like(p) for p in parameters] for _ in range(2)]
    options = {"lr": 1e-4, "beta1": 0.9, "beta2": 0.999, "weight_decay": 0.0, "eps": 1e-8}

    def logits():
        return model.logits(model.front(windows, context))

    def step():
        gradients = torch.autograd.grad(F.cross_entropy(logits(), target), parameters)
        counts = [count.add_(1)] * len(parameters)
        with torch.no_grad():
            torch._fused_adamw_(
                parameters,
                gradients,
                *moments,
                [],
                counts,
                amsgrad=False,
                maximize=False,
                **options,
            )

    return model, step, logits


def time_network(name, settings, seconds):
    """The milliseconds of (plain, ours), for a step and for an evaluation pass."""
    case = name, settings, torch.randn(BATCH, 1, WINDOW), torch.randint(CLASSES, (BATCH,))
    models, steps, passes = zip(plain_side(*case), product_side(*case), strict=True)
    training = medians(steps, seconds)
    for model in models:
        model.eval()
    with torch.no_grad():
        return training, medians(passes, seconds / 2)


def time_fitted(name, settings, seconds):
    """The same for a whole fit. Each class has a tone, since a solver's time depends on that."""
    count = FITTED_WINDOWS[name]
    target, context = torch.arange(count) % CLASSES, torch.zeros(count, len(CONTEXT))
    tones = torch.sin(torch.arange(WINDOW) * (0.2 + 0.25 * target[:, None, None]))
    windows, fitted = torch.randn(count, 1, WINDOW) + 0.3 * tones, {}

    def fit_plain():
        fitted["plain"] = plain_baselines.FITTERS[name](windows, target, **settings)

    def fit_ours():
        fitted["ours"] = model = registry.build(name, TASK, settings)
        model.forest.fit(model.features(model.front(windows, context)), target, CLASSES, 0)

    passes = (
        lambda: fitted["plain"].decision_function(windows[:BATCH]),
        lambda: fitted["ours"](windows[:BATCH], context[:BATCH]),
    )
    with threadpool_limits(1):
        return medians((fit_plain, fit_ours), seconds), medians(passes, seconds / 2)


@click.command(help=__doc__)
@click.argument("words", nargs=-1)
@click.option("--seconds", default=1.0, help="Least time for each comparison.")
def main(words, seconds):
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    warm_up()
    print("| Network | Plain step, ms | Ours | Ratio | Plain evaluation, ms | Ours | Ratio |")
    print("|---|" + "--:|" * 6)
    for title, (name, settings) in CASES.items():
        if words and not any(word in title for word in words):
            continue
        torch.manual_seed(0)
        timer = time_fitted if name in FITTED_WINDOWS else time_network
        pairs = timer(name, settings, seconds)
        cells = [f"{plain:.2f} | {ours:.2f} | {plain / ours:.1f}x" for plain, ours in pairs]
        print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
