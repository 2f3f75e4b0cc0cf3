"""A study's folder, written. One driver at a time holds it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from study.core.errors import UserError
from study.store.extension import extended
from study.store.files import (
    DamagedFile,
    append_line,
    check_arrays,
    check_tensors,
    drop_torn_line,
    read_arrays,
    read_weights,
    write_arrays,
    write_atomically,
)
from study.store.folder import (
    EXCERPTS,
    FINALS,
    MANIFEST,
    SPLITS,
    TRIALS,
    Study,
    excerpt_name,
    manifest_to_continue,
    spans_prefix,
)
from study.store.manifest import Cell, Manifest
from study.store.ownership import check_study_folder
from study.store.predictions import Predictions, write_predictions
from study.store.records import Final, Run, Trial
from study.store.tasks import StoredTask

Spans = Mapping[tuple[str, str, str], Mapping[str, np.ndarray]]
"""By (sensor, fold, split), then by part: rows of (recording, first sample, end)."""


class Writer(Study):
    """A `Study` that can be added to. A record counts once its log line is whole."""

    def __init__(self, path: Path, manifest: Manifest | None = None) -> None:
        super().__init__(path, manifest)
        self._unwritten_trials: list[Trial] = []
        self._unwritten_finals: list[Final] = []

    def update(self, **fields: Any) -> None:
        manifest = self.manifest.model_copy(update=fields)
        write_atomically(self.path / MANIFEST, manifest.model_dump_json(indent=1).encode())
        self.manifest = manifest

    def add_trial(self, trial: Trial, later: bool = False) -> None:
        """With `later`, its line waits in memory for `flush`."""
        if later:
            self._unwritten_trials.append(trial)
        else:
            self._append(TRIALS, [trial])
        self._remember_trial(trial)

    def add_final(
        self,
        final: Final,
        predictions: Mapping[str, Predictions],
        weights: bytes | None = None,
        later: bool = False,
    ) -> None:
        """With `later`, its files are written now, and its line waits in memory for `flush`."""
        if final.suites:
            suites = [predictions[suite.name] for suite in final.suites]
            write_predictions(self.final_path(final, ".npz"), suites)
        if weights is not None:
            write_atomically(self.final_path(final, ".safetensors"), weights)
        if later:
            self._unwritten_finals.append(final)
        else:
            self._append_finals([final])
        self._remember_final(final)

    def flush(self) -> None:
        """Write the waiting lines, with one sync for each log. After an error, call it again."""
        # Trials first: a stored final then always has its trial.
        if self._unwritten_trials:
            self._append(TRIALS, self._unwritten_trials)
            self._unwritten_trials.clear()
        if self._unwritten_finals:
            self._append_finals(self._unwritten_finals)
            self._unwritten_finals.clear()

    def _append(self, log: str, runs: Iterable[Run]) -> None:
        lines = (run.model_dump_json(exclude_none=True) for run in runs)
        append_line(self.path / log, "\n".join(lines))

    def _append_finals(self, finals: Sequence[Final]) -> None:
        self._append(FINALS, finals)
        for final in finals:
            self.final_path(final, ".checkpoint").unlink(missing_ok=True)

    def fail_damaged_finals(self, cells: Iterable[Cell]) -> list[Final]:
        """Record as failed each final whose files are missing or cut, so that it runs again."""
        damaged = []
        for final in [final for cell in cells for final in self.all_finals_of(cell)]:
            try:
                if final.suites:
                    check_arrays(self.final_path(final, ".npz"))
                if final.has_weights:
                    check_tensors(self.final_path(final, ".safetensors"))
            except DamagedFile:
                error = "DamagedFile: its predictions or weights were missing or cut off."
                failed = {"status": "failed", "error": error, "suites": (), "has_weights": False}
                self.add_final(final.model_copy(update=failed), {})
                damaged.append(final)
        return damaged

    def save_checkpoint(self, final: Final, checkpoint: bytes) -> None:
        write_atomically(self.final_path(final, ".checkpoint"), checkpoint)

    def checkpoint(self, final: Final) -> bytes | None:
        """Without a whole checkpoint, a final starts from its first epoch."""
        path = self.final_path(final, ".checkpoint")
        if path.exists():
            with suppress(DamagedFile):
                return read_weights(path)
        return None

    def add_spans(self, task: StoredTask, spans: Spans) -> None:
        arrays = {
            spans_prefix(task, *split) + part: rows
            for split, parts in spans.items()
            for part, rows in parts.items()
        }
        self._add_arrays(SPLITS, arrays)

    def add_excerpts(self, task: StoredTask, excerpts: Mapping[int, np.ndarray]) -> None:
        self._add_arrays(EXCERPTS, {excerpt_name(task, i): one for i, one in excerpts.items()})

    def _add_arrays(self, name: str, arrays: dict[str, np.ndarray]) -> None:
        """Those that only an earlier command asked for stay, unless the file is damaged."""
        earlier = {}
        with suppress(DamagedFile):
            earlier = read_arrays(self.path / name)
        write_arrays(self.path / name, earlier | arrays)


@contextmanager
def open_for_writing(path: Path, manifest: Manifest) -> Iterator[Writer]:
    """Create the study, or reopen it and add the manifest's tasks and cells to those it has."""
    # The operating system drops this lock when its holder dies, however that happens. A report
    # holds it for an instant, to see whether the study runs.
    lock = FileLock(path / ".lock", timeout=1)
    try:
        manifest_for(path, manifest)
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


def manifest_for(path: Path, manifest: Manifest) -> Manifest:
    """What the folder's manifest would become. A folder that cannot take the study is refused."""
    earlier = manifest_to_continue(path)
    if earlier is None and any((path / name).exists() for name in (TRIALS, FINALS)):
        raise UserError(f"{path} holds trials but no {MANIFEST}. Restore it, or change --out.")
    check_study_folder(path)
    return extended(earlier, manifest, path) if earlier else manifest


def _unwritable(path: Path, error: OSError) -> UserError:
    return UserError(f"Cannot write to {path}: {error.strerror}. Mend that, or change --out.")


def _reopen(path: Path, manifest: Manifest) -> Writer:
    manifest = manifest_for(path, manifest)
    for log in (TRIALS, FINALS):
        drop_torn_line(path / log)
    for folder in (path, path / "finals", path / "held-out", path / "deployed"):
        for draft in folder.glob(".*.part"):
            draft.unlink(missing_ok=True)
    writer = Writer(path, manifest)
    writer.update()
    return writer
