"""python -m study.predict: label signal files with a study's best model."""

import sys
from pathlib import Path
from typing import Any

import click

from study.core.errors import exit_on_user_error

POSITIVE = click.FloatRange(0, 1e9, min_open=True)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("folder", type=Path)
@click.argument("files", type=Path, nargs=-1, required=True, metavar="PATH...")
@click.option("--arch", help="Default: the architecture that is best on validation.")
@click.option("--variant", metavar="NAME", help="One of the variants of --arch.")
@click.option("--task", help="In a study of several tasks. Default: the first.")
@click.option("--sensor", help="Default: the sensor that is best on validation.")
@click.option("--signal", help="The variable or column to read; for DE+FE, two with a comma.")
@click.option("--sample-rate", type=POSITIVE, metavar="HZ", help="Where the file does not tell.")
@click.option("--rpm", type=POSITIVE, metavar="RPM", help="For models that read the shaft speed.")
@click.option("--geometry", type=POSITIVE, nargs=4, metavar="BPFI BPFO BSF FTF", help="In orders.")
@click.option(
    "--gain", type=POSITIVE, metavar="FACTOR", help="From the files' unit to the study's."
)
@click.option(
    "--windows-in",
    type=click.Choice(["rows", "columns", "none"]),
    help="Where a file holds windows that are already cut. Each gets a row of the output.",
)
@click.option("--labels-in", metavar="A,B", help="The windows' columns to skip, such as labels.")
@click.option("--per-window", is_flag=True, help="A row for each window, with its first sample.")
@click.option("--at", type=click.IntRange(0), multiple=True, metavar="N", help="Only this window.")
@click.option("--evidence", type=Path, metavar="IMAGE", help="Draw one file's envelope spectrum.")
@click.option("--unchecked", is_flag=True, help="The model's own answer, and never unknown.")
def main(
    folder: Path,
    files: tuple[Path, ...],
    arch: str | None,
    variant: str | None,
    task: str | None,
    sensor: str | None,
    per_window: bool,
    evidence: Path | None,
    unchecked: bool,
    **options: Any,
) -> None:
    """Label recordings with a model of the study in FOLDER, as CSV on standard output.

    Each PATH is a signal file, a folder or a manifest. The label `unknown` means that the model
    should not be trusted on that recording, and standard error says why.
    """
    with exit_on_user_error():
        from study.deploy.inputs import Facts
        from study.deploy.labelling import Labelling
        from study.deploy.predictor import Predictor

        predictor = Predictor(folder, arch, sensor, task, variant, checks=not unchecked)
        click.echo(predictor.description, err=True)
        labelling = Labelling(predictor, per_window or bool(options["at"]))
        labelling.run(files, Facts(**options), evidence)
    if labelling.refused:
        sys.exit(2)


if __name__ == "__main__":
    main(prog_name="python -m study.predict")
