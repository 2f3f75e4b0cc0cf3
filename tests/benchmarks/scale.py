"""The driver's jobs a second and its memory, over thousands of trials that do nothing."""

import resource
import tempfile
from pathlib import Path

import click
import ray

import tests.fakes
from study.pipeline import execute
from study.terminal.console import Terminal
from tests.tiny import tiny_plan


@click.command(help=__doc__)
@click.option("--trials", default=5000)
def main(trials):
    ray.cloudpickle.register_pickle_by_value(tests.fakes)
    with tempfile.TemporaryDirectory() as folder:
        quiet = Terminal(quiet=True)
        plan = tiny_plan(out=Path(folder), trials=trials, epochs=9)
        study = execute(plan, None, quiet, trainer=tests.fakes.FakeTrainer).study
    began = min(trial.started for trial in study.trials)
    # The first final can start only when the driver has stored the last trial.
    ended = min(final.started for final in study.finals)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{trials} trials in one cell; the driver peaked at {peak:.0f} MB, report included")
    print(f"{trials / (ended - began):.0f} jobs a second, from the first start to the last store")
    ends, fifth = sorted(trial.finished for trial in study.trials), trials // 5
    second = 1000 * (ends[2 * fifth] - ends[fifth]) / fifth
    last = 1000 * (ended - ends[-fifth]) / fifth
    print(f"second fifth: {second:.2f} ms each; last fifth: {last:.2f} ms each")


if __name__ == "__main__":
    main()
