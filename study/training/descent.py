"""Gradient descent on one model. Nothing in an epoch waits for the device."""

import math
import time
from collections.abc import Iterator
from functools import cache

import numpy as np
import torch
from torch import Tensor

from study.core.windows import Windows
from study.models.base import Network, on_any_batch
from study.training.augment import Augmenter
from study.training.signals import Signals
from study.training.spec import Spec
from study.training.step import Step

WARM_UP_SHARE = 0.1
EAGER_STEPS = 2
"""Steps that run before a CUDA graph is captured, so that cuDNN has chosen its kernels."""


@cache
def _capture_stream() -> torch.cuda.Stream:
    """One per process: cuBLAS keeps a workspace for every stream that it ever meets."""
    return torch.cuda.Stream()


class Descent:
    """AdamW or SGD over the training windows, an epoch at a time."""

    def __init__(self, model: Network, spec: Spec, windows: Windows, signals: Signals) -> None:
        self.model, self.spec, self.windows, self.signals = model, spec, windows, signals
        self.parameters: list[Tensor] = [p for p in model.parameters() if p.requires_grad]
        self.recipe = spec.recipe
        self.augmenter = Augmenter(self.recipe, spec.settings.augment_noise)
        self.batch = min(self.recipe.batch_size, len(windows))
        self.steps = math.ceil(len(windows) / self.batch)
        self.capture_seconds = 0.0

        device = signals.device
        self.first_moments = [torch.zeros_like(p) for p in self.parameters]
        self.second_moments = [torch.zeros_like(p) for p in self.parameters]
        self.steps_taken = torch.zeros((), device=device)
        self._target = torch.tensor(windows.target, device=device)
        self._context = torch.tensor(windows.context, device=device)
        self._views: Tensor | None = None
        # A step reads its batch from these, which lets one CUDA graph serve every step. A row of
        # the plan holds a window's index, the index of its view, and its start in each channel.
        channels = windows.start.shape[1]
        self._plan = torch.zeros(self.batch, 2 + channels, dtype=torch.long, device=device)
        self._rate = torch.zeros((), device=device)
        self._loss = torch.zeros((), device=device)
        self._graph: torch.cuda.CUDAGraph | None = None
        self._method_loss = spec.method.plugin.module.loss
        # Users' code may branch on values or read them back, which a graph cannot replay.
        built_in = spec.architecture.source is None and spec.method.plugin.source is None
        self._capture = device.type == "cuda" and built_in
        self._eager_steps = 0

    def epoch(self, number: int, seed: int) -> float:
        """Train one epoch, counted from 0, and return its mean loss."""
        self.model.train()
        if self.model.front_views and self._views is None:
            self._views = self._compute_views()
        torch.manual_seed(seed)
        rng = np.random.default_rng(seed)
        # The last batch is filled from the first, so that all have one shape.
        rows = np.resize(rng.permutation(len(self.windows)), self.steps * self.batch)
        views = rows + len(self.windows) * (number % max(self.model.front_views, 1))
        plans = np.column_stack([rows, views, self._shifted(rng)[rows]])
        device = self.signals.device
        self._loss.zero_()
        for plan, rate in zip(
            torch.tensor(plans, device=device).split(self.batch),
            torch.tensor(self._rates(number), dtype=torch.float32, device=device),
            strict=True,
        ):
            self._plan.copy_(plan)
            self._rate.copy_(rate)
            self._advance()
        return self._loss.item() / self.steps

    def _shifted(self, rng: np.random.Generator) -> np.ndarray:
        return self.windows.start + rng.integers(self.windows.slack + 1)[:, None]

    def _rates(self, epoch: int) -> np.ndarray:
        if self.recipe.schedule == "constant":
            return np.full(self.steps, self.recipe.peak_rate)
        done = (epoch + (np.arange(self.steps) + 0.5) / self.steps) / self.spec.epochs
        falling = (1 + np.cos(np.pi * (done - WARM_UP_SHARE) / (1 - WARM_UP_SHARE))) / 2
        return self.recipe.peak_rate * np.where(done < WARM_UP_SHARE, done / WARM_UP_SHARE, falling)

    def _drawn(self, start: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        """The front end's output for one random draw of some training windows, and its context."""
        batch, context = self.augmenter(self.signals.read(start, self.spec.task.window), context)
        with torch.no_grad():
            return on_any_batch(self.model.front, *self.model.augment(batch, context)), context

    def draw(self, starts: np.ndarray) -> Iterator[tuple[Tensor, Tensor]]:
        """One augmented pass over the training windows, in order."""
        start = torch.tensor(starts, device=self.signals.device)
        for rows, context in zip(
            start.split(self.batch), self._context.split(self.batch), strict=True
        ):
            yield self._drawn(rows, context)

    def _compute_views(self) -> Tensor:
        torch.manual_seed(self.spec.seed)
        rng = np.random.default_rng(self.spec.seed)
        views = range(min(self.model.front_views, self.spec.epochs))
        return torch.cat([inputs for _ in views for inputs, _ in self.draw(self._shifted(rng))])

    def _advance(self) -> None:
        if self._capture and self._graph is None and self._eager_steps == EAGER_STEPS:
            torch.cuda.synchronize()
            began = time.perf_counter()
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=_capture_stream()):
                self._step()
            self.capture_seconds = time.perf_counter() - began
        if self._graph is None:
            self._eager_steps += 1
            self._step()
        else:
            self._graph.replay()

    def _step(self) -> None:
        rows, view_rows, start = self._plan[:, 0], self._plan[:, 1], self._plan[:, 2:]
        if self._views is None:
            inputs, _ = self._drawn(start, self._context.index_select(0, rows))
        else:
            inputs = self._views.index_select(0, view_rows)
        target = self._target.index_select(0, rows)
        bf16 = self.spec.settings.precision == "bf16"
        step = Step(self.model, inputs, target, self.recipe.label_smoothing, bf16)
        loss = self._method_loss(step, **self.spec.method_values)
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        with torch.no_grad():
            self._loss += loss
            self._update(gradients)

    def _update(self, gradients: tuple[Tensor, ...]) -> None:
        """The fused kernels of `torch.optim.AdamW` and `SGD`, called directly.

        In CPU time with torch 2.13, making such an optimiser costs each worker 1.2 s of imports.
        An update of WDCNN takes AdamW 196 µs, its functional form 122 µs, and this call 50 µs.
        """
        self.steps_taken += 1
        # The kernel walks memory in order, so each gradient must be laid out like its parameter.
        aligned = [
            g if g.stride() == p.stride() else torch.empty_like(p).copy_(g)
            for p, g in zip(self.parameters, gradients, strict=True)
        ]
        if self.recipe.optimiser == "sgd":
            torch._fused_sgd_(
                self.parameters,
                aligned,
                self.first_moments,
                lr=self._rate,
                momentum=self.recipe.sgd_momentum,
                weight_decay=self.recipe.weight_decay,
                dampening=0.0,
                nesterov=False,
                maximize=False,
                is_first_step=False,
            )
            return
        torch._fused_adamw_(
            self.parameters,
            aligned,
            self.first_moments,
            self.second_moments,
            [],
            [self.steps_taken] * len(aligned),
            lr=self._rate,
            beta1=0.9,
            beta2=0.999,
            weight_decay=self.recipe.weight_decay,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )
