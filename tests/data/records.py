"""Small files with the variable names of CWRU records."""

import numpy as np
from scipy.io import savemat

from study.settings.sections import Settings
from study.sources.cwru.catalogue import catalogue
from study.sources.cwru.selection import select
from study.sources.request import Request


def noise(seed, length=3000):
    return np.random.default_rng(seed).standard_normal(length).astype(np.float32)


def write_record(path, number, length=3000, sensors=None, **options):
    entry = catalogue()[number]
    variables = {
        entry.variable(sensor): noise([number, index], length)[:, None].astype(float)
        for index, sensor in enumerate(entry.sensors)
        if sensors is None or sensor in sensors
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    savemat(path, variables, appendmat=False, **options)
    return path


def selected(per_bearing=False, **settings):
    given = Settings(**settings)
    return select(Request(None, given.sample_rate, given.conditions, per_bearing))


def write_task(folder, **settings):
    for entry in selected(**settings).records:
        write_record(folder / f"{entry.number}.mat", entry.number)
    return folder
