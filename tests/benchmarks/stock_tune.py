"""Baseline: stock Ray Tune with OptunaSearch."""

import tempfile
import time

import numpy as np
import ray
from ray import tune
from ray.tune.search.optuna import OptunaSearch

from tests.benchmarks.plain_training import KERNELS, RATES, accuracies, arguments


def train(config, data, options):
    began = time.time()
    for accuracy in accuracies(data, options, **config):
        tune.report({"accuracy": accuracy, "began": began})


def main():
    options = arguments()
    ray.init("local", include_dashboard=False)
    trainable = tune.with_parameters(train, data=dict(np.load(options.windows)), options=options)
    resources = {"cpu": 1, "gpu": 1 / options.per_gpu if options.per_gpu else 0}
    cores = int(ray.cluster_resources()["CPU"])
    with tempfile.TemporaryDirectory() as folder:
        results = tune.Tuner(
            tune.with_resources(trainable, resources),
            param_space={"learning_rate": tune.loguniform(*RATES), "kernel": tune.choice(KERNELS)},
            tune_config=tune.TuneConfig(
                metric="accuracy",
                mode="max",
                search_alg=OptunaSearch(seed=options.seed),
                num_samples=options.trials,
                max_concurrent_trials=min(options.per_gpu or cores, cores),
            ),
            run_config=tune.RunConfig(storage_path=folder, verbose=0),
        ).fit()
        assert not results.errors, results.errors[0]
        print("first", min(result.metrics["began"] for result in results))
        print("best", results.get_best_result().metrics["accuracy"])


if __name__ == "__main__":
    main()
