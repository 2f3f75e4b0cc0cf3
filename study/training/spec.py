"""What a worker is asked for and what it answers. Drivers import this without torch."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

from pydantic import TypeAdapter

from study.core.method import PLAIN, Method
from study.core.split import Split
from study.core.task import Task
from study.models.imports import ImportedModule, checksum_of
from study.settings.sections import Settings
from study.store.cache import model_file
from study.store.files import write_atomically
from study.store.predictions import Predictions
from study.store.records import Value
from study.training.recipe import TrialRecipe, recipe_of

_IMPORTS = TypeAdapter(tuple[ImportedModule, ...])


@dataclass(frozen=True)
class Architecture:
    name: str
    source: bytes | None = None
    """The user's model file; `None` for a built-in architecture."""
    imports: tuple[ImportedModule, ...] = ()
    """The user's other files that it imports."""

    @property
    def checksum(self) -> str | None:
        return None if self.source is None else checksum_of(self.source, self.imports)

    def keep(self) -> None:
        """Copy a user's model to their cache, where it can be trusted and no edit reaches it."""
        if self.source is None:
            return
        path = model_file(checksum_of(self.source, self.imports))
        if self.imports:
            text = json.dumps([asdict(module) for module in self.imports])
            write_atomically(path.with_suffix(".json"), text.encode())
        write_atomically(path, self.source)

    @classmethod
    def kept(cls, name: str, checksum: str) -> Self | None:
        """The copy that `keep` made, if it is still whole."""
        path = model_file(checksum)
        beside = path.with_suffix(".json")
        try:
            imports = _IMPORTS.validate_json(beside.read_bytes()) if beside.exists() else ()
            architecture = cls(name, path.read_bytes(), imports)
        except (OSError, ValueError):
            return None
        return architecture if architecture.checksum == checksum else None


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

    @property
    def recipe(self) -> TrialRecipe:
        return recipe_of(self.settings, self.values)

    @property
    def is_final(self) -> bool:
        return any(split.tests for split in self.splits)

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
