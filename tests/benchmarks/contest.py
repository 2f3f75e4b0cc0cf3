"""Runs the product and the baselines as whole processes, on the same windows."""

import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from study.core.split import CLEAN
from study.core.task import Task
from study.settings.files import resolve
from study.store.folder import Study
from study.training.signals import Signals
from tests.tiny import divide, load, logged

ROOT = Path(__file__).parents[2]
CONFIG = Path(__file__).with_name("same-work.yaml")


class Timing(NamedTuple):
    began: float
    seconds: float
    best: float
    study: Study | None = None
    start_up: float = math.nan
    """The seconds from the start of the process to that of its first trial."""


class Contest:
    """`settings` go to the product, and shape the windows that the baselines are handed."""

    def __init__(self, data, config=CONFIG, **settings):
        self._scratch = tempfile.TemporaryDirectory()
        self.folder, self._runs = Path(self._scratch.name), count()
        self._config = config
        self.settings = resolved = resolve(config, {"data": data, **settings})
        self._settings = {"data": resolved.data, **settings}
        dataset = load(resolved)
        (split,) = divide(dataset.info, resolved).folds[0].search
        signals, arrays = Signals(dataset.samples, torch.device("cpu")), {}
        task = Task(resolved.window, 1, (), dataset.info.sample_rate)
        parts = {"train": (split.train, CLEAN)}
        parts |= {
            suite.group: (suite.windows, suite.distortion) for suite in split.validation_suites
        }
        for part, (windows, distortion) in parts.items():
            ((x, _),) = signals.batches(windows, task, len(windows), distortion, resolved.seed)
            arrays |= {f"x_{part}": x.numpy(), f"y_{part}": windows.target}
        train = split.train
        end = (train.start[:, 0] + train.slack).max() + resolved.window
        arrays |= {
            "samples": dataset.samples[:end],
            "start": train.start[:, 0],
            "slack": train.slack,
        }
        np.savez(self.folder / "windows.npz", **arrays)

    def baseline(self, script, *words):
        # Stock Ray asks cloud metadata addresses who it is, unless it finds this file.
        (self.folder / "ray_bootstrap_config.yaml").write_text("{}")
        guarded = {
            "HOME": str(self.folder),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
        }
        module = f"tests.benchmarks.{script}"
        began, seconds, text = _timed([module, self.folder / "windows.npz", *words], guarded)
        best = float(re.search(r"^best (\S+)", text, re.M)[1])
        first = re.search(r"^first (\S+)", text, re.M)
        return Timing(began, seconds, best, start_up=float(first[1]) - began if first else math.nan)

    def _command(self, settings):
        out = self.folder / f"study{next(self._runs)}"
        assignments = (f"--set={key}={value}" for key, value in (self._settings | settings).items())
        return out, ["study.run", f"--config={self._config}", f"--out={out}", *assignments]

    def product(self, **settings):
        out, words = self._command(settings)
        began, seconds, _ = _timed(words)
        study = Study(out)
        start_up = min(trial.started for trial in study.trials) - began
        return Timing(began, seconds, study.best(study.manifest.cells[0]).score, study, start_up)

    def product_until(self, score):
        """Until a trial has that score, or else to the study's end."""
        out, words = self._command({})
        began, good, complete = time.time(), [], []
        with subprocess.Popen(
            [sys.executable, "-m", *words], cwd=ROOT, stdout=subprocess.DEVNULL
        ) as driver:
            while not good and driver.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    driver.wait(0.5)
                complete = [t for t in map(json.loads, logged(out)) if t["status"] == "complete"]
                good = [trial for trial in complete if trial["score"] >= score]
            driver.terminate()
        if good:
            return Timing(began, good[0]["finished"] - began, good[0]["score"])
        return Timing(began, time.time() - began, max(trial["score"] for trial in complete))


def _timed(words, variables=None):
    began = time.time()
    result = subprocess.run(
        [sys.executable, "-m", *map(str, words)],
        cwd=ROOT,
        env=os.environ | (variables or {}),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-2000:]
    return began, time.time() - began, result.stdout
