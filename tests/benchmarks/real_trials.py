"""Train random configurations of WDCNN to their end, for the simulated cluster's learning curves.

The result replaces real_trials.csv beside this file. It takes about seven minutes on one core.
"""

import tempfile
from pathlib import Path

import click
import pandas as pd

from study.core.rungs import rung_epochs
from study.plan.whole import make_plan
from study.settings.files import resolve
from study.store.writer import open_for_writing
from study.training.trainer import Trainer
from tests.fakes import drain
from tests.tiny import samples_of

TABLE = Path(__file__).with_suffix(".csv")
STAGES = ("ninth", "third", "end")
"""The columns of the objective at the two rungs and at the last epoch."""

EPOCHS = 18
SETTINGS = {
    "architectures": "wdcnn",
    "sensors": "DE",
    "conditions": [0, 1],
    "references": False,
    "window": 1024,
    "windows": {"train": 1280, "validation": 320, "test": 320},
    "epochs": EPOCHS,
    "sampler": "random",
    "prune": False,
    "finals": 0,
}


def row(trial):
    objectives = {point.epoch: point.objective for point in trial.curve}
    epochs = (*rung_epochs(EPOCHS), EPOCHS)
    stages = {stage: objectives.get(epoch) for stage, epoch in zip(STAGES, epochs, strict=True)}
    return trial.settings | stages


@click.command(help=__doc__)
@click.option("--data", default="cwru")
@click.option("--trials", default=100)
def main(data, trials):
    with tempfile.TemporaryDirectory() as folder:
        plan = make_plan(resolve("full", SETTINGS, {"data": data, "trials": trials}), Path(folder))
        with open_for_writing(plan.folder, plan.manifest) as study:
            drain(study, plan, Trainer(samples_of(plan)))
    pd.DataFrame(map(row, study.trials)).to_csv(TABLE, index=False, float_format="%.4g")


if __name__ == "__main__":
    main()
