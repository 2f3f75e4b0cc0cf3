"""What the GPU tests train. Together, the cases reach every kind of training step."""

import os

import pytest

from study.core import method
from study.models.registry import names
from study.training.recipe import Augmentation
from tests.tiny import tiny_plan, tones
from tests.training.test_methods import TRANSFER, under
from tests.training.test_trainer import spec_of

IS_REHEARSAL = bool(os.environ.get("STUDY_GPU_REHEARSAL"))
"""Whether the long tests also run on the CPU."""

CARD, CPU = pytest.param(1, marks=pytest.mark.gpu, id="card"), pytest.param(0, id="cpu")
on_both = pytest.mark.parametrize("share", [CARD, CPU])
"""Gives a test its share of a card. At 0 the same body runs on the CPU."""
on_card_or_rehearsed = pytest.mark.parametrize("share", [CARD, CPU] if IS_REHEARSAL else [CARD])

GEOMETRY = {"bpfi": 5.4, "bpfo": 3.6, "bsf": 2.4, "ftf": 0.4}
WITH_KINEMATICS = tones(length=24000) | {"rpm": 1800, "geometry": GEOMETRY}

ARCHITECTURES = [name for name in names() if "probe" not in name]
FITTED_IN_ONE_CALL = ("envelope-rf", "fft-svm", "minirocket")
NETWORKS = [name for name in ARCHITECTURES if name not in FITTED_IN_ONE_CALL]
_BUILT_IN = map(method.Method, method.METHODS.built_in())
METHODS = [one.name for one in _BUILT_IN if one.trains and one.target_data]
AUGMENTATIONS = {name: 0.5 for name in Augmentation.model_fields if name != "augment_snr"}
RECIPES = {
    **{name: {name: amount} for name, amount in AUGMENTATIONS.items()},
    "all augmentations": AUGMENTATIONS,
    "adamw": {"optimiser": "adamw", "weight_decay": 0.1, "schedule": "cosine"},
    "sgd": {"optimiser": "sgd", "sgd_learning_rate": 0.02, "weight_decay": 0.001},
    "label smoothing": {"label_smoothing": 0.1},
}
STUDY_SETTINGS = {
    "augment_noise": {"augment_noise": [0, 10]},
    "yes/no labels": {"labels": "flags"},
}
VARIATIONS = [*METHODS, *RECIPES, *STUDY_SETTINGS]
"""Ways to train one small network."""


def case(name, **settings):
    """The plan and the final of an architecture, or of one of the `VARIATIONS`.

    The layers are in their plain form on the CPU too, since that is the form that a card runs.
    """
    settings = {"compiled": False} | settings
    if name in ARCHITECTURES:
        plan = tiny_plan(WITH_KINEMATICS, architectures=name, window=1024, **settings)
        return plan, spec_of(plan, final=True)
    if name in METHODS:
        plan = tiny_plan(methods=name, **(TRANSFER | settings))
        return plan, spec_of(plan, final=True, **under(name, adapt_from=0.4))
    faults = tones() | {"labels": ["normal", "normal", "inner", "inner", "outer", "outer"]}
    plan = tiny_plan(faults, **STUDY_SETTINGS.get(name, {}), **settings)
    values = spec_of(plan).values | RECIPES.get(name, {})
    return plan, spec_of(plan, final=True, values=values)
