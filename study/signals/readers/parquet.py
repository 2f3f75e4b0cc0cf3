"""Parquet files."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from study.signals.readers.clock import is_clock, seconds_of
from study.signals.readers.series import (
    LONG,
    Series,
    check_not_interleaved,
    may_be_windows,
)

INDEX_PREFIX = "__index_level_"


def read(path: Path, stack: ExitStack, continuous: bool) -> Iterator[Series]:
    from pyarrow import types
    from pyarrow.parquet import ParquetFile

    file = stack.enter_context(ParquetFile(path))
    found = []
    for position, field in enumerate(file.schema_arrow, 1):
        if field.name.startswith(INDEX_PREFIX):
            continue
        if types.is_floating(field.type) or types.is_integer(field.type):
            found.append(Series(field.name, _Column(file, field.name), position=position))
        elif types.is_timestamp(field.type):
            seconds = seconds_of(file.read([field.name]).column(0).to_pandas())
            if is_clock(stamps := Series(field.name, seconds, position=position)):
                found.append(stamps)
        elif types.is_nested(field.type):
            if not continuous:
                raise may_be_windows(f"a list in each row of column {field.name}")
        elif not types.is_temporal(field.type) and not types.is_boolean(field.type):
            for batch in file.iter_batches(4 * LONG, columns=[field.name], use_threads=False):
                check_not_interleaved(field.name, batch.column(0).to_pylist())
                break
    if len(found) >= LONG and not continuous:
        raise may_be_windows(f"a table of {file.metadata.num_rows} x {len(found)} numbers")
    yield from found


@dataclass
class _Column:
    """A Parquet column, read in batches: onward from the last slice, or else from its start."""

    file: Any
    name: str
    _first: int = 0
    _batch: Any = ()
    _batches: Any = None

    def __len__(self) -> int:
        return int(self.file.metadata.num_rows)

    def __getitem__(self, part: slice) -> np.ndarray:
        start, stop, _ = part.indices(len(self))
        if self._batches is None or start < self._first:
            self._first, self._batch = 0, ()
            self._batches = self.file.iter_batches(columns=[self.name], use_threads=False)
        pieces = []
        while True:
            pieces.append(self._batch[max(start - self._first, 0) : stop - self._first])
            if self._first + len(self._batch) >= stop:
                return np.concatenate(pieces)
            self._first += len(self._batch)
            self._batch = next(self._batches).column(0).to_numpy(zero_copy_only=False)
