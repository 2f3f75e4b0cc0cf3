"""Peak memory and time of loading a manifest: python -m tests.benchmarks.data_memory [MB ...]"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

LOAD = """
import re, sys, time
started = time.perf_counter()
from study.sources.registry import load_data
from study.sources.request import Request
dataset = load_data(sys.argv[1], Request())
seconds = time.perf_counter() - started
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
print(f"{peak / 1e6:.0f} MB, {seconds:.1f} s", end="")
"""


def measure(megabytes, files, rates):
    with tempfile.TemporaryDirectory() as folder:
        lines = ["path,label,sample_rate"]
        for index in range(files):
            signal = np.random.default_rng(index).random(megabytes * 250_000 // files, np.float32)
            np.save(Path(folder, f"{index}.npy"), signal)
            lines.append(f"{index}.npy,{index % 2},{rates[index % len(rates)]}")
        manifest = Path(folder, "manifest.csv")
        manifest.write_text("\n".join(lines))
        command = [sys.executable, "-c", LOAD, manifest]
        environment = os.environ | {"BEARING_STUDY_CACHE": folder}
        first, cached = (subprocess.check_output(command, env=environment, text=True) for _ in "12")
        print(f"{megabytes} MB in {files} files at {rates} Hz: first {first}; cached {cached}")


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or (100, 1000)):
        measure(size, 20, [12000])
        measure(size, 20, [12000, 48000])
        measure(size, 2, [12000])
