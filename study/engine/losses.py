"""Finding out why a worker ended in the middle of a job."""

import re
from pathlib import Path

import ray
from ray.exceptions import OutOfMemoryError, RayError, RayTaskError

from study.engine.nodes import on_node
from study.engine.supply import alive_nodes
from study.engine.traces import (
    EXIT_NOTE,
    HANG_NOTE,
    LOG_BYTES,
    LOG_SUFFIX,
    NOTE_SUFFIX,
    readable,
)
from study.search.schedule import Loss

ANSWER_SECONDS = 15
CRASH_NOTE = re.compile(r"(?:Fatal Python error|Windows fatal exception): (.*)")
TIMER_NOTE = "Timeout ("
"""These two are how Python's faulthandler begins its notes."""


def explain(error: Exception | None, node_id: str, stem: str) -> Loss:
    """`error` is what Ray raised, and `stem` names the worker's files on its node."""
    traces = _fetch_traces(node_id, stem)
    printed, note_bytes = traces or (b"", b"")
    log, note = readable(printed), note_bytes.decode(errors="replace").strip()
    if note.startswith(HANG_NOTE):
        return Loss(note, log, hung=True)
    if note.startswith(TIMER_NOTE):
        cause = "TimeoutError: One call of the model held the interpreter without returning."
        return Loss(cause, _joined(log, note), hung=True)
    if crash := CRASH_NOTE.search(note):
        return Loss(f"The worker crashed: {crash[1].strip()}.", _joined(log, note))
    if note.startswith(EXIT_NOTE):
        return Loss(f"The worker ended with exit code {note.split()[2]}.", log)
    if isinstance(error, RayTaskError):
        first_line = str(error.cause).strip().partition("\n")[0]
        return Loss(f"The worker raised {type(error.cause).__name__}: {first_line}", log)
    if isinstance(error, OutOfMemoryError):
        return Loss("Ray ended the worker because its node ran out of memory.", log)
    # A node that is shutting down may still have answered, after it had ended its workers.
    if traces is None or not _is_alive(node_id) or getattr(error, "preempted", False):
        return Loss("The worker's node has gone or does not answer.", log, node_lost=True)
    return Loss(
        "The worker was killed by a signal, as the system does when it runs out of memory, or "
        "compiled code ended it.",
        log,
    )


def _joined(log: str | None, note: str) -> str:
    return f"{log}\n{note}" if log else note


def _is_alive(node_id: str) -> bool:
    return any(node["NodeID"] == node_id for node in alive_nodes())


def _fetch_traces(node_id: str, stem: str) -> tuple[bytes, bytes] | None:
    """The end of the worker's log and its last note, if its node still answers."""

    # As an inner function it travels by value, so the node needs none of this project's code.
    def read(stem: str) -> tuple[bytes, bytes]:
        log, note = Path(stem + LOG_SUFFIX), Path(stem + NOTE_SUFFIX)
        if not note.exists():
            return b"", b""
        return log.read_bytes()[-LOG_BYTES:], note.read_bytes()

    if not _is_alive(node_id):
        return None
    try:
        return ray.get(on_node(node_id, read, stem), timeout=ANSWER_SECONDS)
    except RayError:
        return None
