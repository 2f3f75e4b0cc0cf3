"""Whether a study is running, and how recent its results are."""

import os
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor

from study.store.folder import Study, read_manifest

LOCK = ".lock"
SHORTEST_SILENCE = 600
"""Seconds without news that are never taken for a sign that the study has stopped."""


def as_it_stands(folder: Path) -> Study:
    """The study in a folder. One that was killed still says `running`, and is read as `partial`."""
    # The lock comes first, so that a study which ends meanwhile is read with its last state.
    has_driver = _has_driver(folder)
    manifest = read_manifest(folder)
    if manifest.state == "running" and not has_driver:
        manifest = manifest.model_copy(update={"state": "partial"})
    return Study(folder, manifest)


def _has_driver(folder: Path) -> bool:
    """Whether a process may hold the folder's lock. Asking creates and changes no file."""
    path = folder / LOCK
    if not path.is_file():
        return False
    try:
        # NFS locks a file only if it is open for writing.
        with path.open("r+b" if os.access(path, os.W_OK) else "rb") as file:
            if not lock_descriptor(file.fileno(), blocking=False):
                return True
            unlock_descriptor(file.fileno())
            return False
    except OSError:
        # The stored state then stands, and the page tells its reader when the news is old.
        return True


def last_result(study: Study) -> float | None:
    """The Unix time at which the latest trial or final ended."""
    return max((run.finished for run in (*study.trials, *study.finals)), default=0) or None


def longest_silence(study: Study) -> float:
    """The seconds without a new page after which a running study has probably stopped."""
    longest_run = max((run.seconds for run in (*study.trials, *study.finals)), default=0)
    return max(SHORTEST_SILENCE, 3 * longest_run)
