"""Small studies that many tests share."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from study.data.load import from_arrays
from study.plan import make_plan
from study.settings.files import resolve

ROOT = Path(__file__).parents[1]
TINY = {
    "architectures": "swdcnn",
    "references": False,
    "trials": 3,
    "finals": 2,
    "epochs": 3,
    "window": 256,
    "batch_size": 16,
    "noise": [0],
    "windows": {"train": 96, "validation": 24, "test": 24},
}
SMALL_SIMULATED = (
    *("--data", "simulated", "--sensors", "DE", "--epochs", "2", "--set", "references=false"),
    *("--set", "windows={train: 128, validation: 40, test: 40}", "--set", "conditions=0"),
)


def tones(seed=0, length=6000):
    """Three classes of noisy tone at two loads, as keywords of `from_arrays`."""
    rng = np.random.default_rng(seed)
    rows = [
        (label, pitch, load)
        for label, pitch in zip("abc", (0.3, 0.9, 2.0), strict=True)
        for load in "01"
    ]
    signals = [
        np.sin(p * np.arange(length)) + 0.3 * rng.standard_normal(length) for _, p, _ in rows
    ]
    return {
        "signals": signals,
        "labels": [row[0] for row in rows],
        "condition": [row[2] for row in rows],
        "sample_rate": 8000,
    }


def tiny_plan(arrays=None, **changes):
    settings = resolve(None, TINY, changes)
    return make_plan(settings, lambda: from_arrays(**(arrays or tones()), settings=settings))


def command(module, *arguments):
    return [sys.executable, "-m", f"study.{module}", *map(str, arguments)]


def run(module, *arguments, **options):
    options = {"cwd": ROOT, "timeout": 300} | options
    return subprocess.run(command(module, *arguments), capture_output=True, text=True, **options)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


def logged(folder, name="trials.jsonl"):
    path = Path(folder) / name
    return path.read_bytes().split(b"\n")[:-1] if path.exists() else []


def processes(matches):
    """The living processes for whose folder in /proc `matches` is true."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if (folder / "cmdline").read_bytes() and matches(folder):
                found.append(int(folder.name))
        except OSError:
            continue
    return [pid for pid in found if pid != os.getpid()]
