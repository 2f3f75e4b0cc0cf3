"""MATLAB files: v4 to v7 through SciPy, v7.3 through h5py."""

import struct
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from study.signals.readers.hierarchy import walk
from study.signals.readers.series import CUT_OFF, Array, Series, Unreadable, flawed, series_of

MAGIC = b"MATLAB "

_NEVER_SIGNALS = ("string", "datetime", "duration", "categorical", "function_handle")


def read(path: Path, stack: ExitStack) -> Iterator[Series]:
    """The series of the file's plain arrays."""
    for item in arrays(path, stack):
        if isinstance(item, Array):
            yield from series_of(item)


def arrays(path: Path, stack: ExitStack) -> Iterator[Array | Series]:
    """The file's arrays, and a flawed series for each object that only MATLAB can open."""
    with path.open("rb") as file:
        header = file.read(128)
    is_hdf5 = header.startswith((b"MATLAB 7.3", b"\x89HDF"))
    if is_hdf5:
        import h5py

        variables = stack.enter_context(h5py.File(path, "r", locking=False))
    else:
        from scipy.io import loadmat

        if header.startswith(MAGIC) and not is_whole(path):
            raise Unreadable(CUT_OFF)
        variables = loadmat(stack.enter_context(path.open("rb")))
    for name, node in walk(variables, is_closed=lambda node: _object_class(node) is not None):
        kind = _object_class(node)
        if kind is None and hasattr(node, "shape") and not _is_text_or_logical(node):
            yield Array(name, node, transposed=is_hdf5)
        elif kind is not None and kind not in _NEVER_SIGNALS:
            yield flawed(
                kind if name == "None" else name,  # SciPy loses the name of such a variable.
                f"holds a MATLAB {kind}, which only MATLAB can open. Save its columns as plain "
                "arrays, or export it with writetable or writetimetable.",
            )


def _object_class(node: Any) -> str | None:
    """The class of an object such as a table, whose variable holds only a few reference numbers."""
    from scipy.io.matlab import MatlabOpaque

    if isinstance(node, MatlabOpaque):
        field = "_Class" if "_Class" in (node.dtype.names or ()) else "s2"
        kind = node[field].item()
    elif "MATLAB_object_decode" in getattr(node, "attrs", {}):
        kind = node.attrs["MATLAB_class"]
    else:
        return None
    return kind.decode() if isinstance(kind, bytes) else str(kind)


def _is_text_or_logical(node: Any) -> bool:
    """Version 7.3 stores text and truth values as integers."""
    return getattr(node, "attrs", {}).get("MATLAB_class") in (b"char", b"logical")


def is_whole(path: Path) -> bool:
    """Whether a v5 file's variables follow one another to its last byte.

    SciPy lists the variables of a cut-off file without complaint.
    """
    size = path.stat().st_size
    with path.open("rb") as file:
        layout = "<II" if file.read(128)[126:] == b"IM" else ">II"
        position = 128
        while position + 8 <= size:
            file.seek(position)
            kind, length = struct.unpack(layout, file.read(8))
            if kind not in (14, 15):  # a matrix, plain or compressed
                return False
            position += 8 + length
    return position == size > 128


def lengths(path: Path) -> dict[str, int]:
    """The number of samples in each variable, read from the headers where the format allows."""
    from scipy.io import whosmat

    with path.open("rb") as file, ExitStack() as stack:
        if file.read(10) == b"MATLAB 7.3":
            return {series.name: len(series.values) for series in read(path, stack)}
        if not is_whole(path):
            raise Unreadable(CUT_OFF)
        return {name: max(shape, default=0) for name, shape, _ in whosmat(file)}
