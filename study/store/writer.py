"""A study's folder, written. One driver at a time holds it."""

import dataclasses
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from study.core.errors import UserError
from study.store.files import (
    append_line,
    digest,
    drop_torn_line,
    read_arrays,
    write_arrays,
    write_atomically,
)
from study.store.folder import (
    EXCERPTS,
    FINALS,
    MANIFEST,
    SPLITS,
    TRIALS,
    Predictions,
    Study,
    read_manifest,
)
from study.store.records import Final, Manifest, Trial

Spans = Mapping[tuple[str, str, str], Mapping[str, np.ndarray]]
"""By (sensor, fold, split), then by part: rows of (recording, first sample, end)."""


class Writer(Study):
    """A `Study` that can be added to. A record counts once its log line is whole."""

    def update(self, **fields: Any) -> None:
        manifest = self.manifest.model_copy(update=fields)
        write_atomically(self.path / MANIFEST, manifest.model_dump_json(indent=1).encode())
        self.manifest = manifest

    def add_trial(self, trial: Trial) -> None:
        append_line(self.path / TRIALS, trial.model_dump_json(exclude_none=True))
        self._remember(trial)

    def add_final(
        self, final: Final, predictions: Mapping[str, Predictions], weights: bytes | None = None
    ) -> None:
        arrays = {
            f"{index}.{field.name}": array
            for index, suite in enumerate(final.suites)
            for field in dataclasses.fields(Predictions)
            if (array := getattr(predictions[suite.name], field.name)) is not None
        }
        if arrays:
            write_arrays(self.final_path(final, ".npz"), arrays)
        if weights is not None:
            write_atomically(self.final_path(final, ".safetensors"), weights)
        append_line(self.path / FINALS, final.model_dump_json(exclude_none=True))
        self._remember(final)
        self.final_path(final, ".checkpoint").unlink(missing_ok=True)

    def save_checkpoint(self, final: Final, checkpoint: bytes) -> None:
        write_atomically(self.final_path(final, ".checkpoint"), checkpoint)

    def checkpoint(self, final: Final) -> bytes | None:
        path = self.final_path(final, ".checkpoint")
        return path.read_bytes() if path.exists() else None

    def add_spans(self, spans: Spans) -> None:
        arrays = {
            f"{digest(list(split), 16)}.{part}": rows
            for split, parts in spans.items()
            for part, rows in parts.items()
        }
        self._add_arrays(SPLITS, arrays)

    def add_excerpts(self, excerpts: Mapping[int, np.ndarray]) -> None:
        self._add_arrays(EXCERPTS, {str(index): signal for index, signal in excerpts.items()})

    def _add_arrays(self, name: str, arrays: dict[str, np.ndarray]) -> None:
        """Those of sensors that only an earlier command asked for stay."""
        path = self.path / name
        write_arrays(path, (read_arrays(path) if path.exists() else {}) | arrays)


@contextmanager
def open_for_writing(path: Path, manifest: Manifest) -> Iterator[Writer]:
    """Create the study, or reopen it and add the manifest's cells to those it has."""
    # The operating system drops this lock when its holder dies, however that happens.
    lock = FileLock(path / ".lock", timeout=0)
    try:
        refuse_foreign(path, manifest)
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise UserError(
            f"Another driver is running the study in {path}. Wait for it, or choose another --out."
        ) from None
    except OSError as error:
        raise _unwritable(path, error) from error
    try:
        try:
            writer = _reopen(path, manifest)
        except OSError as error:
            raise _unwritable(path, error) from error
        yield writer
    finally:
        lock.release()


def _unwritable(path: Path, error: OSError) -> UserError:
    return UserError(f"Cannot write to {path}: {error.strerror}. Mend that, or change --out.")


def _reopen(path: Path, manifest: Manifest) -> Writer:
    earlier = refuse_foreign(path, manifest)
    cells = {cell.slot: cell for cell in (*(earlier.cells if earlier else ()), *manifest.cells)}
    for log in (TRIALS, FINALS):
        drop_torn_line(path / log)
    for draft in (*path.glob(".*.part"), *path.glob("finals/.*.part")):
        draft.unlink(missing_ok=True)
    writer = Writer(path, manifest)
    past = earlier or manifest
    writer.update(
        cells=tuple(cells.values()),
        audit=tuple(dict.fromkeys((*past.audit, *manifest.audit))),
        notes=tuple(dict.fromkeys((*past.notes, *manifest.notes))),
        hardware=past.hardware,
        device_kind=past.device_kind,
    )
    return writer


def refuse_foreign(path: Path, manifest: Manifest) -> Manifest | None:
    """The manifest that the folder already has, provided that it is of the same study."""
    if not (path / MANIFEST).exists():
        if any((path / name).exists() for name in (TRIALS, FINALS)):
            raise UserError(f"{path} holds trials but no {MANIFEST}. Restore it, or change --out.")
        return None
    earlier = read_manifest(path)
    differences = [
        f"{key} is {earlier.identity.get(key)} there and {manifest.identity.get(key)} here"
        for key in earlier.identity | manifest.identity
        if earlier.identity.get(key) != manifest.identity.get(key)
    ]
    if differences:
        raise UserError(
            f"{path} holds another study: {'; '.join(differences)}. "
            "Use its settings to resume it, or choose another --out."
        )
    return earlier
