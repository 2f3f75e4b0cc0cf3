"""One model on one split: its epochs, its forest, and its answers."""

import json
import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from study.core.split import Split
from study.core.windows import Windows
from study.models.base import on_any_batch, require_output_shape
from study.store.files import derive_seed
from study.training.descent import Descent
from study.training.models import build, from_bytes, to_bytes
from study.training.scores import Scores, scores
from study.training.signals import Signals
from study.training.spec import Spec

Batches = Iterable[tuple[Tensor, Tensor]]
"""The front end's outputs, with their context."""

GPU_BATCH_FACTOR = 8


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
            self.descent = Descent(self.model, spec, split.train, signals)
        self.epochs = spec.settings.epochs if self.descent.parameters else 0
        self._forest_grown = False
        self._validation: Batches | None = None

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
    def grow_forest(self) -> None:
        model, train = self.model, self.split.train
        if model.forest is None:
            return
        with self._timed():
            batches = self.fronts(train)
            if self.spec.settings.augment_noise:
                model.eval()
                torch.manual_seed(self.spec.seed)
                batches = self.descent.draw(train.start)
            inputs = torch.cat([on_any_batch(self._forest_input, *batch) for batch in batches])
            if not inputs.isfinite().all():
                raise Diverged
            model.forest.fit(inputs, torch.tensor(train.target), model.task.classes, self.spec.seed)
        self._forest_grown = True

    def _forest_input(self, inputs: Tensor, context: Tensor) -> Tensor:
        return self.model.forest_input(self.model.features(inputs), context)

    @torch.no_grad()
    def fronts(self, windows: Windows, snr: float | None = None) -> Iterator[tuple[Tensor, Tensor]]:
        settings = self.spec.settings
        size = settings.batch_size * (1 if self.signals.device.type == "cpu" else GPU_BATCH_FACTOR)
        self.model.eval()
        for batch, context in self.signals.batches(
            windows, self.spec.task.window, size, snr, settings.seed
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

    def validate(self) -> Scores | None:
        windows = self.split.validation
        if windows is None:
            return None
        if self._validation is None:
            self._validation = list(self.fronts(windows, self.spec.settings.validation_noise))
        return scores(self.probabilities(self._validation), windows.target)

    def _optimiser_state(self) -> dict[str, Tensor]:
        descent = self.descent
        tensors = [descent.steps_taken, *descent.first_moments, *descent.second_moments]
        return {f"adam.{index}": tensor for index, tensor in enumerate(tensors)}

    def checkpoint(self, notes: dict[str, Any]) -> bytes:
        """All that is needed to go on after this epoch exactly as if never stopped."""
        text = json.dumps([self.seconds, notes]).encode()
        weights = {f"model.{key}": tensor for key, tensor in self.model.state_dict().items()}
        extra = {"notes": torch.frombuffer(bytearray(text), dtype=torch.uint8)}
        return to_bytes(weights | self._optimiser_state() | extra)

    def restore(self, checkpoint: bytes) -> dict[str, Any]:
        tensors = from_bytes(checkpoint)
        self.model.load_state_dict({k: tensors[f"model.{k}"] for k in self.model.state_dict()})
        for key, tensor in self._optimiser_state().items():
            tensor.copy_(tensors[key])
        self.seconds, notes = json.loads(tensors["notes"].numpy().tobytes())
        return notes
