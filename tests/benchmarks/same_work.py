"""Whole-process time of the same 24 WDCNN trials: the product, plain Optuna, stock Ray Tune."""

import click

from tests.benchmarks.contest import Contest


@click.command(help=__doc__)
@click.option("--data", default="cwru")
@click.option("--epochs", type=int, multiple=True, default=(30, 5))
def main(data, epochs):
    contest = Contest(data)
    contest.product(trials=1, epochs=1)  # fills the caches, as the baselines' file is ready too
    for count in epochs:
        ours = contest.product(epochs=count)
        first = min(trial.started for trial in ours.study.trials) - ours.began
        print(
            f"24 x {count} epochs: ours {ours.seconds:.1f} s, best {ours.best:.3f}, "
            f"first trial after {first:.1f} s",
            flush=True,
        )
        for script in ("plain_optuna", "stock_tune"):
            theirs = contest.baseline(script, f"--epochs={count}")
            ratio = theirs.seconds / ours.seconds
            print(
                f"  {script} {theirs.seconds:.1f} s, best {theirs.best:.3f}: {ratio:.2f}x",
                flush=True,
            )


if __name__ == "__main__":
    main()
