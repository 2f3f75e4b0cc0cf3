"""Keeping the report up to date while a study runs."""

import os
import subprocess
import sys
import time
from pathlib import Path

LOWEST_PRIORITY = 19
SHORTEST_PAUSE = 45
IDLE_FACTOR = 10
"""The pause is this many times the last build, which bounds what the workers lose to it."""


class Refresher:
    """Builds the report in another process, so that the driver keeps its workers fed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._process: subprocess.Popen | None = None
        self._began = time.monotonic()
        self._due = self._began + SHORTEST_PAUSE
        self._shown = 0

    def tick(self, results: int) -> None:
        now = time.monotonic()
        if self._process and self._process.poll() is not None:
            self._process = None
            self._due = now + max(SHORTEST_PAUSE, IDLE_FACTOR * (now - self._began))
        if not self._process and now >= self._due and results != self._shown:
            self._began, self._shown = now, results
            self._process = subprocess.Popen(
                [sys.executable, "-m", "study.report", "--quick", str(self._folder)],
                cwd=Path(__file__).parents[1],
                env=os.environ | {"OMP_NUM_THREADS": "1"},
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            if hasattr(os, "setpriority"):  # finals are being timed on these cores
                os.setpriority(os.PRIO_PROCESS, self._process.pid, LOWEST_PRIORITY)

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
