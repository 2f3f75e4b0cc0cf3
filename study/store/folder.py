"""A study's folder, read. The writing half is in `writer`."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from pydantic import ValidationError

from study.core.errors import UserError
from study.store.files import digest, read_arrays, read_weights, whole_lines
from study.store.records import FORMAT, Cell, Final, Manifest, Run, Trial

MANIFEST = "study.json"
TRIALS = "trials.jsonl"
FINALS = "finals.jsonl"
SPLITS = "splits.npz"
EXCERPTS = "excerpts.npz"
JOURNAL = "optuna.journal"

R = TypeVar("R", bound=Run)


@dataclass(frozen=True)
class Predictions:
    """One final on one suite. Every array has a row per window."""

    recording: np.ndarray
    """Indices into `manifest.data.recordings`."""
    position: np.ndarray
    """The window's first sample within its recording."""
    target: np.ndarray
    """A class index, or for flags a row of three 0/1."""
    probabilities: np.ndarray
    adabn: np.ndarray | None = None
    """The probabilities after batch norm was re-estimated on this suite's own windows."""
    features: np.ndarray | None = None
    """What the model's head reads, on the first suite of a cell's first final. It may cover only
    every k-th window: see `feature_rows`."""
    feature_rows: np.ndarray | None = None


def final_name(cell: str, trial: int, split: str, repeat: int) -> str:
    """The stem of a final's files. Names that users chose stay out of paths."""
    return f"{trial}-{digest([cell, split])}-{repeat}"


class Study:
    """Everything that a study folder holds. It can be read while the study runs."""

    def __init__(self, path: Path, manifest: Manifest | None = None) -> None:
        self.path = path
        self.manifest = manifest or read_manifest(path)
        self.trials: list[Trial] = []
        """Every stored trial, in the order of finishing, superseded cells included."""
        self.finals: list[Final] = []
        self._trials_by_cell: dict[str, list[Trial]] = defaultdict(list)
        self._trials_by_number: dict[tuple[str, int], Trial] = {}
        self._finals_by_trial: dict[int, dict[tuple[str, int], Final]] = defaultdict(dict)
        # Finals first: a final that is read then always has its trial.
        finals = _read_log(path / FINALS, Final)
        runs: list[Trial | Final] = [*_read_log(path / TRIALS, Trial), *finals]
        for run in runs:
            self._remember(run)

    def _remember(self, run: Trial | Final) -> None:
        if isinstance(run, Trial):
            of_cell = self._trials_by_cell[run.cell]
            if earlier := self._trials_by_number.get((run.cell, run.number)):
                # A trial that raised has been run again, and the later record holds.
                self.trials.remove(earlier)
                of_cell.remove(earlier)
            self._trials_by_number[run.cell, run.number] = run
            self.trials.append(run)
            of_cell.append(run)
        else:
            self.finals.append(run)
            self._finals_by_trial[run.trial][run.split, run.repeat] = run

    def first_free_trial(self) -> int:
        """A number above every trial that either log mentions, though the other may be cut."""
        return max((run.trial for run in (*self.trials, *self.finals)), default=-1) + 1

    def trials_of(self, cell: Cell) -> list[Trial]:
        return self._trials_by_cell[cell.key]

    def best(self, cell: Cell) -> Trial | None:
        """The complete trial with the highest validation objective; the earliest on a tie."""
        complete = (trial for trial in self.trials_of(cell) if trial.status == "complete")
        return max(complete, key=lambda trial: (trial.objective, -trial.number), default=None)

    def finals_of(self, cell: Cell) -> list[Final]:
        """The finals of the cell's present best trial, failed ones included, in a fixed order."""
        best = self.best(cell)
        finals = self._finals_by_trial[best.trial] if best else {}
        return [finals[key] for key in sorted(finals)]

    def final_path(self, final: Final, suffix: str) -> Path:
        name = final_name(final.cell, final.trial, final.split, final.repeat)
        return self.path / "finals" / f"{name}{suffix}"

    def predictions(self, final: Final) -> dict[str, Predictions]:
        """A complete final's predictions, by suite name."""
        fields: dict[int, dict[str, np.ndarray]] = defaultdict(dict)
        for key, array in read_arrays(self.final_path(final, ".npz")).items():
            index, field = key.split(".")
            fields[int(index)][field] = array
        return {suite.name: Predictions(**fields[i]) for i, suite in enumerate(final.suites)}

    def weights(self, final: Final) -> bytes:
        """The final's model in safetensors format, if it `has_weights`."""
        return read_weights(self.final_path(final, ".safetensors"))

    def excerpts(self) -> dict[int, np.ndarray]:
        """Up to a second of training signal per label and sensor, by recording index."""
        return {int(key): array for key, array in read_arrays(self.path / EXCERPTS).items()}

    def spans(self, sensor: str, fold: str, split: str) -> dict[str, np.ndarray]:
        """For each part of one split, rows of (recording, first sample, end) that it reads."""
        prefix = digest([sensor, fold, split], 16) + "."
        arrays = read_arrays(self.path / SPLITS)
        return {k.removeprefix(prefix): arrays[k] for k in arrays if k.startswith(prefix)}


def read_manifest(folder: Path) -> Manifest:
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
        for cell in fields["cells"]:
            place = cell["sensor"], cell["fold"]
            splits = {o["split"] for o in fields["audit"] if (o["sensor"], o["fold"]) == place}
            cell.setdefault("splits", max(len(splits), 1))
        return Manifest.model_validate(fields)
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged. Restore it from a copy.") from error


def _read_log(path: Path, kind: type[R]) -> list[R]:
    runs = []
    for number, line in enumerate(whole_lines(path), 1):
        try:
            runs.append(kind.model_validate_json(line))
        except ValidationError as error:
            raise UserError(
                f"Line {number} of {path} is damaged. Restore the file, or delete that line to "
                "have its work done again."
            ) from error
    return runs
