"""The time to reach the best score of stock Ray Tune with ASHA, on the same space and objective.

Both are whole processes, timed from their start. The product may take up to twice as many trials.
"""

import json
import statistics
from pathlib import Path

import click

from study.search.contestants import contestants_of
from tests.benchmarks.contest import Contest

CONFIG = Path(__file__).with_name("tuning.yaml")
STOCK_TRIALS = 24


@click.command(help=__doc__)
@click.option("--data", default="cwru")
@click.option("--first-seed", default=10, help="No seed from 10 on had a part in any design.")
@click.option("--seeds", default=10)
def main(data, first_seed, seeds):
    ratios = []
    for seed in range(first_seed, first_seed + seeds):
        contest = Contest(data, CONFIG, seed=seed)
        space = json.dumps(contestants_of(contest.settings)[0].dumped_space())
        budget = f"--trials={STOCK_TRIALS}", f"--epochs={contest.settings.epochs}"
        stock = contest.baseline("stock_search", f"--space={space}", *budget, f"--seed={seed}")
        ours = contest.product_until(stock.best)
        ratios.append(stock.seconds / ours.seconds if ours.best >= stock.best else 0)
        print(
            f"seed {seed}: stock {stock.best:.4f} in {stock.seconds:.1f} s; ours {ours.best:.4f} "
            f"after {ours.seconds:.1f} s; {ratios[-1]:.1f}x",
            flush=True,
        )
    print(f"median speed-up {statistics.median(ratios):.1f}x")


if __name__ == "__main__":
    main()
