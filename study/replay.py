"""python -m study.replay: one trial again, without Ray."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from study.core.errors import UserError, exit_on_user_error

if TYPE_CHECKING:
    from study.store.records import Trial


def replay(
    folder: Path, number: int, data: str | None = None, arch: Path | None = None
) -> "tuple[Trial, Trial]":
    """The stored trial, and the same one trained again for as many epochs."""
    import torch

    from study.data.load import load
    from study.data.splits import divide
    from study.plan import identity
    from study.settings.files import with_data
    from study.settings.sections import IN_MEMORY
    from study.store.folder import Study
    from study.store.records import Trial
    from study.training.restore import architecture_of
    from study.training.spec import Spec, task_of
    from study.training.trainer import Trainer

    study = Study(folder)
    stored = next((trial for trial in study.trials if trial.trial == number), None)
    if stored is None:
        raise UserError(f"{folder} has no trial {number}. Its trials.csv lists them.")
    cell = next((cell for cell in study.manifest.cells if cell.key == stored.cell), None)
    if cell is None:
        raise UserError(f"The model or search space of trial {number} has changed since it ran.")
    settings = with_data(study.manifest.settings, data).model_copy(
        update={"sensors": [cell.sensor]}
    )
    if settings.data == IN_MEMORY:
        raise UserError("This study was given arrays. Name a manifest of them with --data.")
    dataset = load(settings, lambda text: click.echo(text, err=True))
    if identity(dataset.info, settings) != study.manifest.identity:
        raise UserError(f"{settings.data} is not the data of this study. Name that with --data.")
    fold = next(fold for fold in divide(dataset.info, settings).folds if fold.name == cell.fold)
    task = task_of(study.manifest, cell.sensor)
    spec = Spec(
        architecture_of(cell, arch), task, settings, stored.settings, stored.seed, fold.search
    )
    if stored.status == "pruned":
        spec = replace(spec, rungs=(stored.epochs,))
    on_gpu = torch.cuda.is_available() and stored.device == torch.cuda.get_device_name()
    progress = next(Trainer(dataset.samples, stored.threads, on_gpu).run(spec))
    status = {"running": "pruned", "complete": "complete"}.get(progress.state, "failed")
    known = stored.model_dump(include={"cell", "trial", "number", "settings", "seed"})
    return stored, Trial.model_validate(known | progress.fields | {"status": status})


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("folder", type=Path)
@click.argument("trial", type=int)
@click.option("--data", metavar="FOLDER|MANIFEST", help="Where the data is, if it has moved.")
@click.option("--arch", type=Path, metavar="FILE.py", help="Your model file, on another machine.")
def main(folder: Path, trial: int, data: str | None, arch: Path | None) -> None:
    """Train TRIAL of the study in FOLDER again, and compare with its stored numbers."""
    with exit_on_user_error():
        stored, again = replay(folder, trial, data, arch)
    click.echo(f"Trial {trial} of {stored.cell}: {stored.settings}")
    for point in again.curve:
        click.echo(
            f"epoch {point.epoch}: loss {point.train_loss:.6f}, validation {point.score:.6f}"
        )
    for name, run in (("stored", stored), ("replayed", again)):
        click.echo(
            f"{name}: {run.status}, score {run.score}, loss {run.loss}, "
            f"objective {run.objective} on {run.device}"
        )
    if again.error:
        sys.exit(again.error)
    same = (stored.curve, stored.objective) == (again.curve, again.objective)
    click.echo("Identical." if same else "Not identical: that needs the same CPU and versions.")


if __name__ == "__main__":
    main(prog_name="python -m study.replay")
