"""A data set from NumPy arrays, for the Python API."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from study.core.dataset import Dataset
from study.core.errors import UserError
from study.core.recording import Geometry
from study.sources.checks import checked_in_memory
from study.sources.own.describe import ORDERS, describe_all, harmonised
from study.sources.request import Request


def from_arrays(
    signals: Any,
    labels: Any,
    sample_rate: Any,
    request: Request,
    *,
    sensor: Any = None,
    bearing: Any = None,
    condition: Any = None,
    rpm: Any = None,
    geometry: Any = None,
    fault: Any = None,
    recording: Any = None,
) -> Dataset:
    """`signals` is a list of one-dimensional arrays, or a matrix with a recording in each row.

    The other arguments are the manifest's columns, each one value for all or one per signal.
    A `geometry` is a `Geometry`, or a mapping with bpfi, bpfo, bsf and ftf.
    """
    arrays = _vectors(signals)
    columns = {
        "label": labels,
        "sample_rate": sample_rate,
        "sensor": sensor,
        "bearing": bearing,
        "condition": condition,
        "rpm": rpm,
        "fault": fault,
        "recording": recording,
    }
    spread = {name: _each(name, value, len(arrays)) for name, value in columns.items()}
    rows = []
    for index, shape in enumerate(_each("geometry", geometry, len(arrays))):
        orders = shape.model_dump() if isinstance(shape, Geometry) else shape
        if orders is not None and (not isinstance(orders, Mapping) or set(orders) != set(ORDERS)):
            raise UserError(f"A geometry is a mapping with {', '.join(ORDERS)}.")
        row = {name: values[index] for name, values in spread.items()} | dict(orders or {})
        rows.append({name: _text(name, value) for name, value in row.items()})
    if not all(row["sample_rate"] for row in rows):
        raise UserError("Give every signal's sample_rate, in Hz.")

    problems: list[str] = []
    places = [f"signals[{index}]" for index in range(len(arrays))]
    names = [row["recording"] or place for row, place in zip(rows, places, strict=True)]
    described = describe_all(names, harmonised(rows), places, problems)
    placed = [(places[index], recording, arrays[index]) for index, recording in described.items()]
    return checked_in_memory("the signals", placed, problems, request)


def _vectors(signals: Any) -> list[np.ndarray]:
    listed = signals if isinstance(signals, list | tuple) else np.atleast_1d(np.asarray(signals))
    arrays = []
    for index, signal in enumerate(listed):
        array = np.asarray(signal)
        if array.dtype.kind not in "iuf" or not array.ndim or max(array.shape) != array.size:
            raise UserError(
                f"signals[{index}] has shape {array.shape} and type {array.dtype}. Give a list of "
                "one-dimensional arrays of real numbers, or a matrix with a recording in each row."
            )
        arrays.append(array.reshape(-1))
    if not arrays:
        raise UserError("signals is empty.")
    return arrays


def _each(name: str, value: Any, count: int) -> list[Any]:
    if isinstance(value, Mapping | Geometry) or np.ndim(np.asarray(value, object)) == 0:
        return [value] * count
    if len(value) != count:
        raise UserError(f"There are {count} signals, but {len(value)} values of {name}.")
    return list(value)


def _text(name: str, value: Any) -> str:
    if value is None or str(value) in ("nan", "<NA>"):
        return ""
    if np.ndim(value):
        raise UserError(f"Give one {name} per signal, not an array such as a one-hot row.")
    # With an exponent, a number cannot be taken for one with a thousands separator.
    exact = name in ("sample_rate", "rpm") and isinstance(value, float | np.floating)
    return f"{value:.12e}" if exact else str(value).strip()
