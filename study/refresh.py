"""Keeping the report up to date while a study runs."""

import html
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from study.store.files import write_atomically

LOWEST_PRIORITY = psutil.IDLE_PRIORITY_CLASS if sys.platform == "win32" else 19
FIRST_PAUSE = 15
SHORTEST_PAUSE = 45
IDLE_FACTOR = 10
"""The pause is this many times the last build, which bounds what the workers lose to it."""

WAITING_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>{name}: bearing-study</title>
<body style="font-family: system-ui, sans-serif; max-width: 40em; margin: 4em auto; padding: 0 1em">
<h1>{name}</h1>
<p>This study began running at {time}. The page reloads by itself, and will show the results so far
as soon as they are drawn.</p>
<script>setTimeout(() => location.reload(), 3000)</script>
</body>
</html>
"""
"""By its policy and title, `store.ownership` knows this page as one that may be replaced."""


class RunningPage:
    """Builds the report in another process, so that the driver keeps its workers fed."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "report.html"
        self._folder = folder.absolute()
        self._process: subprocess.Popen | None = None
        self._began = time.monotonic()
        self._due = self._began + FIRST_PAUSE
        self._results_shown = 0

    def tick(self, results: int) -> None:
        """Begin a build if one is due. `results` counts those of this command."""
        now = time.monotonic()
        if self._process and self._process.poll() is not None:
            self._process = None
            self._due = now + max(SHORTEST_PAUSE, IDLE_FACTOR * (now - self._began))
        if not self._process and now >= self._due and results != self._results_shown:
            self._results_shown = results
            self.build()

    def build(self) -> None:
        self._began = time.monotonic()
        self._process = subprocess.Popen(
            [sys.executable, "-m", "study.report", "--quick", str(self._folder)],
            cwd=Path(__file__).parents[1],
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        # Finals are being timed on these cores.
        with suppress(psutil.Error):
            psutil.Process(self._process.pid).nice(LOWEST_PRIORITY)

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()


@contextmanager
def running_page(folder: Path, name: str, has_results: bool) -> Iterator[RunningPage]:
    """Have a page that reloads itself from now on. A real one takes seconds to draw."""
    page = RunningPage(folder)
    now = time.strftime("%H:%M on %Y-%m-%d")
    waiting = WAITING_PAGE.format(name=html.escape(name), time=now).encode()
    write_atomically(page.path, waiting)
    try:
        if has_results:
            page.build()
        yield page
    finally:
        page.stop()
        with suppress(OSError):
            if page.path.read_bytes() == waiting:
                page.path.unlink()
