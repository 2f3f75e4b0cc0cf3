"""What a job would score and how long it would take, as far as real trials tell.

**Scores.** real_trials.csv has 100 random configurations of WDCNN, trained on CWRU. A Gaussian
process through their logits gives a configuration's objective at both rungs and at the end. To
that is added the error that the process made on one real trial that it had not seen, at all three
points, so an early score misleads as often as it did there. Every architecture gets this one
surface.
Settings that WDCNN lacks have no effect, and nothing diverges.

**Times.** See `TIMES`. A configuration's time is scattered around that, whatever its score.
"""

import math
import random
import warnings
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from study.search.contestants import contestants_of
from study.settings.files import resolve
from study.store.files import derive_seed
from tests.benchmarks.real_trials import STAGES, TABLE

ARENA_SECONDS = {
    **{"serconv": 4.28, "resconv": 5.61, "osaconv": 9.72, "csaconv": 8.82, "md-daconv": 18.29},
    **{"wdcnn": 3.2, "cnn-resnest": 4.99, "swdcnn": 2.15, "swdcnn-rf": 3.32, "resnet18": 6.09},
    **{"envelope-rf": 0.57, "ordernet": 1.14, "fft-mlp": 1.96, "fft-svm": 0.11, "mscnn": 2.28},
    **{"cnn-bilstm": 2.69, "stft-cnn": 4.37, "drsn": 4.89, "qcnn": 5.56, "wkn": 1.81},
    **{"liconvformer": 8.3, "minirocket": 1.39, "loudness-probe": 0.08, "top-band-probe": 0.1},
    "combnet": 1.14,  # Taken to be that of ordernet.
}
"""The median final of each architecture in a run of the preset `arena`, on one CPU core."""

ARENA_WORK = 12 * 512 * 4096
"""Its epochs x training windows x samples of a window."""

SCATTER = 0.35
"""The deviation of the logarithm of a trial's time within one architecture, in `quick`."""

WIDE = ("serconv", "resconv", "osaconv", "csaconv", "md-daconv", "resnet18")

TIMES = {
    "equal": "every architecture takes the same time",
    "narrow": "each architecture takes what it took in `arena`, where the networks are narrowed",
    "wide": "as `narrow`, but six networks take up to 64 times as long at their published widths",
}


class Surface:
    def __init__(self):
        from sklearn.gaussian_process import GaussianProcessRegressor, kernels

        table = pd.read_csv(TABLE).dropna(subset=list(STAGES))
        space = contestants_of(resolve("full", {"architectures": "wdcnn"}))[0].space
        self._names = [name for name, dimension in space.items() if dimension.searched]
        self._points = np.array([self._point(space, row) for _, row in table.iterrows()])
        scores = logit(table[list(STAGES)].to_numpy())
        self._mean, self._deviation = scores.mean(0), scores.std(0)
        shape = kernels.RBF(np.full(len(self._names), 2.0), (0.3, 100))
        process = GaussianProcessRegressor(1.0 * shape + kernels.WhiteKernel(0.2, (0.02, 1)))
        with warnings.catch_warnings(action="ignore"):
            process.fit(self._points, (scores - self._mean) / self._deviation)
        self._scales = process.kernel_.k1.k2.length_scale
        self._weights = process.kernel_.k1.k1.constant_value * process.alpha_
        # These are the errors of leaving each trial out in turn.
        inverse = np.linalg.inv(process.kernel_(self._points))
        self.errors = process.alpha_ / inverse.diagonal()[:, None] * self._deviation
        self.explained = 1 - self.errors.var(0) / self._deviation**2

    def _point(self, space, settings):
        """Each setting's place in its own range, or the middle where the trial lacks it."""
        return np.array([_place(space.get(name), settings.get(name)) for name in self._names])

    def objectives(self, job):
        """At the first rung, the second rung and the end."""
        point = self._point(job.work.plan.contestant.space, job.record.settings)
        nearness = np.exp(-0.5 * (((self._points - point) / self._scales) ** 2).sum(1))
        expected = self._mean + self._deviation * (nearness @ self._weights)
        luck = derive_seed(job.work.cell.slot, job.record.seed) % len(self.errors)
        return expit(expected + self.errors[luck]).tolist()

    def seconds(self, job, times):
        """For the job's whole length. A configuration's finals are scattered as its trial was."""
        spec, name = job.spec, job.work.cell.architecture
        seconds = 4.0 if times == "equal" else ARENA_SECONDS[name]
        if times == "wide" and name in WIDE:
            # This gives the ratios of wide to narrow steps in docs/performance.md, within a half.
            seconds *= (spec.values["width"] / 0.25) ** 1.5 * 8 / spec.values["stem"]
        work = spec.epochs * spec.settings.windows.train * spec.settings.window
        luck = derive_seed(job.work.cell.slot, job.work.settings.seed, job.record.settings)
        return seconds * work / ARENA_WORK * random.Random(luck).lognormvariate(0, SCATTER)


def _place(dimension, value):
    if dimension is None or not dimension.searched or pd.isna(value):
        return 0.5
    if dimension.choices:
        return dimension.choices.index(value) / (len(dimension.choices) - 1)
    scale = math.log if dimension.log else float
    return (scale(value) - scale(dimension.low)) / (scale(dimension.high) - scale(dimension.low))


@cache
def surface():
    return Surface()
