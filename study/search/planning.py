"""From the listed architectures to the cells that can run on the data."""

from dataclasses import replace

from study.core.errors import UserError
from study.data.splits import Fold
from study.search.cell import CellPlan
from study.search.contestants import Contestant
from study.search.spaces import defaults
from study.settings.sections import Settings
from study.store.records import Cell, DataInfo


def usable_entries(
    listed: list[Contestant], info: DataInfo, skip: bool
) -> tuple[list[Contestant], list[str]]:
    columns = {"rpm": "rpm", "geometry": "bpfi, bpfo, bsf and ftf"}
    usable, notes = [], []
    for entry in listed:
        lacking = [n for n in entry.needs if any(getattr(r, n) is None for r in info.recordings)]
        reason = f"needs {' and '.join(columns[need] for need in lacking)} for every recording"
        if not lacking:
            usable.append(replace(entry, caveat=entry.designed_on.get(info.source)))
        elif not skip:
            raise UserError(f"{entry.name} {reason}. Add the columns to the manifest.")
        else:
            notes.append(f"{entry.name} is left out: it {reason}.")
    if all(entry.reference for entry in usable) and notes:
        raise UserError(f"No architecture is left to train. {' '.join(notes)}")
    notes += [entry.caveat for entry in usable if entry.caveat]
    return usable, notes


def planned_cell(entry: Contestant, fold: Fold, settings: Settings) -> Cell:
    searched = any(dimension.searched for dimension in entry.space.values())
    return Cell(
        architecture=entry.name,
        sensor=fold.sensor,
        fold=fold.name,
        fingerprint=entry.fingerprint(),
        space=entry.dumped_space(),
        trials=settings.trials if searched else 1,
        finals=settings.finals * len(fold.finals),
        reference=entry.reference,
        source=entry.architecture.checksum,
        caveat=entry.caveat,
    )


def try_models(cells: tuple[CellPlan, ...]) -> None:
    own = {(c.entry.name, c.task): c.entry for c in cells if c.entry.architecture.source}
    for (_, task), entry in own.items():
        from study.training.models import rehearse

        rehearse(entry.architecture, task, defaults(entry.space))
