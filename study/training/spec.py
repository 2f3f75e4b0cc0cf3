"""What a worker is asked for and what it answers. Drivers import this without torch."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from study.core.method import PLAIN, Method
from study.core.split import Split
from study.core.task import Task
from study.models.definition import Architecture
from study.settings.sections import Settings
from study.store.held_out import HeldOut
from study.store.predictions import Predictions
from study.store.records import Value
from study.training.guard.grouping import Grouping
from study.training.recipe import TrialRecipe, recipe_of


@dataclass(frozen=True)
class Deploying:
    """What the job of a deployed model is given besides what a final is."""

    grouping: Grouping
    weights: bytes | None
    """Those of a final that is this model already. Nothing is then trained."""
    trials: dict[int, "Spec"]
    """By their numbers, the trials whose held-out outputs are needed and are not stored."""


@dataclass(frozen=True)
class Spec:
    architecture: Architecture
    task: Task
    settings: Settings
    values: dict[str, Value]
    """The hyperparameters of the model and its optimiser."""
    seed: int
    splits: tuple[Split, ...]
    """A model is trained on each, and their validation scores are averaged. A final has one."""
    data: str = ""
    """The name of the task whose samples the splits point into."""
    method: Method = PLAIN
    method_values: dict[str, Value] = field(default_factory=dict)
    adapted: tuple[Method, ...] = ()
    """The methods that adapt a final's model to each suite."""
    forest_alternatives: tuple[dict[str, Value], ...] = ()
    """Other forest settings to try on a trial's encoder. The best on validation is reported."""
    rungs: tuple[int, ...] = ()
    """The epochs after which to report, and perhaps be pruned."""
    checkpoint: bytes | None = None
    keep_weights: bool = False
    keep_features: bool = False
    deploying: Deploying | None = None

    @property
    def recipe(self) -> TrialRecipe:
        return recipe_of(self.settings, self.values)

    @property
    def is_final(self) -> bool:
        return self.deploying is not None or any(split.tests for split in self.splits)

    @property
    def epochs(self) -> int:
        return self.settings.epochs if self.is_final else self.settings.trial_epochs


@dataclass(frozen=True)
class Progress:
    state: Literal["running", "complete", "failed", "out-of-memory"]
    fields: dict[str, Any] = field(default_factory=dict)
    """What was measured so far, named as in the store's `Trial` or `Final`."""
    checkpoint: bytes | None = None
    predictions: dict[str, Predictions] = field(default_factory=dict)
    weights: bytes | None = None
    held_out: tuple[HeldOut, ...] = ()
    """A complete trial's outputs on its validation suites."""
    held_out_by_trial: dict[int, tuple[HeldOut, ...]] = field(default_factory=dict)
    """Those of the trials that the job of a deployed model was given."""
    statistics: dict[str, np.ndarray] = field(default_factory=dict)
    """What a deployed model's training windows are like, to tell unfamiliar inputs by."""
