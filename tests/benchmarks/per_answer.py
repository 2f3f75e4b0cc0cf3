"""Time to reach the best score of stock Ray Tune with ASHA, and TPE against random sampling.

Validation windows carry noise, so that scores do not saturate. The space, the windows and the
constant learning rate are the same. The product shifts its training windows, as it does by
default, and may take up to twice as many trials.
"""

import math
import statistics

import click

from tests.benchmarks.contest import Contest

OURS = {"prune": True, "shift": True, "trials": 48}


@click.command(help=__doc__)
@click.option("--data", default="cwru")
@click.option("--first-seed", default=5, help="Seeds 0 to 4 served to choose the product's set-up.")
@click.option("--snr", default=0.0)
def main(data, first_seed, snr):
    ratios, gains = [], []
    for seed in range(first_seed, first_seed + 5):
        contest = Contest(data, validation_noise=snr, seed=seed)
        stock = contest.baseline("stock_tune", "--prune", f"--seed={seed}")
        tpe, random = (contest.product(**OURS, sampler=kind) for kind in ("tpe", "random"))
        good = [t for t in tpe.study.trials if t.status == "complete" and t.score >= stock.best]
        reached = min((trial.finished - tpe.began for trial in good), default=math.inf)
        ratios.append(stock.seconds / reached)
        gains.append(tpe.best - random.best)
        print(
            f"seed {seed}: stock {stock.best:.3f} in {stock.seconds:.0f} s; ours reaches that "
            f"after {reached:.1f} s and ends at {tpe.best:.3f} in {tpe.seconds:.0f} s; "
            f"random sampling {random.best:.3f} in {random.seconds:.0f} s",
            flush=True,
        )
    print(
        f"median speed-up {statistics.median(ratios):.1f}x, "
        f"mean gain of TPE {statistics.mean(gains):+.3f}"
    )


if __name__ == "__main__":
    main()
