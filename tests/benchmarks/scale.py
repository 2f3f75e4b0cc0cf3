"""The driver's memory and cost per trial over thousands of trials that do nothing."""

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
    ends, tenth = sorted(trial.finished for trial in study.trials), trials // 10
    first, last = (
        1000 * (part[-1] - part[0]) / (tenth - 1) for part in (ends[:tenth], ends[-tenth:])
    )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{len(ends)} trials in one cell; the driver peaked at {peak:.0f} MB, report included")
    print(
        f"first {tenth}: {first:.1f} ms each; "
        f"last {tenth}: {last:.1f} ms each ({last / first:.2f}x)"
    )


if __name__ == "__main__":
    main()
