"""The arrays in nested groups, structs and cells, as HDF5 and MATLAB files hold them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from study.signals.readers.series import MAX_DEPTH, MAX_SERIES, Array, Unreadable

TOO_NESTED = (
    f"nests deeper than {MAX_DEPTH} levels or has more than {MAX_SERIES} fields. "
    "Save the signal in a file of its own."
)


def hdf5(path: Path, stack: ExitStack) -> Iterator[Array]:
    import h5py

    file = stack.enter_context(h5py.File(path, "r", locking=False))
    for name, node in walk(file):
        if isinstance(node, h5py.Dataset):
            yield from fields_of(name, node)
        for key, value in getattr(node, "attrs", {}).items():
            if np.size(value) == 1:
                yield Array(f"{name}.{key}".lstrip("."), np.asarray(value))


def fields_of(name: str, array: Any) -> Iterator[Array]:
    """The array itself, or each column of an array of records."""
    if not array.dtype.names:
        yield Array(name, array)
    for field in array.dtype.names or ():
        yield Array(f"{name}.{field}".lstrip("."), array[field])


def walk(
    root: Any, is_closed: Callable[[Any], bool] = lambda _: False
) -> Iterator[tuple[str, Any]]:
    """Every node with its dotted name. Nodes for which `is_closed` holds are not entered."""
    pending = [("", root, 0)]
    visited = 0
    while pending:
        name, node, depth = pending.pop()
        children = [] if is_closed(node) else _children(name, node)
        visited += len(children)
        if depth > MAX_DEPTH or visited > MAX_SERIES:
            raise Unreadable(TOO_NESTED)
        pending += [(key, child, depth + 1) for key, child in reversed(children)]
        yield name, node


def _children(name: str, node: Any) -> list[tuple[str, Any]]:
    """The members of a group or struct, or the elements of a cell or struct array."""
    prefix = f"{name}." if name else ""
    if hasattr(node, "keys"):
        return [(prefix + key, node[key]) for key in node if not key.startswith(("__", "#"))]
    if isinstance(node, np.void):
        return [(prefix + key, node[key]) for key in node.dtype.names or ()]
    if not hasattr(node, "dtype") or not node.dtype.hasobject:
        return []
    on_disk = not isinstance(node, np.ndarray)
    if on_disk and "ref" not in (node.dtype.metadata or {}):
        return []
    if node.size > MAX_SERIES:
        raise Unreadable(TOO_NESTED)
    if on_disk:
        elements = [node.file[reference] for reference in np.ravel(node[()])]
    else:
        elements = list(node.ravel(order="F"))
    if len(elements) == 1:
        return [(name, elements[0])]
    return [(f"{name}[{number}]", element) for number, element in enumerate(elements, 1)]
