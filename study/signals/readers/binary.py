"""NumPy, WAV, TDMS and Universal Format files."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from study.signals.readers.clock import names_frequency, rounded_rate, seconds_in
from study.signals.readers.hierarchy import fields_of
from study.signals.readers.series import (
    CUT_OFF,
    SPECTRUM,
    Array,
    Series,
    Unreadable,
    flawed,
    series_of,
)

_UFF_FUNCTION = 58
_UFF_GENERAL, _UFF_TIME_RESPONSE = 0, 1
_UFF_FREQUENCY_AXIS = 18


def numpy(path: Path, stack: ExitStack) -> Iterator[Array]:
    try:
        content = np.load(path, mmap_mode="r", allow_pickle=False)
        arrays = {"": content} if isinstance(content, np.ndarray) else stack.enter_context(content)
        for name, array in arrays.items():
            yield from fields_of(name, array)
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
    for series in series_of(Array("", samples)):
        yield Series(series.name, _FullScale(series.values), float(rate))


def tdms(path: Path, stack: ExitStack) -> Iterator[Series]:
    from nptdms import TdmsFile

    file = stack.enter_context(TdmsFile.open(stack.enter_context(path.open("rb"))))
    if file.file_status.incomplete_final_segment:
        raise Unreadable(CUT_OFF)
    for group in file.groups():
        for channel in group.channels():
            if channel.dtype.kind not in "iuf":
                continue
            name, properties = f"{group.name}.{channel.name}", channel.properties
            unit = str(properties.get("wf_xunit_string", ""))
            if names_frequency(f"{properties.get('wf_xname', '')} {unit}"):
                yield flawed(name, SPECTRUM)
            else:
                yield Series(name, channel, _rate(properties.get("wf_increment", 0), unit, 1e-9))


def uff(path: Path, stack: ExitStack) -> Iterator[Series]:
    """The data sets of type 58, each of which is one function, as text or binary."""
    from pyuff import UFF

    file = UFF(str(path))
    types = file.get_set_types()
    functions = [file.read_sets(index) for index, kind in enumerate(types) if kind == _UFF_FUNCTION]
    if not functions:
        raise Unreadable("is cut off, or holds no data set of type 58. Export the time signals.")
    titles = Counter(function["id1"] for function in functions)
    for position, function in enumerate(functions, 1):
        title, values = function["id1"], function["data"]
        name = title if title and titles[title] == 1 else str(position)
        if len(values) < function["num_pts"]:
            raise Unreadable(CUT_OFF)
        if not _is_waveform(function):
            yield flawed(name, SPECTRUM, position)
        elif not function["abscissa_spacing"]:
            yield flawed(name, "holds samples at uneven times. Export them evenly.", position)
        else:
            unit = function["abscissa_axis_units_lab"].replace("NONE", "")
            rate = _rate(function["abscissa_inc"], unit, 5e-6)  # The step has six digits.
            yield Series(name, values[: function["num_pts"]], rate, position)


def _is_waveform(function: dict[str, Any]) -> bool:
    return (
        function["func_type"] in (_UFF_GENERAL, _UFF_TIME_RESPONSE)
        and function["abscissa_spec_data_type"] != _UFF_FREQUENCY_AXIS
        and not np.iscomplexobj(function["data"])
    )


def _rate(step: float, unit: str, doubt: float) -> float | None:
    """The rate for a step in seconds or the given unit. An unknown unit states no rate."""
    seconds = seconds_in(unit) if unit.strip() else 1.0
    # LabVIEW writes a step of one second where it was given none.
    if seconds is None or not 0 < step * seconds < 1:
        return None
    return rounded_rate(1 / (step * seconds), doubt)
