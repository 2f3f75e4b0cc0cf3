"""MATLAB files: v4 to v7 through SciPy, v7.3 through h5py."""

import struct
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from study.signals.readers.series import (
    CUT_OFF,
    MAX_DEPTH,
    MAX_SERIES,
    Series,
    Unreadable,
    series_of,
)

MAGIC = b"MATLAB "


def read(path: Path, stack: ExitStack) -> Iterator[Series]:
    with path.open("rb") as file:
        header = file.read(128)
    if header.startswith((b"MATLAB 7.3", b"\x89HDF")):
        import h5py

        variables = stack.enter_context(h5py.File(path, "r", locking=False))
    else:
        from scipy.io import loadmat

        if header.startswith(MAGIC) and not is_whole(path):
            raise Unreadable(CUT_OFF)
        variables = loadmat(stack.enter_context(path.open("rb")))
    pending = [("", variables, 0)]
    visited = 0
    while pending:
        name, node, depth = pending.pop()
        children = _children(name, node)
        visited += len(children)
        if depth > MAX_DEPTH or visited > MAX_SERIES:
            raise Unreadable(
                f"nests deeper than {MAX_DEPTH} levels or has more than {MAX_SERIES} fields. "
                "Save the signal in a file of its own."
            )
        pending += [(key, child, depth + 1) for key, child in reversed(children)]
        if not children and hasattr(node, "shape") and _is_numeric(node):
            yield from series_of(name, node)


def _is_numeric(node: Any) -> bool:
    """Version 7.3 stores text and truth values as integers."""
    return getattr(node, "attrs", {}).get("MATLAB_class") not in (b"char", b"logical")


def _children(name: str, node: Any) -> list[tuple[str, Any]]:
    """The fields of a struct, or the elements of a cell or struct array."""
    dot = f"{name}." if name else ""
    if hasattr(node, "keys"):
        return [(dot + key, node[key]) for key in node if not key.startswith(("__", "#"))]
    if isinstance(node, np.void):
        return [(dot + key, node[key]) for key in node.dtype.names or ()]
    if not hasattr(node, "dtype") or not node.dtype.hasobject:
        return []
    if node.size > MAX_SERIES:
        return [(name, None)] * (MAX_SERIES + 1)
    if isinstance(node, np.ndarray):
        elements = list(node.ravel(order="F"))
    else:
        elements = [node.file[reference] for reference in np.ravel(node[()])]
    if len(elements) == 1:
        return [(name, elements[0])]
    return [(f"{name}[{number}]", element) for number, element in enumerate(elements, 1)]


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
