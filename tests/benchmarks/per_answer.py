"""Time to reach the best score of stock Ray Tune with ASHA, and TPE against random sampling.

Validation windows carry noise, so that scores do not saturate. The product trains as it does by
default, with shifted windows and a cosine schedule; the space and the windows are the same.
"""

import math
import statistics

import click

from tests.benchmarks.contest import Contest

OURS = {"prune": True, "shift": True, "schedule": "cosine"}


@click.command(help=__doc__)
@click.option("--data", default="cwru")
@click.option("--seeds", default=5)
@click.option("--snr", default=0.0)
def main(data, seeds, snr):
    ratios, gains = [], []
    for seed in range(seeds):
        contest = Contest(data, validation_noise=snr, seed=seed)
        stock = contest.baseline("stock_tune", "--prune", f"--seed={seed}")
        tpe, random = (contest.product(**OURS, sampler=kind) for kind in ("tpe", "random"))
        good = [t for t in tpe.study.trials if t.status == "complete" and t.score >= stock.best]
        reached = min((trial.finished - tpe.began for trial in good), default=math.inf)
        ratios.append(stock.seconds / reached)
        gains.append(tpe.best - random.best)
        print(
            f"seed {seed}: stock {stock.best:.3f} in {stock.seconds:.0f} s; ours reaches that after "
            f"{reached:.1f} s and ends at {tpe.best:.3f} in {tpe.seconds:.0f} s; "
            f"random sampling {random.best:.3f} in {random.seconds:.0f} s",
            flush=True,
        )
    print(
        f"median speed-up {statistics.median(ratios):.1f}x, mean gain of TPE {statistics.mean(gains):+.3f}"
    )


if __name__ == "__main__":
    main()
