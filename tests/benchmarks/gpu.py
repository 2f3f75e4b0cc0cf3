"""Trials per hour on one card: the product against stock Ray Tune, at several shares of it."""

import click

from tests.benchmarks.contest import Contest


@click.command(help=__doc__)
@click.option("--data", default="cwru")
@click.option("--arch", type=click.Choice(["wdcnn", "serconv"]), default="wdcnn")
@click.option("--trials", default=64)
@click.option("--epochs", default=30)
@click.option("--stock", type=int, multiple=True, help="Stock trials to a card; may be repeated.")
@click.option("--ours", type=int, multiple=True, default=[4], help="Likewise for the product.")
@click.option("--precision", multiple=True, default=["tf32"])
def main(data, arch, trials, epochs, stock, ours, precision):
    contest = Contest(data, architectures=arch, trials=trials, epochs=epochs, device="cuda")

    def rate(title, timing):
        hourly = 3600 * trials / timing.seconds
        print(
            f"{title}: {timing.seconds:.1f} s, {hourly:.0f} trials/h, best {timing.best:.3f}",
            flush=True,
        )
        return hourly

    words = f"--arch={arch}", f"--trials={trials}", f"--epochs={epochs}"
    product = [
        rate(
            f"ours, {share} to a card, {kind}",
            contest.product(trials_per_gpu=share, precision=kind),
        )
        for share in ours
        for kind in precision
    ]
    baseline = [
        rate(
            f"stock, {share} to a card",
            contest.baseline("stock_tune", *words, f"--per-gpu={share}"),
        )
        for share in stock
    ]
    if baseline:
        print(f"{arch}: ours is {max(product) / max(baseline):.2f}x the best stock setting")


if __name__ == "__main__":
    main()
