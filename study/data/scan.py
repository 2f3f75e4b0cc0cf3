"""Finding CWRU records in a folder by their content. The folder is only ever read."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import Field, TypeAdapter

from study.data.catalogue import catalogue, identify
from study.data.prepared import code_version, evict, stamp, writable_cache
from study.data.readers import matlab
from study.errors import UserError
from study.store.files import digest, write_atomically
from study.store.records import Record

MAX_FILES = 200_000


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


def files_under(folder: Path) -> Iterator[Path]:
    """The visible files at any depth, in a fixed order. Links are followed once."""
    seen, count = set(), 0
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        count += len(folders) + len(names)
        if count > MAX_FILES:
            raise UserError(
                f"{folder} holds more than {MAX_FILES} files. Name the folder of the recordings."
            )
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "__MACOSX")
        paths = (Path(parent, name) for name in sorted(names) if name[0] != ".")
        yield from filter(os.path.isfile, paths)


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
        numbers = [entry.number for entry in identify(names)]
        # These begin with a stray variable, or may.
        numbers += [
            owner for stray, owner in ((98, 99), (215, 217), (217, 175)) if stray in numbers
        ]
        return found.model_copy(update={"damaged": True, "records": {n: {} for n in numbers}})

    official = [entry for entry in catalogue().values() if entry.bytes == found.stamp[0]]
    if official:
        checksum = sha256(path)
        official = [entry for entry in official if entry.sha256 == checksum]
    records = {
        entry.number: {s: n for s in entry.sensors if (n := lengths.get(entry.variable(s)))}
        for entry in official or identify(lengths)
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
