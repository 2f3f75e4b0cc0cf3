"""Baseline: WDCNN in stock torch labels signal files, which pandas or SciPy reads."""

import sys
from pathlib import Path

import torch

from tests.benchmarks import plain_models
from tests.benchmarks.plain_loading import at_rate, read

RATE, WINDOW, CLASSES, BATCH = 12_000, 2048, 3, 256


def network():
    return plain_models.build("wdcnn", WINDOW, 1, CLASSES).eval()


def restored(weights):
    model = network()
    model.load_state_dict(torch.load(weights))
    return model


@torch.inference_mode()
def labels(model, signals, rate):
    """For each signal, the class with the highest mean probability over its windows."""
    cut = [torch.from_numpy(at_rate(x, rate, RATE)).unfold(0, WINDOW, WINDOW) for x in signals]
    batches = (x - x.mean(2, keepdim=True) for x in torch.cat(cut)[:, None].split(BATCH))
    answers = torch.cat([model(batch).softmax(1) for batch in batches])
    return [int(rows.mean(0).argmax()) for rows in answers.split([len(x) for x in cut])]


if __name__ == "__main__":
    torch.set_num_threads(1)
    weights, signal, rate, *files = sys.argv[1:]
    found = labels(restored(weights), (read(Path(file), signal) for file in files), int(rate))
    for file, label in zip(files, found, strict=True):
        print(f"{file},{label}")
