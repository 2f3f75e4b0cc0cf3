"""A study's folder, read. The writing half is in `writer`."""

import gc
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import numpy as np

from study.core.errors import UserError
from study.store import format1
from study.store.files import digest, read_arrays, read_weights, whole_lines
from study.store.manifest import FORMAT, Cell, Manifest
from study.store.predictions import Predictions, read_predictions
from study.store.records import Final, Run, Trial
from study.store.tasks import StoredTask

MANIFEST = "study.json"
TRIALS = "trials.jsonl"
FINALS = "finals.jsonl"
SPLITS = "splits.npz"
EXCERPTS = "excerpts.npz"
JOURNAL = "optuna.journal"

AnyRun = TypeVar("AnyRun", bound=Run)


def spans_prefix(task: StoredTask, sensor: str, fold: str, split: str) -> str:
    """What the arrays of one split start with. Names that users chose stay out of files."""
    return f"{_task_prefix(task)}{digest([sensor, fold, split], 16)}."


def excerpt_name(task: StoredTask, recording: int) -> str:
    return f"{_task_prefix(task)}{recording}"


def _task_prefix(task: StoredTask) -> str:
    return f"{digest(task.prefix)}-" if task.prefix else ""


class _Trials:
    """Trials in the order of finishing. Of one that has run again, the later record holds."""

    def __init__(self) -> None:
        self.by_number: dict[tuple[str, int], Trial] = {}
        self._listed: list[Trial] | None = []

    def add(self, trial: Trial) -> None:
        key = trial.cell, trial.number
        if self.by_number.pop(key, None) is not None:
            self._listed = None
        self.by_number[key] = trial
        if self._listed is not None:
            self._listed.append(trial)

    def listed(self) -> list[Trial]:
        if self._listed is None:
            self._listed = list(self.by_number.values())
        return self._listed


class Study:
    """Everything that a study folder holds. It can be read while the study runs."""

    def __init__(self, path: Path, manifest: Manifest | None = None) -> None:
        self.path = path
        self.manifest = manifest or read_manifest(path)
        self.finals: list[Final] = []
        self._trials = _Trials()
        self._trials_by_cell: dict[str, _Trials] = defaultdict(_Trials)
        self._best: dict[str, Trial | None] = {}
        """By a cell's key, for those cells whose best trial has been asked for."""
        self._finals: dict[tuple[str, int], dict[tuple[str, int], Final]] = defaultdict(dict)
        with _without_garbage_collection():
            # Finals first: a final that is read then always has its trial.
            for final in _records(path / FINALS, self._parsed_final):
                self._remember_final(final)
            for trial in _records(path / TRIALS, Trial.model_validate_json):
                self._remember_trial(trial)

    @property
    def trials(self) -> list[Trial]:
        """Every stored trial, in the order of finishing, superseded cells included."""
        return self._trials.listed()

    def _parsed_final(self, line: bytes) -> Final:
        fields = json.loads(line)
        if format1.is_old_final(fields):
            fields = format1.final_from(fields, self.manifest)
        return Final.model_validate(fields)

    def _remember_trial(self, trial: Trial) -> None:
        if trial.trial < self.manifest.retired.get(trial.cell, 0):
            trial = trial.model_copy(update={"cell": f"{trial.cell}-retired"})
        best = self._best.get(trial.cell)
        if best is not None and best.number == trial.number:
            del self._best[trial.cell]
        elif trial.cell in self._best:
            self._best[trial.cell] = _best_of([trial] if best is None else [best, trial])
        self._trials.add(trial)
        self._trials_by_cell[trial.cell].add(trial)

    def _remember_final(self, final: Final) -> None:
        self.finals.append(final)
        self._finals[final.cell, final.trial][final.split, final.repeat] = final

    def first_free_trial(self) -> int:
        """A number above every trial that either log mentions, though the other may be cut."""
        used = (run.trial + 1 for run in (*self.trials, *self.finals))
        return max((*used, *self.manifest.retired.values()), default=0)

    def trials_of(self, cell: Cell) -> list[Trial]:
        return self._trials_by_cell[cell.key].listed()

    def best(self, cell: Cell) -> Trial | None:
        """The complete trial with the highest validation objective; the earliest on a tie."""
        return self._best_in(cell.key)

    def would_lead(self, trial: Trial) -> bool:
        """Whether a trial that is not stored yet would be its cell's best."""
        best = self._best_in(trial.cell)
        return _best_of([trial] if best is None else [best, trial]) is trial

    def _best_in(self, cell: str) -> Trial | None:
        if cell not in self._best:
            self._best[cell] = _best_of(self._trials_by_cell[cell].listed())
        return self._best[cell]

    def default(self, cell: Cell) -> Trial | None:
        """The trial of the default configuration, if it is complete."""
        trial = self._trials.by_number.get((cell.key, 0))
        return trial if trial and trial.status == "complete" else None

    def finalists(self, cell: Cell) -> list[Trial]:
        """The trials that get finals: the best one, and then the default if that is another."""
        best, default = self.best(cell), self.default(cell)
        if best is None:
            return []
        if cell.default_finals and default is not None and default is not best:
            return [best, default]
        return [best]

    def finals_of(self, cell: Cell) -> list[Final]:
        """The finals of the cell's present best trial."""
        best = self.best(cell)
        return self.finals_of_trial(best) if best else []

    def finals_of_trial(self, trial: Trial) -> list[Final]:
        """Failed ones included, in a fixed order."""
        finals = self._finals[trial.cell, trial.trial]
        return [finals[key] for key in sorted(finals) if finals[key].settings == trial.settings]

    def all_finals_of(self, cell: Cell) -> list[Final]:
        return [final for trial in self.finalists(cell) for final in self.finals_of_trial(trial)]

    def final_path(self, final: Final, suffix: str) -> Path:
        name = f"{final.trial}-{digest([final.cell, final.split])}-{final.repeat}"
        return self.path / "finals" / f"{name}{suffix}"

    def predictions(self, final: Final) -> dict[str, Predictions]:
        """A complete final's predictions, by suite name."""
        stored = read_predictions(self.final_path(final, ".npz"))
        return {suite.name: one for suite, one in zip(final.suites, stored, strict=True)}

    def weights(self, final: Final) -> bytes:
        """The final's model in safetensors format, if it `has_weights`."""
        return read_weights(self.final_path(final, ".safetensors"))

    def excerpts(self, task: StoredTask) -> dict[int, np.ndarray]:
        """Up to a second of training signal per label and sensor, by recording index."""
        found = {}
        for name, signal in read_arrays(self.path / EXCERPTS).items():
            index = int(name.rpartition("-")[2])
            if name == excerpt_name(task, index):
                found[index] = signal
        return found

    def spans(self, task: StoredTask, sensor: str, fold: str, split: str) -> dict[str, np.ndarray]:
        """For each part of one split, rows of (recording, first sample, end) that it reads."""
        prefix = spans_prefix(task, sensor, fold, split)
        arrays = read_arrays(self.path / SPLITS, prefix)
        return {name.removeprefix(prefix): rows for name, rows in arrays.items()}


def read_manifest(folder: Path) -> Manifest:
    """In today's format, whichever the folder has."""
    path = folder / MANIFEST
    if not path.is_file():
        raise UserError(f"{folder} is not a study folder: it has no {MANIFEST}.")
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > FORMAT:
            raise UserError(
                f"{folder} has format {fields['format']}, and this version reads up to {FORMAT}. "
                "Upgrade bearing-study."
            )
        if fields["format"] == 1:
            return format1.manifest_from(fields)
        return Manifest.model_validate(fields)
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged. Restore it from a copy.") from error


def manifest_to_continue(folder: Path) -> Manifest | None:
    """The manifest of the study that a run in this folder would go on with, if there is one."""
    if not (folder / MANIFEST).exists():
        return None
    manifest = read_manifest(folder)
    if format1.has_wrong_geometry(manifest):
        return format1.with_right_geometry(manifest, Study(folder, manifest).first_free_trial())
    return manifest


def _best_of(trials: Iterable[Trial]) -> Trial | None:
    complete = (trial for trial in trials if trial.status == "complete")
    return max(complete, key=lambda trial: (trial.objective, -trial.number), default=None)


def _records(path: Path, parse: Callable[[bytes], AnyRun]) -> Iterator[AnyRun]:
    for number, line in enumerate(whole_lines(path), 1):
        try:
            yield parse(line)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise UserError(
                f"Line {number} of {path} is damaged. Restore the file, or delete that line to "
                "have its work done again."
            ) from error


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Records hold no cycles, and looking for some among them doubles the time to read a log."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
