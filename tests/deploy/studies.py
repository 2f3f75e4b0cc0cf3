"""Small trained studies, and the commands that use them."""

import numpy as np
from click.testing import CliRunner

from study.plan.whole import make_plan
from study.settings.files import resolve
from study.store.writer import open_for_writing
from study.training.trainer import Trainer
from tests.fakes import drain
from tests.tiny import TINY, samples_of, tiny_plan, tones

GEOMETRY = {"bpfi": 5.4, "bpfo": 3.6, "bsf": 2.4, "ftf": 0.4}
ARRAYS = tones(length=12000) | {
    "labels": ["=1+1", "=1+1", "b", "b", "c", "c"],
    "sample_rate": [8000, 16000] * 3,
    "rpm": 1800,
    "geometry": GEOMETRY,
}


def trained(folder, arrays=ARRAYS, **changes):
    """A finished study of these arrays, or without any, of the data that the settings name."""
    changes = {"trials": 1, "finals": 1, "epochs": 6} | changes
    if arrays is None:
        settings = resolve("plain", TINY, changes)
        plan = make_plan(settings, folder)
    else:
        plan = tiny_plan(arrays, folder, **changes)
    with open_for_writing(folder, plan.manifest) as study:
        plan.store_in(study)
        drain(study, plan, Trainer(samples_of(plan)))
    return folder


def call(command, *words):
    return CliRunner().invoke(command.main, list(map(str, words)))


def saved(folder, index):
    np.save(folder / f"{index}.npy", ARRAYS["signals"][index])
    return folder / f"{index}.npy"
