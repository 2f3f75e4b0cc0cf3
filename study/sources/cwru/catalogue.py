"""The 161 records of the Case Western Reserve University Bearing Data Center."""

import csv
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from study.core.record import Record
from study.core.recording import Citation, Geometry

CREDIT = "Case Western Reserve University Bearing Data Center"
CITATION = Citation(
    source="cwru",
    text=f"{CREDIT}, https://engineering.case.edu/bearingdatacenter",
    licence="not stated",
)
RPM = {"0": 1797.0, "1": 1772.0, "2": 1750.0, "3": 1730.0}
"""The nominal speed at each load, in horsepower."""

GEOMETRY = {
    "DE": Geometry(bpfi=5.4152, bpfo=3.5848, bsf=4.7135 / 2, ftf=0.39828),  # SKF 6205
    "FE": Geometry(bpfi=4.9469, bpfo=3.0530, bsf=3.9874 / 2, ftf=0.3817),  # SKF 6203
}

DEFECTS = {
    "duplicate-channels": "its FE channel is a scaled copy of DE",
    "clipped": "clipped",
    "electrical-noise": "electrical noise",
}
"""After Smith and Randall (2015)."""

_WITH_STRAY = {
    frozenset({"X099", "X098"}): "X099",
    frozenset({"X217", "X215"}): "X217",
    frozenset({"X175", "X217"}): "X175",
}
"""Three official files also hold variables that are named after another record."""


class OfficialFile(Record):
    """One official file."""

    number: int
    end: str
    """Where the faulty bearing is: `DE`, `FE`, or empty for a healthy record."""
    fault: str
    size: int
    """The fault's diameter in thousandths of an inch."""
    clock: int
    """The position of an outer race fault, else 0."""
    load: str
    sample_rate: int
    prefix: str
    sensors: tuple[str, ...]
    length: int
    """Samples per channel; 0 where it is not known."""
    defect: str
    bytes: int
    sha256: str

    @property
    def label(self) -> str:
        return f"{self.fault}-{self.size}" if self.end else "normal"

    def variable(self, sensor: str) -> str:
        return f"{self.prefix}_{sensor}_time"

    def lacks(self, sensor: str) -> str | None:
        """Why even the official file has no signal from this sensor."""
        if sensor not in self.sensors:
            return f"recorded without the {sensor} sensor"
        if sensor == "FE" and self.defect == "duplicate-channels":
            return DEFECTS[self.defect]
        return None

    def __str__(self) -> str:
        return f"{self.number} ({f'{self.end} {self.label}'.strip()}, load {self.load})"


@cache
def catalogue() -> dict[int, OfficialFile]:
    """Every record, by its number."""
    with Path(__file__).with_suffix(".csv").open(encoding="ascii", newline="") as file:
        rows = [row | {"sensors": row["sensors"].split()} for row in csv.DictReader(file)]
    return {record.number: record for record in map(OfficialFile.model_validate, rows)}


@cache
def _by_variable() -> dict[str, list[int]]:
    """The numbers of the records that have a variable of each name."""
    numbers: dict[str, list[int]] = {}
    for record in catalogue().values():
        for sensor in record.sensors:
            numbers.setdefault(record.variable(sensor), []).append(record.number)
    return numbers


def identify(variables: Iterable[str]) -> list[OfficialFile]:
    """The records that a MATLAB file with these variables holds."""
    numbers = {number for name in variables for number in _by_variable().get(name, ())}
    held = [catalogue()[number] for number in sorted(numbers)]
    owner = _WITH_STRAY.get(frozenset(record.prefix for record in held))
    return [record for record in held if owner in (None, record.prefix)]
