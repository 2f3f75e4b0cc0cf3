"""Writes that a kill or a full disk cannot leave half done."""

import hashlib
import io
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any
from uuid import uuid4
from zipfile import BadZipFile, ZipFile

import numpy as np

from study.core.errors import UserError

BLOCK = 2**20
"""The bytes of a log that are read at a time."""


class DamagedFile(UserError):
    """A file of a study folder that running the study again would rebuild."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is missing or damaged. Restore it from a copy, or run the study's command "
            "again, which rebuilds it."
        )


def digest(value: Any, length: int = 8) -> str:
    """A short, stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]


def derive_seed(*purpose: Any) -> int:
    """Independent 32-bit seeds from the study's seed and what each is for."""
    return int(digest(purpose), 16)


def write_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Readers see the old file or the new one, never a part. The content may come in pieces."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    write_atomically(path, buffer.getvalue())


def read_arrays(path: Path, prefix: str = "") -> dict[str, np.ndarray]:
    """The arrays whose names start with `prefix`."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return {name: arrays[name] for name in arrays if name.startswith(prefix)}
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise DamagedFile(path) from error


def check_arrays(path: Path) -> None:
    """Raise unless this is a whole `.npz` file whose checksums are right."""
    try:
        with ZipFile(path) as archive:
            damaged = archive.testzip()
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise DamagedFile(path) from error
    if damaged is not None:
        raise DamagedFile(path)


def check_tensors(path: Path) -> None:
    """Raise unless this is a whole safetensors file. Only its header is read."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy"):
            pass
    except (OSError, SafetensorError) as error:
        raise DamagedFile(path) from error


def read_weights(path: Path) -> bytes:
    check_tensors(path)
    return path.read_bytes()


def append_line(path: Path, line: str, sync: bool = True) -> None:
    """Add a line, or several that are joined, to a log for good, or leave the log as it was."""
    with path.open("ab", buffering=0) as file:
        size = file.tell()
        rest = memoryview(f"{line}\n".encode())
        try:
            while rest:
                rest = rest[file.write(rest) :]
            if sync:
                os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise


def whole_lines(path: Path) -> Iterator[bytes]:
    """A log's lines, less the torn last one that a kill may have left."""
    if not path.exists():
        return
    with path.open("rb", buffering=BLOCK) as file:
        for line in file:
            if not line.endswith(b"\n"):
                return
            yield line


def drop_torn_line(path: Path) -> None:
    if not path.exists():
        return
    with path.open("r+b") as file:
        end = file.seek(0, os.SEEK_END)
        while end:
            start = file.seek(max(end - BLOCK, 0))
            newline = file.read(end - start).rfind(b"\n")
            end = start + newline + 1
            if newline >= 0:
                break
        file.truncate(end)
