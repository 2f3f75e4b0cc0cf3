"""NumPy, WAV, Parquet and TDMS files."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from study.signals.readers.series import CUT_OFF, Series, Unreadable, series_of


def numpy(path: Path, stack: ExitStack) -> Iterator[Series]:
    try:
        content = np.load(path, mmap_mode="r", allow_pickle=False)
        arrays = {"": content} if isinstance(content, np.ndarray) else stack.enter_context(content)
        for name, array in arrays.items():
            for field in array.dtype.names or ():
                yield from series_of(f"{name}.{field}".lstrip("."), array[field])
            yield from series_of(name, array)
    except ValueError as error:
        raise Unreadable(
            "is cut off, or holds Python objects, which are never loaded. Save a plain numeric "
            "array with numpy.save."
        ) from error


@dataclass(frozen=True)
class _FullScale:
    """Integer audio as -1 to 1, so that the bit depth does not change a signal's size."""

    values: Any

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, part: slice) -> np.ndarray:
        values = self.values[part]
        if values.dtype.kind == "f":
            return values
        return values / 2.0 ** (8 * values.dtype.itemsize - 1) - (values.dtype.kind == "u")


def wav(path: Path, stack: ExitStack) -> Iterator[Series]:
    from scipy.io import wavfile

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        rate, samples = wavfile.read(path)
    if any("EOF" in str(warning.message) for warning in caught):
        raise Unreadable(CUT_OFF)
    for series in series_of("", samples):
        yield replace(series, values=_FullScale(series.values), sample_rate=float(rate))


def parquet(path: Path, stack: ExitStack) -> Iterator[Series]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    file = stack.enter_context(ParquetFile(path))
    for position, field in enumerate(file.schema_arrow, 1):
        numeric = pa.types.is_floating(field.type) or pa.types.is_integer(field.type)
        if numeric and not field.name.startswith("__index_level_"):
            yield Series(field.name, _Column(file, field.name), position=position)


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


def tdms(path: Path, stack: ExitStack) -> Iterator[Series]:
    from nptdms import TdmsFile

    file = stack.enter_context(TdmsFile.open(stack.enter_context(path.open("rb"))))
    if file.file_status.incomplete_final_segment:
        raise Unreadable(CUT_OFF)
    for group in file.groups():
        for channel in group.channels():
            if channel.dtype.kind in "iuf":
                # LabVIEW writes a step of 1 where it was given none.
                step = channel.properties.get("wf_increment", 1)
                rate = float(f"{1 / step:.9g}") if 0 < step < 1 else None
                yield Series(f"{group.name}.{channel.name}", channel, rate)
