"""The deployed models of a study: their log, their files, and which of them answers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from study.core.errors import UserError
from study.store.files import (
    append_line,
    digest,
    read_arrays,
    whole_lines,
    write_arrays,
    write_atomically,
)
from study.store.folder import Study
from study.store.manifest import Cell
from study.store.records import Deployment, Final
from study.store.tasks import FINAL_TRAIN, TRAIN

LOG = "deployed.jsonl"

RowKey = tuple[str, str, str, str]


def row_key(cell: Cell) -> RowKey:
    """The cells of one row differ in their fold alone. Each row has one deployed model."""
    return cell.task, cell.architecture, cell.method, cell.sensor


def path_of(study: Study, record: Final, suffix: str) -> Path:
    if isinstance(record, Deployment):
        return study.path / "deployed" / f"{record.trial}-{digest(record.cell)}{suffix}"
    return study.final_path(record, suffix)


def write_spans(study: Study, record: Deployment, spans: np.ndarray) -> None:
    write_arrays(path_of(study, record, ".spans.npz"), {TRAIN: spans})


def trained_spans(study: Study, cell: Cell, record: Final) -> np.ndarray:
    """Rows of (recording, first sample, end) that a deployed model or a final was trained on."""
    if isinstance(record, Deployment):
        return read_arrays(path_of(study, record, ".spans.npz"))[TRAIN]
    parts = study.spans(study.manifest.task(cell.task), cell.sensor, cell.fold, record.split)
    return parts.get(FINAL_TRAIN, parts[TRAIN])


def read_statistics(study: Study, record: Final) -> dict[str, np.ndarray]:
    """What a deployed model's training windows are like. A final has none."""
    if isinstance(record, Deployment):
        return read_arrays(path_of(study, record, ".npz"))
    return {}


def add_deployment(
    study: Study, record: Deployment, weights: bytes | None, statistics: Mapping[str, np.ndarray]
) -> None:
    if weights is not None:
        write_arrays(path_of(study, record, ".npz"), statistics)
        write_atomically(path_of(study, record, ".safetensors"), weights)
    append_line(study.path / LOG, record.model_dump_json(exclude_none=True))
    study.final_path(record, ".checkpoint").unlink(missing_ok=True)


def read_deployments(study: Study) -> dict[RowKey, Deployment]:
    """The latest of each row, failed or not. Those of superseded cells are left out."""
    rows = {cell.key: row_key(cell) for cell in study.manifest.cells}
    found = {}
    for number, line in enumerate(whole_lines(study.path / LOG), 1):
        try:
            record = Deployment.model_validate_json(line)
        except ValueError as error:
            raise UserError(
                f"Line {number} of {study.path / LOG} is damaged. Restore the file, or delete "
                "that line to have its work done again."
            ) from error
        if record.cell in rows:
            found[rows[record.cell]] = record
    return found


@dataclass(frozen=True)
class Candidate:
    """The model that would answer for one row."""

    name: str
    """As on the leaderboard: the architecture, and any method but the plain one."""
    cell: Cell
    record: Final
    """The row's `Deployment`, or until it has one, the first final of its best fold."""
    objectives: tuple[float, ...]
    """Those of each fold's best trial."""
    target_data: bool


def candidates(study: Study, among: Sequence[Cell] | None = None) -> list[Candidate]:
    """One for each row that has a trained model, references included. By default, of all cells."""
    rows: dict[RowKey, list[Cell]] = defaultdict(list)
    for cell in study.manifest.cells if among is None else among:
        rows[row_key(cell)].append(cell)
    deployments = read_deployments(study)
    found = []
    for key, cells in rows.items():
        objectives = {c.key: best.objective or 0 for c in cells if (best := study.best(c))}
        finals = [final for cell in cells for final in study.finals_of(cell) if final.has_weights]
        record = max(finals, key=lambda final: objectives[final.cell], default=None)
        if key in deployments and deployments[key].has_weights:
            record = deployments[key]
        if record is not None and objectives:
            cell = next(cell for cell in cells if cell.key == record.cell)
            method = study.manifest.method(cell.method)
            name = cell.architecture + method.suffix
            found.append(
                Candidate(name, cell, record, tuple(objectives.values()), method.target_data)
            )
    return found


def without_target_data(among: Sequence[Candidate]) -> list[Candidate]:
    """A row that adapted to target data answers only if there is no other."""
    return [one for one in among if not one.target_data] or list(among)


def best_of(among: Sequence[Candidate]) -> Candidate:
    """The best on validation, among rows of one task. No test score has a say."""
    deployed = [one.record for one in among if isinstance(one.record, Deployment)]
    scores = [record.validation for record in deployed if record.validation is not None]
    if not deployed:
        # A study that was stored without deployed models keeps the answers that it gave.
        scores = [max(one.objectives) for one in among]
    elif len(scores) < len(among):
        scores = [fmean(one.objectives) for one in among]
    return among[int(np.argmax(scores))]


def answering(among: Sequence[Candidate]) -> Candidate | None:
    """Of one task's models, the one that answers when the user names none."""
    own = [one for one in among if not one.cell.reference]
    return best_of(without_target_data(own)) if own else None
