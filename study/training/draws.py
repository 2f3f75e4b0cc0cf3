"""Random batches of one set of windows, as a training step reads them."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from study.core.windows import Windows
from study.models.base import Network, on_any_batch
from study.training.augment import Augmenter
from study.training.signals import Signals

MOST_KEPT_SAMPLES = 1 << 23


class Draws:
    """Each window is moved by a random offset, augmented, and put through the model's front end."""

    def __init__(
        self, model: Network, windows: Windows, signals: Signals, augmenter: Augmenter, batch: int
    ) -> None:
        self.model, self.windows, self.signals = model, windows, signals
        self.augmenter, self.batch = augmenter, batch
        self._context = torch.tensor(windows.context, device=signals.device)
        self._views: Tensor | None = None
        # A step reads its batch from this, which lets one CUDA graph serve every step. A row of
        # the plan holds a window's index, the index of its view, and its start in each channel.
        channels = windows.start.shape[1]
        self._plan = torch.zeros(batch, 2 + channels, dtype=torch.long, device=signals.device)
        self._plans: tuple[Tensor, ...] = ()

    def compute_views(self, epochs: int, seed: int) -> None:
        """Fill the views, if the model has `front_views` or one view serves every epoch."""
        if self._views is not None:
            return
        count = min(self.model.front_views, epochs)
        if not count and self._one_view_serves():
            count = 1
        if not count:
            return
        torch.manual_seed(seed)
        rng = np.random.default_rng(seed)
        passes = (self._shifted(rng) for _ in range(count))
        self._views = torch.cat([x for starts in passes for x, _ in self.one_pass(starts)])

    def _one_view_serves(self) -> bool:
        """Whether every epoch would compute the same inputs, and they are few enough to keep."""
        is_augmented = (
            self.augmenter.changes_windows or type(self.model).augment is not Network.augment
        )
        if is_augmented or self.windows.slack.any() or self.signals.device.type != "cpu":
            return False
        return self.windows.start.size * self.model.task.window <= MOST_KEPT_SAMPLES

    def before_epoch(self, number: int, steps: int, rng: np.random.Generator) -> None:
        # The last batch is filled from the first, so that all have one shape.
        rows = np.resize(rng.permutation(len(self.windows)), steps * self.batch)
        views = rows + len(self.windows) * (number % max(self.model.front_views, 1))
        plans = np.column_stack([rows, views, self._shifted(rng)[rows]])
        self._plans = torch.tensor(plans, device=self.signals.device).split(self.batch)

    def before_step(self, index: int) -> None:
        self._plan.copy_(self._plans[index])

    @property
    def rows(self) -> Tensor:
        """Which windows are in this step's batch."""
        return self._plan[:, 0]

    def inputs(self) -> Tensor:
        """The front end's output for this step's batch."""
        if self._views is not None:
            return self._views.index_select(0, self._plan[:, 1])
        return self._drawn(self._plan[:, 2:], self._context.index_select(0, self.rows))[0]

    def one_pass(self, starts: np.ndarray) -> Iterator[tuple[Tensor, Tensor]]:
        """One augmented pass over the windows, in order, with their context."""
        start = torch.tensor(starts, device=self.signals.device)
        for rows, context in zip(
            start.split(self.batch), self._context.split(self.batch), strict=True
        ):
            yield self._drawn(rows, context)

    def _shifted(self, rng: np.random.Generator) -> np.ndarray:
        return self.windows.start + rng.integers(self.windows.slack + 1)[:, None]

    def _drawn(self, start: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        batch, context = self.augmenter(self.signals.read(start, self.model.task), context)
        with torch.no_grad():
            return on_any_batch(self.model.front, *self.model.augment(batch, context)), context
