"""What a worker leaves on its node, so that its end can be explained: a log and a last note."""

import faulthandler
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

import psutil

LOG_SUFFIX = ".printed"
NOTE_SUFFIX = ".note"
LOG_BYTES = 4000
"""How much of the end of a job's output is stored with it."""
LARGEST_LOG_FILE = 2**24

EXIT_NOTE = "Exit code "
HANG_NOTE = "Traceback (most recent call last):"

GROWTH_BYTES = 2**29
"""A worker that holds this much more than during its first job is replaced."""


def readable(log: bytes) -> str | None:
    """The text of a log, without the lines by which Ray marks its tasks."""
    lines = log.decode(errors="replace").splitlines()
    marks = (":job_id:", ":task_name:", ":actor_name:")
    return "\n".join(line for line in lines if not line.startswith(marks)).strip("\n") or None


class Traces:
    """Takes over this process's output, including that of compiled code and child processes."""

    def __init__(self, stem: Path) -> None:
        self._log_path = stem.with_suffix(LOG_SUFFIX)
        self._log = self._log_path.open("ab", buffering=0)
        for descriptor in (1, 2):
            os.dup2(self._log.fileno(), descriptor)
        self.note = stem.with_suffix(NOTE_SUFFIX).open("ab", buffering=0)
        faulthandler.enable(self.note, all_threads=False)
        # Ray does not pass on a worker's exit code.
        self._pid, self._exit = os.getpid(), os._exit
        os._exit = self._exit_with_note
        _die_on_sigterm()
        self._process = psutil.Process()
        self._jobs = 0
        self._first_job_bytes = 0

    def begin_job(self) -> None:
        self._jobs += 1
        if self._log_bytes():
            self._log.truncate(0)

    def log(self) -> str | None:
        """The end of what the present job has printed."""
        sys.stdout.flush()
        sys.stderr.flush()
        return readable(self._tail()) if self._log_bytes() else None

    def trim_log(self) -> None:
        """Keep a model that prints without end from filling the disk."""
        if self._log_bytes() > LARGEST_LOG_FILE:
            tail = self._tail()
            self._log.truncate(0)
            self._log.write(tail)

    def has_grown(self) -> bool:
        memory = self._process.memory_info()
        # The samples are shared with the other workers, where the system tells that apart.
        own_bytes = memory.rss - getattr(memory, "shared", 0)
        if self._jobs == 1 or not self._first_job_bytes:
            self._first_job_bytes = own_bytes
        return own_bytes - self._first_job_bytes > GROWTH_BYTES

    def end(self, note: str, code: int = 1) -> NoReturn:
        """End the process at once."""
        try:
            if os.getpid() == self._pid:  # A model's forked children come here too.
                self.note.write(note.encode(errors="replace"))
        finally:
            self._exit(code)

    def _exit_with_note(self, status: int) -> NoReturn:
        self.end(f"{EXIT_NOTE}{status}\n", status)

    def _log_bytes(self) -> int:
        return os.fstat(self._log.fileno()).st_size

    def _tail(self) -> bytes:
        with self._log_path.open("rb") as file:
            file.seek(max(self._log_bytes() - LOG_BYTES, 0))
            return file.read(LOG_BYTES)


def _die_on_sigterm() -> None:
    """Ray turns the signal into a `SystemExit`, which would be stored as the model's error."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if sys.platform != "win32":
        # It is blocked in a private Ray's processes, and a model's children would inherit that.
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
