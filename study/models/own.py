"""A user's model file, whose `build` gives a torch module or a scikit-learn estimator."""

import inspect
import sys
from collections.abc import Mapping
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from study.core.errors import UserError
from study.core.plugins import run_user_file
from study.core.task import Task
from study.models.base import Network
from study.models.forest import Forest
from study.models.imports import ImportedModule, Importer, checksum_of
from study.store.records import Value


@cache
def _module(name: str, source: bytes, imports: tuple[ImportedModule, ...]) -> ModuleType:
    module = ModuleType(f"_own_{checksum_of(source, imports)[:16]}")
    sys.modules[module.__name__] = module
    if imports:
        importer = Importer(f"{module.__name__}_imports", imports)
        sys.meta_path.insert(0, importer)
        vars(module)["__builtins__"] = importer.builtins
    run_user_file(name, source, module)
    if not callable(getattr(module, "build", None)):
        raise UserError(f"{name}.py needs a function build(task, ...) that returns the model.")
    return module


def declared(
    name: str, source: bytes, imports: tuple[ImportedModule, ...]
) -> tuple[Any, tuple[str, ...]]:
    """The file's `SPACE`, and its `NEEDS`."""
    module = _module(name, source, imports)
    needs = tuple(getattr(module, "NEEDS", ()))
    if not set(needs) <= {"rpm", "geometry"}:
        raise UserError(f"NEEDS in {name}.py is a list that may hold 'rpm' and 'geometry'.")
    return getattr(module, "SPACE", {}), needs


def build(
    name: str,
    source: bytes,
    imports: tuple[ImportedModule, ...],
    task: Task,
    settings: Mapping[str, Value],
) -> Network:
    model = _module(name, source, imports).build(task, **settings)
    if isinstance(model, Network):
        return model
    if isinstance(model, nn.Module):
        return _Plain(task, model)
    if hasattr(model, "fit") and hasattr(model, "predict"):
        return _Estimated(task, model)
    raise TypeError(f"build() returned {type(model).__name__}, not an nn.Module or an estimator")


class _Plain(Network):
    """A module from (batch, channels, window) to logits."""

    def __init__(self, task: Task, module: nn.Module) -> None:
        super().__init__(task)
        self.module = module

    def features(self, inputs: Tensor) -> Tensor:
        logits: Tensor = self.module(inputs)
        return logits

    def head(self, features: Tensor) -> Tensor:
        return features


class _Estimated(Network):
    """An estimator on flattened windows. A pipeline brings its own features."""

    def __init__(self, task: Task, estimator: Any) -> None:
        super().__init__(task)
        self.forest = Estimator(estimator, task.classes)

    def features(self, inputs: Tensor) -> Tensor:
        return inputs.flatten(1)


class Estimator(Forest):
    """Takes a forest's place. Its fitted state is kept in skops format, which runs no code."""

    def __init__(self, estimator: Any, classes: int) -> None:
        super().__init__(0, None)
        self.estimator, self.classes = estimator, classes

    def fit(self, inputs: Tensor, targets: Tensor, classes: int, seed: int) -> None:
        from sklearn.calibration import CalibratedClassifierCV
        from sklearn.multiclass import OneVsRestClassifier

        model = self.estimator
        unseeded = [
            k for k, v in model.get_params().items() if k.endswith("random_state") and v is None
        ]
        model.set_params(**dict.fromkeys(unseeded, seed))
        if not hasattr(model, "predict_proba"):
            model = CalibratedClassifierCV(model, ensemble=False)
        if targets.ndim == 2:
            model = OneVsRestClassifier(model)
        # A shuffling splitter, or the user's own step, may draw from NumPy's global generator.
        state = np.random.get_state()
        np.random.seed(seed % 2**32)
        try:
            self.estimator = model.fit(inputs.cpu().numpy(), targets.cpu().numpy().astype(int))
        finally:
            np.random.set_state(state)

    def forward(self, inputs: Tensor) -> Tensor:
        answers = np.zeros((len(inputs), self.classes), np.float32)
        answers[:, self.estimator.classes_] = self.estimator.predict_proba(inputs.cpu().numpy())
        return torch.from_numpy(answers).to(inputs.device)

    def get_extra_state(self) -> Tensor:
        import skops.io

        return torch.frombuffer(bytearray(skops.io.dumps(self.estimator)), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        import skops.io

        content = state.numpy().tobytes()
        # Beyond scikit-learn's own, only what the user's file itself builds is trusted.
        own = skops.io.get_untrusted_types(data=skops.io.dumps(self.estimator))
        named = skops.io.get_untrusted_types(data=content)
        trusted = [name for name in named if name in own or _is_sklearn_class(name)]
        refused = set(named) - set(trusted)
        if refused:
            raise UserError(f"The saved estimator refers to {min(refused)}, which is not trusted.")
        self.estimator = skops.io.loads(content, trusted=trusted)


def _is_sklearn_class(name: str) -> bool:
    module, _, member = name.rpartition(".")
    found = getattr(sys.modules.get(module), member, None)
    return inspect.isclass(found) and found.__module__.startswith("sklearn.")
