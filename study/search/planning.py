"""From the listed architectures to the cells that can run on the data."""

from study.core.errors import UserError
from study.data.splits import Fold
from study.search.cell import CellPlan
from study.search.entries import Entry
from study.search.spaces import defaults
from study.settings.sections import Settings
from study.store.records import Cell, DataInfo


def usable_entries(
    listed: list[Entry], info: DataInfo, skip: bool
) -> tuple[list[Entry], list[str]]:
    columns = {"rpm": "rpm", "geometry": "bpfi, bpfo, bsf and ftf"}
    usable, notes = [], []
    for entry in listed:
        lacking = [n for n in entry.needs if any(getattr(r, n) is None for r in info.recordings)]
        reason = f"needs {' and '.join(columns[need] for need in lacking)} for every recording"
        if not lacking:
            usable.append(entry)
        elif not skip:
            raise UserError(f"{entry.name} {reason}. Add the columns to the manifest.")
        else:
            notes.append(f"{entry.name} is left out: it {reason}.")
    if all(entry.reference for entry in usable) and notes:
        raise UserError(f"No architecture is left to train. {' '.join(notes)}")
    if info.source == "cwru":
        notes += [entry.cwru_note for entry in usable if entry.cwru_note]
    return usable, notes


def planned_cell(entry: Entry, fold: Fold, settings: Settings) -> Cell:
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
    )


def try_models(cells: tuple[CellPlan, ...]) -> None:
    own = {(c.entry.name, c.task): c.entry for c in cells if c.entry.architecture.source}
    for (_, task), entry in own.items():
        from study.training.models import rehearse

        rehearse(entry.architecture, task, defaults(entry.space))
