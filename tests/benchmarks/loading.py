"""Times the loading of made-up data sets against pandas and SciPy.

    python -m tests.benchmarks.loading [WORD...]

Only sets whose title has one of the words are loaded. Both sides read every file, bring the signals
to one rate and keep them on disk. Ours also takes checksums and looks for overlapping signals, and
its command, `study.data check`, tries each protocol. "Again" is with our cache filled.
"""

import os
import tempfile
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import pandas as pd
from scipy.io import savemat, wavfile

from study.sources.registry import load_data
from study.sources.request import Request
from tests.benchmarks import plain_loading
from tests.benchmarks.timing import against, markdown, process_seconds, seconds_of

SIGNAL = "vibration"


class Files(NamedTuple):
    count: int
    suffix: str
    samples: int
    rates: tuple[int, ...]

    def __str__(self):
        rates = " and ".join(f"{rate / 1000:g}" for rate in self.rates)
        return f"{self.count:,} {self.suffix} of {self.samples:,} samples at {rates} kHz"


SETS = (
    Files(16, ".csv", 50_000, (20_000,)),
    Files(4000, ".npy", 2560, (25_600,)),
    Files(240, ".mat", 250_000, (64_000,)),
    Files(60, ".wav", 500_000, (25_600, 51_200)),
)
WARM_UP = [files._replace(count=4, samples=5000) for files in SETS]


def write_signal(path, samples, rate):
    if path.suffix == ".csv":
        table = pd.DataFrame({"time": np.arange(len(samples)) / rate, SIGNAL: samples})
        table.to_csv(path, index=False, float_format="%.6f")
    elif path.suffix == ".mat":
        savemat(path, {SIGNAL: samples.astype(np.float64)[:, None]})
    elif path.suffix == ".wav":
        wavfile.write(path, rate, (3000 * samples).astype(np.int16))
    else:
        np.save(path, samples)


def write_set(folder, files):
    """Noise under four labels. It returns the manifest."""
    rng, rows = np.random.default_rng(0), []
    for index in range(files.count):
        path, rate = folder / f"{index}{files.suffix}", files.rates[index % len(files.rates)]
        write_signal(path, rng.standard_normal(files.samples, np.float32), rate)
        signal = SIGNAL if files.suffix in (".csv", ".mat") else ""
        rows.append([path.name, "abcd"[4 * index // files.count], rate, signal])
    table = pd.DataFrame(rows, columns=["path", "label", "sample_rate", "signal"])
    table.to_csv(folder / "manifest.csv", index=False)
    return folder / "manifest.csv"


def through_python(manifest):
    os.environ["BEARING_STUDY_CACHE"] = str(manifest.with_name("cache"))
    plain, samples = seconds_of(plain_loading.load, manifest)
    (first, dataset), (again, _) = (seconds_of(load_data, str(manifest), Request()) for _ in "12")
    assert len(dataset.samples) == len(samples)
    return *against(plain, first), f"{again:.2f}"


def through_command(manifest):
    os.environ["BEARING_STUDY_CACHE"] = str(manifest.with_name("cache-of-command"))
    plain = process_seconds(plain_loading.__name__, manifest)
    first, again = (process_seconds("study.data", "check", manifest) for _ in "12")
    return *against(plain, first), f"{again:.2f}"


@click.command(help=__doc__)
@click.argument("words", nargs=-1)
def main(words):
    for files in WARM_UP:
        with tempfile.TemporaryDirectory() as folder:
            through_python(write_set(Path(folder), files))
    lines = []
    for files in SETS:
        if words and not any(word in str(files) for word in words):
            continue
        with tempfile.TemporaryDirectory() as folder:
            manifest = write_set(Path(folder), files)
            lines.append([files, "Python", *through_python(manifest)])
            lines.append([files, "command", *through_command(manifest)])
    print(markdown(["Files", "Through", "Plain, s", "Ours", "Ratio", "Again"], lines, words=2))


if __name__ == "__main__":
    main()
