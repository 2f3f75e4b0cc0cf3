"""How the benchmarks take times, and print them."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]


def medians(functions, seconds):
    """Each function's milliseconds. A turn lasts long enough for the caches to be its own."""
    times, began = [[] for _ in functions], time.thread_time()
    while len(times[0]) < 4 or time.thread_time() - began < seconds:
        for function, found in zip(functions, times, strict=True):
            turn = now = time.thread_time()
            while now - turn < 0.05:
                function()
                before, now = now, time.thread_time()
                found.append(now - before)
    return [1000 * statistics.median(found[1:]) for found in times]


def seconds_of(function, *arguments):
    """The time of one call by the clock, which includes waiting for the disk, and its result."""
    began = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - began, result


def process_seconds(module, *words):
    """The time of `python -m module`, from its start to its exit."""
    command = [sys.executable, "-m", module, *map(str, words)]
    seconds, done = seconds_of(
        lambda: subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return seconds


def against(plain, ours):
    """The cells of two times and their ratio."""
    return f"{plain:.2f}", f"{ours:.2f}", f"{plain / ours:.1f}x"


def markdown(headings, lines, words=1):
    """A table whose first columns hold `words`, and whose others hold numbers."""
    rule = "|" + "---|" * words + "--:|" * (len(headings) - words)
    first, *rest = (f"| {' | '.join(map(str, cells))} |" for cells in (headings, *lines))
    return "\n".join([first, rule, *rest])
