"""A copy of the finished trials in Optuna's journal format, for optuna-dashboard."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import optuna
from optuna.storages import JournalStorage
from optuna.storages.journal import BaseJournalBackend

from study.search.sampler import as_optuna, distributions
from study.search.spaces import Dimension
from study.store.files import append_line, write_atomically
from study.store.folder import JOURNAL, Study
from study.store.records import Trial


class _MemoryBackend(BaseJournalBackend):
    """Optuna's own file backend takes a lock that outlives a killed driver, and syncs each line."""

    def __init__(self) -> None:
        self.logs: list[dict[str, Any]] = []

    def read_logs(self, log_number_from: int) -> list[dict[str, Any]]:
        return self.logs[log_number_from:]

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        self.logs += logs


class Journal:
    """Written afresh from the store at every start, so it can never disagree with it."""

    def __init__(self, study: Study, repeated: Collection[int]) -> None:
        """The trials whose ids are in `repeated` are entered when they have run again."""
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._path: Path = study.path / JOURNAL
        self._backend = _MemoryBackend()
        self._written = 0
        storage = JournalStorage(self._backend)
        self._cells: Mapping[str, tuple[optuna.Study, dict]] = {
            cell.key: (
                optuna.create_study(storage=storage, study_name=cell.slot, direction="maximize"),
                distributions({key: Dimension(**fields) for key, fields in cell.space.items()}),
            )
            for cell in study.manifest.cells
        }
        for trial in study.trials:
            if trial.cell in self._cells and trial.trial not in repeated:
                self._tell(trial)
        self._flush()

    def add(self, trial: Trial) -> None:
        self._tell(trial)
        self._flush()

    def _tell(self, trial: Trial) -> None:
        study, searched = self._cells[trial.cell]
        frozen = as_optuna(trial, searched)
        frozen.datetime_start = datetime.fromtimestamp(trial.started)
        frozen.datetime_complete = datetime.fromtimestamp(trial.finished)
        study.add_trial(frozen)

    def _flush(self) -> None:
        text = "\n".join(map(json.dumps, self._backend.logs[self._written :]))
        # On a full disk these lines wait for the next trial: the store has the results.
        with suppress(OSError):
            if self._written:
                append_line(self._path, text, sync=False)
            else:
                write_atomically(self._path, f"{text}\n".encode())
            self._written = len(self._backend.logs)
