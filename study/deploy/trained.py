"""A study's trained model, for use on arrays in Python."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from study.core.errors import UserError
from study.deploy.inputs import Input
from study.deploy.predictor import Predictor, Question
from study.deploy.verdict import Verdict
from study.models.base import Network, levelled, on_any_batch
from study.models.plain import Plain
from study.sources.own.arrays import as_array, geometry_from
from study.training.distortions import centred

if TYPE_CHECKING:
    import pandas as pd


class TrainedModel:
    """The deployed model of one row of the leaderboard.

    Its methods take one signal, (signals, length) or (signals, channels, length). A signal that
    is longer than `window` is cut end to end, and its answer is the mean over its windows.
    """

    def __init__(
        self,
        folder: Path,
        arch: str | None,
        sensor: str | None,
        task: str | None,
        variant: str | None,
        checks: bool = True,
    ) -> None:
        with _threads(torch.get_num_threads()):
            self._predictor = predictor = Predictor(folder, arch, sensor, task, variant, checks)
        network = predictor.model
        self.name, self.sensor = predictor.cell.architecture, predictor.cell.sensor
        self.settings = dict(predictor.final.settings)
        self.window, self.sample_rate = network.task.window, network.task.sample_rate
        self.labels = _as_given(network.task.labels).tolist()
        """What the columns of `predict_proba` and of the module's output stand for."""
        self._as_given = dict(zip(network.task.labels, self.labels, strict=True))
        self.description = predictor.description
        """Which model it is, and what it was trained on and validated for."""
        self.module: nn.Module
        """The user's own module, or else one from windows to class scores."""
        if isinstance(network, Plain):
            self.module = network.module
        else:
            self.module = ClassScores(network, predictor.needs_context).eval()

    def __repr__(self) -> str:
        return f"TrainedModel('{self._predictor.cell.slot}', window={self.window})"

    def predict(self, signals: Any, **facts: Any) -> np.ndarray:
        """A label for each signal, or `unknown` with a warning that says why.

        The keywords are those of `predict_proba`.
        """
        verdicts = self._verdicts(signals, **facts)
        unknown = [index for index, verdict in enumerate(verdicts) if verdict.reason]
        if unknown:
            warnings.warn(
                f"{len(unknown)} of {len(verdicts)} signals are unknown, and `diagnose` tells why "
                f"for each. signals[{unknown[0]}]: {verdicts[unknown[0]].remark}",
                stacklevel=2,
            )
        labels = [self._label(verdict.label) for verdict in verdicts]
        has_numbers = any(isinstance(label, int) for label in self.labels)
        return np.array(labels, object if unknown and has_numbers else None)

    def diagnose(self, signals: Any, **facts: Any) -> "pd.DataFrame":
        """Each signal's `label`, `confidence`, `reason` if it is `unknown`, and `remark`."""
        import pandas as pd

        rows = [
            (self._label(verdict.label), verdict.confidence, verdict.reason, verdict.remark)
            for verdict in self._verdicts(signals, **facts)
        ]
        return pd.DataFrame(rows, columns=["label", "confidence", "reason", "remark"])

    def predict_proba(
        self,
        signals: Any,
        sample_rate: float | None = None,
        rpm: Any = None,
        geometry: Any = None,
        gain: float = 1.0,
    ) -> np.ndarray:
        """A row for each signal, unchecked. `rpm` is one speed, or one for each signal."""
        model, calibrate = self._predictor.model, self._predictor.deployed.calibrate
        questions = self._questions(signals, sample_rate, rpm, geometry, gain)
        return self._means(lambda *batch: calibrate(model(*batch)), questions)

    def features(
        self,
        signals: Any,
        sample_rate: float | None = None,
        rpm: Any = None,
        geometry: Any = None,
        gain: float = 1.0,
    ) -> np.ndarray:
        """What the model's feature layer gives, with a row for each signal."""
        network = self._predictor.model

        def features(windows: Tensor, context: Tensor) -> Tensor:
            inputs = network.front(levelled(windows, network.task), context)
            if isinstance(network, Plain):
                return network.features_and_outputs(inputs)[0]
            return network.features(inputs).flatten(1)

        questions = self._questions(signals, sample_rate, rpm, geometry, gain)
        return self._means(lambda *batch: on_any_batch(features, *batch), questions)

    def _label(self, name: str) -> str | int:
        return self._as_given.get(name, name)

    def _verdicts(self, signals: Any, **facts: Any) -> list[Verdict]:
        predictor = self._predictor
        with _threads(predictor.final.threads):
            answers = predictor.answers(self._questions(signals, **facts))
            return [predictor.judge.verdict(scores) for _, scores in answers]

    def _means(
        self, answer: Callable[[Tensor, Tensor], Tensor], questions: Iterable[Question]
    ) -> np.ndarray:
        def of_raw(windows: Tensor, context: Tensor) -> list[Tensor]:
            return [answer(centred(windows), context)]

        with _threads(self._predictor.final.threads):
            answers = self._predictor.through(of_raw, questions)
            return np.stack([rows.mean(0) for _, (rows,) in answers])

    def _questions(
        self,
        signals: Any,
        sample_rate: float | None = None,
        rpm: Any = None,
        geometry: Any = None,
        gain: float = 1.0,
    ) -> Iterator[Question]:
        self._predictor.model.eval()
        if not 0 < gain < np.inf:
            raise UserError(f"gain is a factor above 0, and not {gain}.")
        listed = self._by_signal(signals)
        contexts = self._contexts(len(listed), rpm, geometry)
        rate = sample_rate or self._source_rate()
        for index, (signal, context) in enumerate(zip(listed, contexts.tolist(), strict=True)):
            given = Input(f"signals[{index}]", self._channels(signal, index), rate, gain=gain)
            yield Question(given, context, self._predictor.starts(given))

    def _source_rate(self) -> float:
        """That of the signals that the study was given, if they had one rate."""
        rates = {recording.source_rate for recording in self._predictor.data.recordings}
        if len(rates) > 1:
            raise UserError("The study's data had several rates. Give these signals' sample_rate.")
        return rates.pop()

    def _by_signal(self, signals: Any) -> Sequence[np.ndarray]:
        if isinstance(signals, list | tuple) and signals and np.ndim(signals[0]):
            return [as_array(signal) for signal in signals]
        array, channels = as_array(signals), self._predictor.model.task.channels
        if not array.size or not 1 <= array.ndim <= 3:
            raise UserError(f"The signals have shape {array.shape}. Give (signals, length).")
        is_one = array.ndim == 1 or (array.ndim == 2 and channels > 1)
        return [array] if is_one else list(array)

    def _channels(self, signal: np.ndarray, index: int) -> list[np.ndarray]:
        channels, rows = self._predictor.model.task.channels, np.atleast_2d(signal)
        if len(rows) > rows.shape[1]:
            rows = rows.T
        if signal.dtype.kind not in "iuf" or rows.ndim != 2 or len(rows) != channels:
            raise UserError(
                f"signals[{index}] has shape {signal.shape} and type {signal.dtype}. This model "
                f"reads the real numbers of {self.sensor}, in the shape ({channels}, length)."
            )
        return list(rows.astype(np.float32, copy=False))

    def _contexts(self, count: int, rpm: Any, geometry: Any) -> np.ndarray:
        speeds = None if rpm is None else as_array(rpm).reshape(-1)
        if speeds is not None and (len(speeds) not in (1, count) or not (speeds > 0).all()):
            raise UserError(f"rpm is one speed above 0, or one for each of the {count} signals.")
        orders = None if geometry is None else list(geometry_from(geometry).model_dump().values())
        first = None if speeds is None else float(speeds[0])
        usual = self._predictor.context(first, orders, ("rpm=", "geometry="))
        contexts = np.tile(np.array(usual, np.float32), (count, 1))
        if speeds is not None:
            contexts[:, 0] = speeds
        return contexts


class ClassScores(nn.Module):
    """From (batch, channels, window) to logits, or to a forest's probabilities."""

    def __init__(self, network: Network, needs_context: bool) -> None:
        super().__init__()
        self.network, self.needs_context = network, needs_context

    def forward(self, windows: Tensor, context: Tensor | None = None) -> Tensor:
        """`context` is (batch, 5): the speed in rpm, then bpfi, bpfo, bsf and ftf."""
        if context is None:
            if self.needs_context:
                raise UserError("This model reads rpm, bpfi, bpfo, bsf and ftf: give a context.")
            context = windows.new_zeros(len(windows), 5)
        network = self.network
        if network.forest is not None:
            return network(centred(windows), context)
        return network.logits(network.front(levelled(centred(windows), network.task), context))


def _as_given(labels: Sequence[str]) -> np.ndarray:
    """Labels are stored as text. Those that were whole numbers become numbers again."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in labels):
        return np.array([int(label) for label in labels])
    return np.array(labels)


@contextmanager
def _threads(count: int) -> Iterator[None]:
    """The caller's process gets its own thread count back."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
