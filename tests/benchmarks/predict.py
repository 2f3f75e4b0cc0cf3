"""Times prediction with a study's WDCNN against the same network in stock torch.

    python -m tests.benchmarks.predict

Both sides use one thread. Through Python the model is loaded and the signals are in memory. The
commands start from the files. Ours also checks the stored model, and each signal.
"""

import tempfile
from functools import partial
from pathlib import Path

import click
import numpy as np
import torch

from study.api import open_study
from tests.benchmarks import plain_predict
from tests.benchmarks.loading import SIGNAL, Files, write_signal
from tests.benchmarks.timing import against, markdown, medians, process_seconds
from tests.deploy.studies import trained
from tests.tiny import tones

INPUTS = (
    Files(1, ".csv", 30_000, (plain_predict.RATE,)),
    Files(500, ".npy", 9000, (plain_predict.RATE,)),
    Files(1, ".wav", 15_360_000, (25_600,)),
)
"""The signals are those that the model was trained on, with other noise, so that it answers."""


def write_study(folder):
    arrays = tones(length=60_000) | {"sample_rate": plain_predict.RATE}
    return trained(folder, arrays, architectures="wdcnn", window=plain_predict.WINDOW, epochs=4)


def signals_of(files):
    rng, (rate,) = np.random.default_rng(1), files.rates
    tone = np.sin(0.9 * plain_predict.RATE / rate * np.arange(files.samples)).astype(np.float32)
    return [tone + 0.3 * rng.standard_normal(len(tone), np.float32) for _ in range(files.count)]


def through_command(study, weights, files, signals):
    (rate,) = files.rates
    paths = [study.with_name(f"{index}{files.suffix}") for index in range(files.count)]
    for path, signal in zip(paths, signals, strict=True):
        write_signal(path, signal, rate)
    return against(
        process_seconds(plain_predict.__name__, weights, SIGNAL, rate, *paths),
        process_seconds("study.predict", study, *paths, f"--sample-rate={rate}"),
    )


@click.command(help=__doc__)
def main():
    torch.set_num_threads(1)
    lines = []
    with tempfile.TemporaryDirectory() as scratch:
        study, weights = write_study(Path(scratch, "study")), Path(scratch, "weights.pt")
        torch.save(plain_predict.network().state_dict(), weights)
        plain, ours = plain_predict.restored(weights), open_study(study).model()
        unchecked = open_study(study).model(checks=False)
        for files in INPUTS:
            signals, (rate,) = signals_of(files), files.rates
            sides = (
                partial(plain_predict.labels, plain, signals, rate),
                partial(ours.predict, signals, sample_rate=rate),
                partial(unchecked.predict, signals, sample_rate=rate),
            )
            times = medians(sides, 0.5)
            in_python = *against(*times[:2]), f"{times[2]:.2f}"
            lines.append([files, *in_python, *through_command(study, weights, files, signals)])
    headings = ["Input", "Python: plain, ms", "Ours", "Ratio", "Ours, unchecked"]
    headings += ["Command: plain, s", "Ours", "Ratio"]
    print(markdown(headings, lines))


if __name__ == "__main__":
    main()
