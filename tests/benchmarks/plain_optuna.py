"""Baseline: plain Optuna, a process per core, sharing a journal file."""

import multiprocessing
import os
import tempfile

import numpy as np
import optuna
import torch
from optuna.storages.journal import JournalFileBackend, JournalStorage

from tests.benchmarks.plain_training import KERNELS, RATES, accuracies, arguments


def work(path, options, trials):
    torch.set_num_threads(1)
    data = dict(np.load(options.windows))

    def objective(trial):
        rate = trial.suggest_float("learning_rate", *RATES, log=True)
        return list(accuracies(data, options, rate, trial.suggest_categorical("kernel", KERNELS)))[
            -1
        ]

    storage = JournalStorage(JournalFileBackend(path))
    optuna.load_study(study_name="plain", storage=storage).optimize(objective, trials)


def main():
    options, cores = arguments(), len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/journal"
        storage = JournalStorage(JournalFileBackend(path))
        study = optuna.create_study(study_name="plain", storage=storage, direction="maximize")
        shares = [len(range(core, options.trials, cores)) for core in range(cores)]
        with multiprocessing.get_context("fork").Pool(cores) as pool:
            pool.starmap(work, [(path, options, share) for share in shares])
        print("best", study.best_value)


if __name__ == "__main__":
    main()
