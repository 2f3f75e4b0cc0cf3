"""The files of a folder of recordings."""

import os
from collections.abc import Iterator
from pathlib import Path

from study.core.errors import UserError

MAX_FILES = 200_000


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
