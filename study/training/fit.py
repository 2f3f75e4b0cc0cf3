"""One model on one split: its epochs, its forest, and its answers."""

import math
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from study.core.split import CLEAN, Distortion, Split
from study.core.windows import Windows
from study.models.base import on_any_batch, require_output_shape
from study.store.files import derive_seed
from study.store.held_out import HeldOut
from study.store.records import Value
from study.training.descent import Descent
from study.training.models import build, from_bytes, to_bytes
from study.training.scores import Scores, information, scores
from study.training.signals import Signals
from study.training.spec import Spec
from study.training.state import json_tensor, read_json

Batches = Iterable[tuple[Tensor, Tensor]]
"""The front end's outputs, with their context."""

GPU_BATCH_FACTOR = 8
MOST_HELD_OUT = 2000
"""How many windows of each validation suite a trial's outputs are kept for."""


class Diverged(Exception):
    """The loss or the model's output is no longer a number."""


class Fit:
    def __init__(self, spec: Spec, split: Split, signals: Signals) -> None:
        self.spec, self.split, self.signals = spec, split, signals
        self.seconds = 0.0
        """Spent on training alone: no validation, no scoring, no graph capture."""
        torch.manual_seed(spec.seed)
        with self._timed():
            model = build(spec.architecture, spec.task, spec.values, spec.settings.compiled)
            self.model = model.to(signals.device)
            self.descent = Descent(self.model, spec, split, signals)
        self.epochs = spec.epochs if self.descent.parameters else 0
        self._forest_grown = False
        self._validation: dict[str, Batches] = {}
        self._outputs: dict[tuple[str, Distortion], np.ndarray] = {}
        """By group and distortion, those of the latest validation."""
        self._forest_inputs: Tensor | None = None

    @contextmanager
    def _timed(self) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - began

    def train_epoch(self, number: int) -> float:
        captured = self.descent.capture_seconds
        with self._timed():
            loss = self.descent.epoch(number, derive_seed(self.spec.seed, "epoch", number))
        self.seconds -= self.descent.capture_seconds - captured
        if not math.isfinite(loss):
            raise Diverged
        return loss

    @torch.no_grad()
    def grow_forest(self, changes: Mapping[str, Value] | None = None) -> None:
        """Fit the model's forest, or one with these changes to its settings, on the encoder."""
        model, spec, train = self.model, self.spec, self.split.train
        if changes:
            model.forest = build(spec.architecture, spec.task, {**spec.values, **changes}).forest
        if model.forest is None:
            return
        with self._timed():
            if self._forest_inputs is None:
                self._forest_inputs = self._encoded_training()
            model.forest.fit(
                self._forest_inputs, torch.tensor(train.target), spec.task.classes, spec.seed
            )
        self._forest_grown = True

    def _encoded_training(self) -> Tensor:
        train = self.split.train
        batches = self.fronts(train)
        if self.descent.augmenter.changes_windows:
            self.model.eval()
            torch.manual_seed(self.spec.seed)
            batches = self.descent.labelled.one_pass(train.start)
        inputs = torch.cat([on_any_batch(self._forest_input, *batch) for batch in batches])
        if not inputs.isfinite().all():
            raise Diverged
        return inputs

    def _forest_input(self, inputs: Tensor, context: Tensor) -> Tensor:
        return self.model.forest_input(self.model.features(inputs), context)

    @torch.no_grad()
    def fronts(
        self, windows: Windows, distortion: Distortion = CLEAN
    ) -> Iterator[tuple[Tensor, Tensor]]:
        settings = self.spec.settings
        size = settings.batch_size * (1 if self.signals.device.type == "cpu" else GPU_BATCH_FACTOR)
        self.model.eval()
        for batch, context in self.signals.batches(
            windows, self.spec.task, size, distortion, settings.seed
        ):
            yield on_any_batch(self.model.front, batch, context), context

    @torch.no_grad()
    def probabilities(self, batches: Batches) -> np.ndarray:
        """The model's answers. Until its forest has been grown, they come from its own head."""
        self.model.eval()
        answers = []
        for inputs, context in batches:
            answer = on_any_batch(self._answer, inputs, context)
            require_output_shape(answer, len(context), self.spec.task)
            answers.append(answer)
        result = torch.cat(answers).float().cpu().numpy()
        if not np.isfinite(result).all():
            raise Diverged
        return result

    def _answer(self, inputs: Tensor, context: Tensor) -> Tensor:
        if self._forest_grown:
            return self.model.decide(self.model.features(inputs), context)
        return self.model.squash(self.model.logits(inputs))

    def validate(self) -> dict[str, Scores]:
        """The scores on each validation suite, by the group of tests that it stands for."""
        found = {}
        for suite in self.split.validation_suites:
            if suite.group not in self._validation:
                self._validation[suite.group] = list(self.fronts(suite.windows, suite.distortion))
            probabilities = self.probabilities(self._validation[suite.group])
            found[suite.group] = scores(probabilities, suite.windows.target)
            self._outputs[suite.group, suite.distortion] = probabilities
        return found

    def held_out(self) -> Iterator[HeldOut]:
        """The outputs on the suites that stand for the ranking. Call it right after `validate`."""
        train = self.split.train
        for suite in self.split.ranked_suites:
            rows = np.sort(np.random.default_rng(0).permutation(len(suite.windows))[:MOST_HELD_OUT])
            windows = suite.windows.take(rows)
            if (suite.group, suite.distortion) in self._outputs:
                outputs = self._outputs[suite.group, suite.distortion][rows]
            else:
                outputs = self.probabilities(self.fronts(windows, suite.distortion))
            yield HeldOut(
                group=suite.group,
                recording=windows.recordings[:, 0],
                target=windows.target,
                outputs=outputs,
                trained=np.unique(train.recordings[:, 0]),
                shares=train.target.mean(0) if self.spec.task.multilabel else np.zeros(0),
            )

    def information(self) -> float:
        """How sure and how varied the answers to the unlabelled windows are, from 0 to 1."""
        assert self.split.unlabelled is not None
        probabilities = self.probabilities(self.fronts(self.split.unlabelled))
        return information(probabilities, self.spec.task.multilabel)

    def checkpoint(self, notes: dict[str, Any]) -> bytes:
        """All that is needed to go on after this epoch exactly as if never stopped."""
        tensors = self.descent.updates.state()
        for prefix, module in self._modules().items():
            tensors |= {f"{prefix}.{key}": tensor for key, tensor in module.state_dict().items()}
        return to_bytes(tensors | {"notes": json_tensor([self.seconds, notes])})

    def restore(self, checkpoint: bytes) -> dict[str, Any]:
        tensors = from_bytes(checkpoint)
        for prefix, module in self._modules().items():
            module.load_state_dict({key: tensors[f"{prefix}.{key}"] for key in module.state_dict()})
        self.descent.updates.restore(tensors)
        self.seconds, notes = read_json(tensors["notes"])
        return notes

    def _modules(self) -> dict[str, nn.Module]:
        return {"model": self.model, "parts": self.descent.parts}
