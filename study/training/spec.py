"""What a worker is asked for and what it answers. Drivers import this without torch."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, Literal

from study.core.task import Task
from study.data.splits import Split
from study.settings.sections import Settings
from study.store.folder import Predictions
from study.store.records import Manifest, Value

OPTIMISER_SPACE = {"learning_rate": 0.001, "weight_decay": 0.0}
"""The settings that go to the optimiser rather than to the model, where a space omits them."""


@dataclass(frozen=True)
class Architecture:
    name: str
    source: bytes | None = None
    """The user's model file; `None` for a built-in architecture."""

    @property
    def checksum(self) -> str | None:
        return None if self.source is None else hashlib.sha256(self.source).hexdigest()


def task_of(manifest: Manifest, sensor: str) -> Task:
    settings, rate = manifest.settings, manifest.data.sample_rate
    channels = sensor.count("+") + 1
    return Task(settings.window, channels, manifest.labels, rate, settings.labels == "flags")


@dataclass(frozen=True)
class Spec:
    architecture: Architecture
    task: Task
    settings: Settings
    values: dict[str, Value]
    """The hyperparameters."""
    seed: int
    splits: tuple[Split, ...]
    """A model is trained on each, and their validation scores are averaged. A final has one."""
    rungs: tuple[int, ...] = ()
    """The epochs after which to report, and perhaps be pruned."""
    checkpoint: bytes | None = None
    keep_weights: bool = False
    keep_features: bool = False


@dataclass(frozen=True)
class Progress:
    state: Literal["running", "complete", "failed", "out-of-memory"]
    fields: dict[str, Any] = field(default_factory=dict)
    """What was measured so far, named as in the store's `Trial` or `Final`."""
    checkpoint: bytes | None = None
    predictions: dict[str, Predictions] = field(default_factory=dict)
    weights: bytes | None = None
