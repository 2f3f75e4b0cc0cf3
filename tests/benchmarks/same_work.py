"""Whole-process time of the same 24 WDCNN trials: the product, plain Optuna, stock Ray Tune."""

import click

from tests.benchmarks.contest import Contest


@click.command(help=__doc__)
@click.option("--data", default="cwru")
@click.option("--epochs", type=int, multiple=True, default=(30, 5))
@click.option("--against", multiple=True, default=("plain_optuna", "stock_tune"))
def main(data, epochs, against):
    contest = Contest(data)
    contest.product(trials=1, epochs=1)  # fills the caches, as the baselines' file is ready too
    for count in epochs:
        ours = contest.product(epochs=count)
        print(
            f"24 x {count} epochs: ours {ours.seconds:.1f} s, best {ours.best:.3f}, "
            f"first trial after {ours.start_up:.1f} s",
            flush=True,
        )
        for script in against:
            theirs = contest.baseline(script, f"--epochs={count}")
            ratio = theirs.seconds / ours.seconds
            print(
                f"  {script} {theirs.seconds:.1f} s, best {theirs.best:.3f}: {ratio:.2f}x",
                flush=True,
            )


if __name__ == "__main__":
    main()
