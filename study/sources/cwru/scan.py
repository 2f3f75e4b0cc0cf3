"""Finding CWRU records in a folder by their content. The folder is only ever read."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from pydantic import Field, TypeAdapter

from study.core.record import Record
from study.signals.folders import files_under
from study.signals.prepared import code_version, evict, stamp, writable_cache
from study.signals.readers import matlab
from study.sources.cwru.catalogue import catalogue, identify
from study.store.files import digest, write_atomically


class Found(Record):
    """What one MATLAB file holds."""

    path: str
    stamp: list[int]
    records: dict[int, dict[str, int]] = Field(default_factory=dict)
    """By record number and sensor, the signal's length."""
    official: bool = False
    damaged: bool = False
    """If so, `records` has no sensors, and is empty unless the file's start tells what it was."""


_INDEX = TypeAdapter(list[Found])


def scan(folder: Path) -> list[Found]:
    """Every MATLAB file under the folder. Files that have not changed are not read again."""
    folder = folder.absolute()
    with writable_cache("folders") as cache:
        index = cache / f"{digest([code_version(), str(folder)], 24)}.json"
        known = {}
        with suppress(OSError, ValueError):
            known = {found.path: found for found in _INDEX.validate_json(index.read_bytes())}
        files = []
        for path in files_under(folder):
            found = known.get(str(path))
            if not found or found.stamp != stamp(path):
                found = _examine(path)
            if found:
                files.append(found)
        if files != list(known.values()):
            with suppress(ValueError):  # JSON cannot hold a file name that is not valid text.
                write_atomically(index, _INDEX.dump_json(files))
            evict(cache, index, 100)
    return files


def _examine(path: Path) -> Found | None:
    found, start = Found(path=str(path), stamp=stamp(path)), b""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(4096)
    if not start.startswith(matlab.MAGIC) and path.suffix.lower() != ".mat":
        return None
    try:
        lengths = matlab.lengths(path)
    except Exception:  # The libraries raise errors of many kinds on damaged files.
        names = re.findall(r"X\d{3}_[A-Z]{2}_time", start.decode("latin-1"))
        numbers = [record.number for record in identify(names)]
        # These begin with a stray variable, or may.
        numbers += [
            owner for stray, owner in ((98, 99), (215, 217), (217, 175)) if stray in numbers
        ]
        return found.model_copy(update={"damaged": True, "records": {n: {} for n in numbers}})

    official = [record for record in catalogue().values() if record.bytes == found.stamp[0]]
    if official:
        checksum = sha256(path)
        official = [record for record in official if record.sha256 == checksum]
    records = {
        record.number: {s: n for s in record.sensors if (n := lengths.get(record.variable(s)))}
        for record in official or identify(lengths)
    }
    return found.model_copy(update={"records": records, "official": bool(official)})


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def best_copies(files: list[Found]) -> dict[int, Found]:
    """For each record the official file, or else the copy with the most samples."""
    copies = sorted(
        ((not found.official, -sum(sensors.values()), found.path, number), found)
        for found in files
        for number, sensors in found.records.items()
        if sensors
    )
    return {rank[-1]: found for rank, found in reversed(copies)}
