"""Baseline: stock Ray Tune with OptunaSearch and ASHA, on the product's space and objective.

The network, the optimisers and the loop are stock PyTorch. The training windows move as the
product's do, and pass through its augmentation, so a configuration means the same on both sides.
"""

import argparse
import json
import math
import tempfile

import numpy as np
import ray
import torch
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

from study.training.augment import Augmenter
from study.training.recipe import RECIPE_SETTINGS, TrialRecipe
from tests.benchmarks import plain_models

WINDOW = 2048


def optimiser_of(recipe, parameters):
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(
            parameters, recipe.peak_rate, recipe.sgd_momentum, weight_decay=recipe.weight_decay
        )
    return torch.optim.AdamW(parameters, recipe.peak_rate, weight_decay=recipe.weight_decay)


def train(config, data, epochs):
    recipe = TrialRecipe(**{key: config[key] for key in RECIPE_SETTINGS if key in config})
    sizes = {key: value for key, value in config.items() if key not in RECIPE_SETTINGS}
    model = plain_models.build("wdcnn", WINDOW, 1, 10, **sizes)
    optimiser, augment = optimiser_of(recipe, model.parameters()), Augmenter(recipe, None)
    loss = torch.nn.CrossEntropyLoss(label_smoothing=recipe.label_smoothing)
    rows = np.lib.stride_tricks.sliding_window_view(data["samples"], WINDOW)
    target = torch.tensor(data["y_train"])
    steps = epochs * math.ceil(len(target) / recipe.batch_size)
    schedule = None
    if recipe.schedule == "cosine":
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, recipe.peak_rate, steps, pct_start=0.1, cycle_momentum=False
        )
    for _ in range(epochs):
        model.train()
        starts = data["start"] + np.random.randint(data["slack"] + 1)
        for batch in torch.randperm(len(target)).split(recipe.batch_size):
            windows = torch.from_numpy(rows[starts[batch.numpy()]])[:, None]
            windows, _ = augment(windows - windows.mean(-1, True), torch.zeros(len(batch), 5))
            optimiser.zero_grad()
            loss(model(windows), target[batch]).backward()
            optimiser.step()
            if schedule:
                schedule.step()
        model.eval()
        tune.report(
            {
                "score": np.mean(
                    [accuracy(model, data, part) for part in ("held-out", "load", "noise")]
                )
            }
        )


@torch.no_grad()
def accuracy(model, data, part):
    """The classes are equal, so this is the balanced accuracy too."""
    answers = [model(x).argmax(1) for x in torch.tensor(data[f"x_{part}"]).split(64)]
    return (torch.cat(answers).numpy() == data[f"y_{part}"]).mean()


class Space:
    """The product's stored space, in Optuna's define-by-run form."""

    def __init__(self, dimensions):
        self.dimensions = sorted(dimensions.items(), key=lambda item: "when" in item[1])

    def __call__(self, trial):
        for key, one in self.dimensions:
            if any(trial.params[k] not in values for k, values in one.get("when", {}).items()):
                continue
            if "choices" in one:
                trial.suggest_categorical(key, one["choices"])
            else:
                trial.suggest_float(key, one["low"], one["high"], log=one.get("log", False))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("windows", help="an .npz file from tests.benchmarks.contest")
    parser.add_argument("--space", type=json.loads)
    for name in ("--trials", "--epochs", "--seed"):
        parser.add_argument(name, type=int)
    options = parser.parse_args()
    ray.init("local", include_dashboard=False)
    data = dict(np.load(options.windows))
    with tempfile.TemporaryDirectory() as folder:
        results = tune.Tuner(
            tune.with_parameters(train, data=data, epochs=options.epochs),
            tune_config=tune.TuneConfig(
                metric="score",
                mode="max",
                search_alg=OptunaSearch(Space(options.space), "score", "max", seed=options.seed),
                scheduler=ASHAScheduler(max_t=options.epochs),
                num_samples=options.trials,
                max_concurrent_trials=int(ray.cluster_resources()["CPU"]),
            ),
            run_config=tune.RunConfig(storage_path=folder, verbose=0),
        ).fit()
        assert not results.errors, results.errors[0]
        print("best", results.get_best_result().metrics["score"])


if __name__ == "__main__":
    main()
