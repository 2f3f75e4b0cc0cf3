"""From signals to each window's probabilities and checks, by the way that the study's own went."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from study.core.errors import UserError, few
from study.core.labels import faults_of
from study.core.recording import POOLED, Geometry, Recording, context_of
from study.deploy.answering import Answering, what_it_reads
from study.deploy.examples import examples
from study.deploy.inputs import Facts, Input, Source, inputs_of
from study.deploy.verdict import Judge, Scores, lowest_rate
from study.signals.resample import resampled_blocks, resampled_length
from study.store.folder import Study
from study.store.manifest import Cell
from study.training.guard.checks import Guard, Reason
from study.training.guard.descriptors import is_constant
from study.training.restore import deployed_model

BATCH = 64
MOST_UNREAD = 0.1
"""If more of a signal than this is left after its last window, one more window ends with it."""
UNCHECKED = (
    "This model was stored without the checks that can answer `unknown`. To add them, run the "
    "study's command again."
)


@dataclass(frozen=True)
class Question:
    """An input that the model can read, with its context and the first sample of each window."""

    input: Input
    context: Sequence[float]
    starts: np.ndarray


class Predictor:
    def __init__(
        self,
        folder: Path,
        arch: str | None = None,
        sensor: str | None = None,
        task: str | None = None,
        variant: str | None = None,
        checks: bool = True,
    ) -> None:
        study = Study(folder)
        self.deployed = deployed = deployed_model(study, arch, sensor, task, variant)
        self.cell, self.final, self.model = deployed.cell, deployed.record, deployed.model
        self.data = study.manifest.task(self.cell.task).data
        # With the finals' thread count the arithmetic, and so the answers, are the study's own.
        torch.set_num_threads(self.final.threads)
        self.examples = examples(study, self.cell)
        self.reads = what_it_reads(self.model, *self.examples)
        self.description = f"{deployed.description} {deployed.validated_for}"
        if sensor is None:
            self.description += _other_sensors(study, self.cell)
        self.guard: Guard | None = None
        if checks and deployed.statistics:
            self.guard = Guard(self.model.task, deployed.statistics, self.reads)
        elif checks:
            self.description += f"\n{UNCHECKED}"
        self.answering = Answering(self.model, deployed.calibrate, self.guard).eval()
        faulty = {recording.label for recording in self.data.recordings if recording.faults}
        faulty |= {label for label in self.model.task.labels if faults_of(label)}
        top = self.guard.top if self.guard else None
        self.judge = Judge(self.model.task, faulty, top, deployed.calibration is not None)

    @property
    def needs_context(self) -> bool:
        return "speed" in self.reads or "geometry" in self.reads

    def probabilities(self, path: Path, facts: Facts) -> tuple[np.ndarray, np.ndarray]:
        """The first sample of each window of one file, and its probabilities."""
        (given,) = inputs_of(Source(str(path), ((path, facts),)), self.cell.sensor)
        question = Question(given, self.context_of_file(given, facts), self.starts(given, facts.at))
        ((_, scores),) = self.answers([question])
        return question.starts, scores.probabilities

    def context_of_file(self, given: Input, facts: Facts) -> list[float]:
        options = f"--rpm for {given.name}", f"--geometry BPFI BPFO BSF FTF for {given.name}"
        return self.context(given.rpm, facts.geometry, options, facts.sensor or facts.signal)

    def starts(self, given: Input, at: Sequence[int] = ()) -> np.ndarray:
        """Where the windows start, at the study's rate. An input that has none is refused."""
        for samples in given.channels:
            low, high = samples.min(initial=np.inf), samples.max(initial=-np.inf)
            if self.guard is None and not -np.inf < low < high < np.inf:
                raise UserError(f"{given.name} is constant, or holds values that are not numbers.")
            if not np.isfinite([low, high]).all():
                raise UserError(f"{given.name} holds values that are not numbers.")
        window, shortest = self.model.task.window, min(map(len, given.channels))
        try:
            length = resampled_length(shortest, given.rate, self.data.sample_rate)
        except UserError as error:
            raise UserError(f"{given.name}: {error}") from error
        starts = np.unique(at) if at else np.arange(max(length // window, 1)) * window
        if starts[-1] + window > length:
            place = f" from sample {starts[-1]}" if at else ""
            raise UserError(
                f"{given.name} has {length} samples at {self.data.sample_rate} Hz, too few for a "
                f"window of {window}{place}."
            )
        # A model that was stored without a guard's statistics keeps the windows that it had.
        if self.deployed.statistics and not at and length % window > MOST_UNREAD * length:
            return np.append(starts, length - window)
        return starts

    def answers(self, questions: Iterable[Question]) -> Iterator[tuple[Question, Scores]]:
        for question, outputs in self.through(self.answering, questions):
            scores = Scores(question.starts, question.input.rate, *outputs)
            if scores.reasons is not None:
                self._check_as_recorded(question, scores.reasons)
            yield question, scores

    def through(
        self, function: Callable[[Tensor, Tensor], Sequence[Tensor]], questions: Iterable[Question]
    ) -> Iterator[tuple[Question, list[np.ndarray]]]:
        """The function's outputs for each question's raw windows. Short ones share a batch."""
        for group in _in_groups(questions):
            counts = [len(question.starts) for question in group]
            contexts = np.array([question.context for question in group], np.float32)
            owners = np.repeat(np.arange(len(group)), counts)
            windows = chain.from_iterable(map(self._windows, group))
            outputs: list[np.ndarray] = []
            for first in range(0, len(owners), BATCH):
                rows = slice(first, first + BATCH)
                batch = np.stack(list(islice(windows, BATCH))), contexts[owners[rows]]
                with torch.no_grad():
                    results = [one.numpy() for one in function(*map(torch.from_numpy, batch))]
                # Filled in place, since many small arrays would fragment the heap of a long run.
                outputs = outputs or [
                    np.empty((len(owners), *one.shape[1:]), one.dtype) for one in results
                ]
                for output, result in zip(outputs, results, strict=True):
                    output[rows] = result
            for question, end, count in zip(group, np.cumsum(counts), counts, strict=True):
                yield question, [output[end - count : end] for output in outputs]

    def _windows(self, question: Question) -> Iterator[np.ndarray]:
        given, data = question.input, self.data
        channels = [
            _cut(
                resampled_blocks(samples, given.rate, data.sample_rate, data.low_pass),
                question.starts,
                self.model.task.window,
            )
            for samples in given.channels
        ]
        for window in zip(*channels, strict=True):
            yield np.stack(window) * np.float32(given.gain)

    def _check_as_recorded(self, question: Question, reasons: np.ndarray) -> None:
        """Add what the filters hide from the guard: a low rate, and flat tops."""
        assert self.guard is not None
        given = question.input
        if given.rate == self.data.sample_rate and not self.data.low_pass:
            return
        if given.rate < lowest_rate(self.guard.top):
            reasons[~np.isin(reasons, [Reason.STOPPED, Reason.CLIPPED])] = Reason.BAND
        ratio, shortest = given.rate / self.data.sample_rate, min(map(len, given.channels))
        length = int(np.clip(self.model.task.window * ratio, 1, shortest))
        starts = np.minimum((question.starts * ratio).astype(int), shortest - length)
        views = [np.lib.stride_tricks.sliding_window_view(one, length) for one in given.channels]
        step = max(int(BATCH / ratio), 1)
        for first in range(0, len(starts), step):
            rows = slice(first, first + step)
            recorded = torch.from_numpy(np.stack([view[starts[rows]] for view in views], 1))
            clipped = self.guard.is_clipped(recorded).numpy() & (reasons[rows] != Reason.STOPPED)
            reasons[rows][clipped] = Reason.CLIPPED
            reasons[rows][is_constant(recorded).numpy()] = Reason.STOPPED

    def context(
        self,
        rpm: float | None,
        geometry: Sequence[float] | None,
        options: tuple[str, str],
        signal: str | None = None,
    ) -> list[float]:
        """The study's data stands in where it can. `options` say how the user gives the two."""
        known = self.bearings(signal)
        if rpm is None and "speed" in self.reads:
            raise UserError(f"{self.cell.architecture} needs the speed: give {options[0]}.")
        usual = context_of(known[0])
        if not geometry and "geometry" in self.reads and len(known) > 1:
            raise UserError(
                f"{self.cell.architecture} was trained on several kinds of bearing. "
                f"Say which this is with {options[1]}."
            )
        return [float(rpm or usual[0]), *(geometry or usual[1:])]

    def bearings(self, signal: str | None) -> list[Recording]:
        """A recording of each geometry that the study has at the sensor which a signal is from."""
        sensor = self.cell.sensor.split("+")[0]
        if sensor != POOLED:
            return self._kinds[sensor.lower()]
        return self._kinds.get(str(signal).lower()) or self._kinds[POOLED]

    @cached_property
    def _kinds(self) -> dict[str, list[Recording]]:
        kinds: dict[str, dict[Geometry | None, Recording]] = defaultdict(dict)
        for recording in self.data.recordings:
            for sensor in (recording.sensor.lower(), POOLED):
                kinds[sensor].setdefault(recording.geometry, recording)
        return {sensor: list(found.values()) for sensor, found in kinds.items()}


def _other_sensors(study: Study, cell: Cell) -> str:
    """Signals of another sensor would be unknown to this model, so the choice is pointed out."""
    others = [c.sensor for c in study.manifest.cells if c.task == cell.task]
    others = [sensor for sensor in others if sensor != cell.sensor]
    if not others:
        return ""
    return f" It reads the sensor {cell.sensor}. For signals of {few(others)}, give --sensor."


def _in_groups(questions: Iterable[Question]) -> Iterator[list[Question]]:
    """Each group but the last has a batch of windows or more."""
    group, count = [], 0
    for question in questions:
        group.append(question)
        count += len(question.starts)
        if count >= BATCH:
            yield group
            group, count = [], 0
    if group:
        yield group


def _cut(blocks: Iterator[np.ndarray], starts: np.ndarray, window: int) -> Iterator[np.ndarray]:
    """The windows at ascending `starts`, from a signal that arrives piece by piece."""
    held, origin = np.empty(0, np.float32), 0
    for start in starts.tolist():
        while origin + len(held) < start + window:
            passed = min(start - origin, len(held))
            held, origin = np.concatenate([held[passed:], next(blocks)]), origin + passed
        yield held[start - origin : start - origin + window]
