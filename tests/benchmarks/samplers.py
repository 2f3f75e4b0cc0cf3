"""TPE against random sampling: the best validation score of 40 trials, paired over seeds.

Neither gets the spaces' starting values, which would hide the difference. One worker runs in this
process, so the result does not depend on timing.
"""

import tempfile
from pathlib import Path

import click
import numpy as np
from scipy import stats

from study.plan.whole import make_plan
from study.search.contestants import contestants_of
from study.settings.files import resolve
from study.store.writer import open_for_writing
from study.training.trainer import Trainer
from tests.benchmarks.per_answer import CONFIG
from tests.fakes import drain
from tests.tiny import samples_of


def best_score(settings):
    with tempfile.TemporaryDirectory() as folder:
        plan = make_plan(settings, Path(folder))
        with open_for_writing(plan.folder, plan.manifest) as study:
            drain(study, plan, Trainer(samples_of(plan)))
            return study.best(plan.manifest.cells[0]).score


@click.command(help=__doc__)
@click.option("--data", default="cwru")
@click.option("--first-seed", default=10, help="No seed from 10 on had a part in any design.")
@click.option("--seeds", default=10)
@click.option("--epochs", default=6, help="As many as a trial of the default study has.")
def main(data, first_seed, seeds, epochs):
    space = contestants_of(resolve(CONFIG))[0].space
    unaided = {"wdcnn": {key: {"start": None} for key, one in space.items() if one.start}}
    common = {"data": data, "trials": 40, "epochs": epochs, "spaces": unaided}
    gains = []
    for seed in range(first_seed, first_seed + seeds):
        tpe, random = (
            best_score(resolve(CONFIG, common, {"seed": seed, "sampler": sampler}))
            for sampler in ("tpe", "random")
        )
        gains.append(100 * (tpe - random))
        print(f"seed {seed}: TPE {100 * tpe:.1f}, random {100 * random:.1f}", flush=True)
    test = stats.ttest_1samp(gains, 0)
    low, high = test.confidence_interval()
    print(f"TPE gains {np.mean(gains):.1f} points ({low:.1f} to {high:.1f}), p = {test.pvalue:.2g}")


if __name__ == "__main__":
    main()
