"""Scores the finals of a finished `cross-rig` study on their test rigs, with a wrong speed.

Give the study's own --data. A row whose `speed` is 1 repeats what the study scored.
"""

from pathlib import Path

import click
import numpy as np
import pandas as pd
import torch
from sklearn.metrics import f1_score

from study.plan.whole import make_plan
from study.settings.files import resolve
from study.store.folder import Study
from study.training.restore import _loaded, architecture_of
from study.training.signals import Signals

FACTORS = (0.93, 1.0, 1.07)
MODELS = "combnet,ordernet,envelope-rf"


@torch.no_grad()
def scores(model, signals, windows, factor):
    answers = []
    for batch, context in signals.batches(windows, model.task, 64):
        wrong = context * torch.tensor([factor, 1, 1, 1, 1])
        answers.append(model(batch, wrong).argmax(1))
    found, target = torch.cat(answers).numpy(), windows.target
    healthy = target == model.task.labels.index("normal")
    return {
        "macro_f1": f1_score(target, found, labels=np.unique(target), average="macro"),
        "recall_normal": np.mean(found[healthy] == target[healthy]),
    }


def rows_of(study, data, models):
    settings = resolve("cross-rig", {"data": list(data), "architectures": models})
    (task,) = make_plan(settings, study.path).tasks
    signals = Signals(task.dataset.samples, torch.device("cpu"))
    tests = {fold.name: fold.finals[0].tests[0][1] for fold in task.division.folds}
    for cell in study.manifest.cells:
        if cell.architecture not in models.split(","):
            continue
        for final in study.finals_of(cell):
            model = _loaded(study, cell, final, architecture_of(cell))
            for factor in FACTORS:
                row = {"architecture": cell.architecture, "speed": factor, "rig": cell.fold}
                yield row | scores(model, signals, tests[cell.fold], factor)


@click.command(help=__doc__)
@click.argument("folder", type=Path)
@click.option("--data", multiple=True, required=True)
@click.option("--models", default=MODELS)
@click.option("--out", type=Path, help="A CSV file for the table.")
def main(folder, data, models, out):
    finals = pd.DataFrame(rows_of(Study(folder), data, models))
    table = finals.groupby(["architecture", "speed", "rig"]).mean().round(4)
    print(table.groupby(["architecture", "speed"]).mean().round(3).to_string())
    if out:
        table.to_csv(out)


if __name__ == "__main__":
    main()
