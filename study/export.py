"""python -m study.export: a study's best model as one ONNX file."""

from pathlib import Path

import click

from study.core.errors import exit_on_user_error


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("folder", type=Path)
@click.option("--arch", help="Default: the architecture that is best on validation.")
@click.option("--variant", metavar="NAME", help="One of the variants of --arch.")
@click.option("--task", help="In a study of several tasks. Default: the first.")
@click.option("--sensor", help="Default: the sensor that is best on validation.")
@click.option("--out", type=Path, metavar="FILE", help="Default: FOLDER/<arch>-<sensor>.onnx.")
@click.option("--unchecked", is_flag=True, help="With the one output `probabilities`.")
def main(
    folder: Path,
    arch: str | None,
    variant: str | None,
    task: str | None,
    sensor: str | None,
    out: Path | None,
    unchecked: bool,
) -> None:
    """Export a model of the study in FOLDER, from raw windows to probabilities and checks."""
    with exit_on_user_error():
        from study.deploy.onnx_file import export

        path, error, description = export(folder, arch, sensor, out, task, variant, not unchecked)
    click.echo(description, err=True)
    click.echo(
        f"{path}\nUnder onnxruntime its probabilities are within {error:.1e} of the model's."
    )


if __name__ == "__main__":
    main(prog_name="python -m study.export")
