"""LabVIEW measurement files, which may repeat their header above each segment of samples."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import IO

import numpy as np

from study.signals.readers.clock import check_clock, is_clock
from study.signals.readers.series import SPECTRUM, Series, Unreadable

FIRST_LINE = "LabVIEW Measurement"

_HEADER_START = re.compile(r"(Channels|Notes|Test_\w+|UUT_\w+)[\t,]")
_HEADINGS = "X_Value"


@dataclass
class Segment:
    first_time: float | None
    step: float | None
    rows: int = 0


def without_segment_headers(file: IO[str]) -> tuple[IO[str], list[Segment]]:
    """The text with all headers but the first made blank, so that its lines keep their numbers."""
    text = io.StringIO()
    segments: list[Segment] = []
    header: dict[str, str] = {}
    headings, in_header = None, True
    for number, line in enumerate(file, 1):
        in_header = in_header or bool(_HEADER_START.match(line))
        if not in_header:
            is_filled = bool(line.strip("\t, \n"))
            text.write(line if is_filled else "\n")
            segments[-1].rows += is_filled
            continue
        text.write("\n" if segments else line)
        key, *values = line.strip().split("\t" if "\t" in line else ",")
        header[key] = next(filter(None, values), "")
        if header.get("X_Dimension") == "Frequency":
            raise Unreadable(SPECTRUM)
        if key == _HEADINGS:
            if headings not in (None, values):
                raise Unreadable(f"has other channels from line {number} on. Split it there.")
            segments.append(Segment(_number(header.get("X0")), _number(header.get("Delta_X"))))
            headings, header, in_header = values, {}, False
    text.seek(0)
    return text, segments


def by_segment(found: list[Series], segments: list[Segment]) -> Iterator[Series]:
    """The columns whole if each segment carries on from the last, or else one series for each."""
    columns = [one for one in found if one.position and not one.flaw and len(one.values)]
    if len(segments) < 2 or _follow_on(columns, segments):
        yield from (one for one in found if one.name != _HEADINGS or not one.flaw)
        return
    start = 0
    for number, segment in enumerate(segments, 1):
        for column in columns:
            values = column.values[start : start + segment.rows]
            yield replace(column, name=f"segment{number}.{column.name}", values=values)
        start += segment.rows


def _follow_on(columns: list[Series], segments: list[Segment]) -> bool:
    if columns and is_clock(columns[0]):
        try:
            check_clock(columns[0], [])
        except Unreadable:
            return False
        return True
    for segment, following in pairwise(segments):
        if segment.first_time is None or following.first_time is None or not segment.step:
            return False
        # The header gives the step to six decimals.
        pace = (following.first_time - segment.first_time) / max(segment.rows, 1)
        if not np.isclose(pace, segment.step, rtol=0, atol=5.1e-7):
            return False
    return True


def _number(text: str | None) -> float | None:
    try:
        return float((text or "").replace(",", "."))
    except ValueError:
        return None
