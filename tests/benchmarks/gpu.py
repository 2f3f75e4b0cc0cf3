"""Trials per hour on one card: the product against stock Ray Tune, at several shares of it."""

import click
import pandas as pd

from tests.benchmarks.contest import Contest
from tests.benchmarks.timing import markdown

OURS, STOCK = "ours", "stock"


def contested(data, arch, trials, epochs, stock, ours=(None,), precisions=("tf32",), **settings):
    """A line for each run. Among `stock`, 0 means the CPU; among `ours`, None means the default."""
    settings = {"architectures": arch, "trials": trials, "epochs": epochs} | settings
    contest, lines = Contest(data, **({"device": "cuda"} | settings)), []

    def note(side, share, precision, timing):
        print(f"{side}: {timing.seconds:.1f} s, best score {timing.best:.3f}", flush=True)
        lines.append(
            {
                "Side": side,
                "Trials to a card": "default" if share is None else share,
                "Precision": precision,
                "Seconds": round(timing.seconds, 1),
                "Start-up, s": round(timing.start_up, 1),
                "Best score": round(timing.best, 3),
                "Trials an hour": round(3600 * trials / timing.seconds),
            }
        )

    for share in ours:
        for precision in precisions:
            shared = {} if share is None else {"trials_per_gpu": share}
            note(OURS, share, precision, contest.product(precision=precision, **shared))
    words = f"--arch={arch}", f"--trials={trials}", f"--epochs={epochs}"
    for share in stock:
        note(STOCK, share, "default", contest.baseline("stock_tune", *words, f"--per-gpu={share}"))
    table = pd.DataFrame(lines)
    if stock:
        table["Against the best stock"] = (best_stock(table)["Seconds"] / table["Seconds"]).round(2)
    return table


def best_stock(table):
    return table[table["Side"] == STOCK].nsmallest(1, "Seconds").iloc[0]


def as_markdown(table):
    return markdown(table.columns, table.itertuples(index=False), words=3)


@click.command(help=__doc__)
@click.option("--data", default="cwru")
@click.option("--arch", type=click.Choice(["wdcnn", "serconv"]), default="wdcnn")
@click.option("--trials", default=64)
@click.option("--epochs", default=30)
@click.option("--stock", type=int, multiple=True, help="Stock trials to a card; may be repeated.")
@click.option("--ours", type=int, multiple=True, help="Likewise for the product.")
@click.option("--precision", multiple=True, default=["tf32"])
def main(data, arch, trials, epochs, stock, ours, precision):
    print(as_markdown(contested(data, arch, trials, epochs, stock, ours or [None], precision)))


if __name__ == "__main__":
    main()
