"""A copy of the finished trials in Optuna's journal format, for optuna-dashboard.

The lines are written here. Optuna's own writer keeps every trial in memory twice, takes a lock that
outlives a killed driver, and costs more than all else that the driver does for a trial.
"""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from pydantic_core import to_json

from study.search.spaces import Dimension
from study.store.files import append_line, digest, whole_lines, write_atomically
from study.store.folder import JOURNAL, Study
from study.store.manifest import Cell
from study.store.records import Trial

CREATE_STUDY, CREATE_TRIAL = 0, 4
MAXIMIZE = 2
STATES = {"complete": 1, "pruned": 2, "failed": 3}
"""These are the numbers of Optuna's operations, direction and trial states."""


def distribution_json(dimension: Dimension) -> str:
    """A searched setting as Optuna stores it."""
    if dimension.choices:
        attributes: dict[str, Any] = {"choices": dimension.choices}
        return json.dumps({"name": "CategoricalDistribution", "attributes": attributes})
    attributes = {"low": dimension.low, "high": dimension.high, "log": dimension.log}
    if dimension.integer:
        attributes |= {"low": int(attributes["low"]), "high": int(attributes["high"])}
        return json.dumps({"name": "IntDistribution", "attributes": attributes})
    return json.dumps({"name": "FloatDistribution", "attributes": attributes})


class _CellLines:
    """The lines of one cell, which is a study to Optuna."""

    def __init__(self, cell: Cell, index: int) -> None:
        self._cell, self._index = cell, index
        # The id covers the cell's version, so a journal of an earlier version is told apart.
        self._worker_id = digest(cell.key)
        space = {key: Dimension(**fields) for key, fields in cell.space.items()}
        self._distributions = {
            key: distribution_json(dimension)
            for key, dimension in space.items()
            if dimension.searched
        }
        self._choices = {key: one.choices for key, one in space.items() if one.choices}

    def heading(self) -> bytes:
        return self._line(CREATE_STUDY, {"study_name": self._cell.slot, "directions": [MAXIMIZE]})

    def of(self, trial: Trial) -> bytes:
        settings, choices = trial.settings, self._choices
        applied = {key: text for key, text in self._distributions.items() if key in settings}
        curve = () if trial.diverged else trial.curve
        fields = {
            "study_id": self._index,
            "state": STATES["pruned" if trial.diverged else trial.status],
            "value": trial.objective if trial.status == "complete" else None,
            "values": None,
            "datetime_start": datetime.fromtimestamp(trial.started, UTC),
            "datetime_complete": datetime.fromtimestamp(trial.finished, UTC),
            "distributions": applied,
            "params": {
                key: choices[key].index(settings[key]) if key in choices else settings[key]
                for key in applied
            },
            "user_attrs": {"trial": trial.trial},
            "intermediate_values": {p.epoch: p.objective for p in curve if p.objective is not None},
        }
        return self._line(CREATE_TRIAL, fields)

    def _line(self, operation: int, fields: dict[str, Any]) -> bytes:
        return to_json({"op_code": operation, "worker_id": self._worker_id, **fields}) + b"\n"


class Journal:
    """At every start it is checked against the store, and written afresh if the two differ."""

    def __init__(self, study: Study, repeated: Collection[int]) -> None:
        """The trials whose ids are in `repeated` are entered when they have run again."""
        self._path = study.path / JOURNAL
        cells = study.manifest.cells
        self._cells = {cell.key: _CellLines(cell, index) for index, cell in enumerate(cells)}
        self._unwritten = [
            trial
            for trial in study.trials
            if trial.cell in self._cells and trial.trial not in repeated
        ]
        self._is_begun = self._has_them_all()
        if self._is_begun:
            self._unwritten = []
        self.flush()

    def add(self, trial: Trial) -> None:
        self._unwritten.append(trial)

    def flush(self) -> None:
        # On a full disk these lines wait for the next flush: the store has the results.
        with suppress(OSError):
            if not self._is_begun:
                write_atomically(self._path, chain(self._headings(), self._lines()))
            elif self._unwritten:
                append_line(self._path, b"".join(self._lines())[:-1].decode(), sync=False)
            self._is_begun, self._unwritten = True, []

    def _headings(self) -> Iterator[bytes]:
        return (lines.heading() for lines in self._cells.values())

    def _lines(self) -> Iterator[bytes]:
        return (self._cells[trial.cell].of(trial) for trial in self._unwritten)

    def _has_them_all(self) -> bool:
        """Whether the file has these cells, a line for each of these trials, and nothing else."""
        lines, size = whole_lines(self._path), 0
        for heading in self._headings():
            if next(lines, None) != heading:
                return False
            size += len(heading)
        for trial in self._unwritten:
            line = next(lines, b"")
            if b'"user_attrs":{"trial":%d}' % trial.trial not in line:
                return False
            size += len(line)
        return self._path.is_file() and self._path.stat().st_size == size
