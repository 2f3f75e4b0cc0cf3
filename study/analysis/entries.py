"""An entry is one row of the leaderboard: an architecture on a sensor, over all its folds."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from study.analysis.intervals import Estimate
from study.store.folder import Study
from study.store.manifest import Cell
from study.store.records import Final, Trial

ADAPTED = "+adabn"
CHANCE = "chance"


@dataclass
class Entry:
    architecture: str
    sensor: str
    cells: list[Cell]
    status: str = "complete"
    seeds: dict[int, list[Final]] = field(default_factory=dict)
    """By repeat, the finals of those seeds that are complete on every fold and split."""
    failures: int = 0
    """Finals that failed. The others alone would flatter the entry, so it ranks after the rest."""
    failed_trials: int = 0
    """Trials that ended in an error. One that diverged is an ordinary result, and not counted."""
    reference: bool = False
    target_data: bool = False
    rank: int | None = None
    scores: dict[str, Estimate] = field(default_factory=dict)
    """By column of the leaderboard."""
    split_sd: float = np.nan
    chance: float = np.nan
    """The overall score of answers that ignore the signal."""
    at_chance: bool | None = None
    """Whether its overall score cannot be told from `chance`; `None` without a score."""
    confusion: dict[str, np.ndarray] = field(default_factory=dict)
    """By score column: windows by true and predicted label, and last all of that true label."""
    confusion_shares: dict[str, np.ndarray] = field(default_factory=dict)
    """By score column: each true label's shares by predicted label, weighted as that score is."""
    errors: dict[str, np.ndarray] = field(default_factory=dict)
    """By score column: a row of wrong windows and a row of all windows, by recording."""

    @property
    def finals(self) -> list[Final]:
        return [final for finals in self.seeds.values() for final in finals]

    @property
    def contends(self) -> bool:
        """Whether the verdict compares it: it has a rank, and none of its finals failed."""
        return self.rank is not None and not self.failures

    @property
    def caveat(self) -> str | None:
        return next((cell.caveat for cell in self.cells if cell.caveat), None)

    @property
    def base(self) -> str:
        """The architecture that was trained."""
        return self.architecture.removesuffix(ADAPTED) if self.target_data else self.architecture


def trials_of(study: Study, entry: Entry) -> list[Trial]:
    return [trial for cell in entry.cells for trial in study.trials_of(cell)]


def unscored_entries(study: Study) -> list[Entry]:
    groups: dict[tuple[str, str], list[Cell]] = defaultdict(list)
    for cell in study.manifest.cells:
        groups[cell.architecture, cell.sensor].append(cell)
    return [_entry(study, cells) for cells in groups.values()]


def _entry(study: Study, cells: list[Cell]) -> Entry:
    finals = [final for cell in cells for final in study.finals_of(cell)]
    complete = [final for final in finals if final.status == "complete"]
    # A mean over some of the folds or splits is another quantity, so a seed counts only when whole.
    needed = sum(cell.splits for cell in cells)
    counts = Counter(final.repeat for final in complete)
    entry = Entry(cells[0].architecture, cells[0].sensor, cells, reference=cells[0].reference)
    entry.seeds = {
        repeat: [final for final in complete if final.repeat == repeat]
        for repeat in sorted(counts)
        if counts[repeat] >= needed
    }
    entry.failures = len(finals) - len(complete)
    trials = trials_of(study, entry)
    entry.failed_trials = sum(trial.status == "failed" and not trial.diverged for trial in trials)
    entry.status = _status(study, entry, len(complete))
    return entry


def _status(study: Study, entry: Entry, complete: int) -> str:
    trials = trials_of(study, entry)
    budget = sum(cell.trials for cell in entry.cells)
    planned = sum(cell.finals for cell in entry.cells)
    if trials and all(trial.status == "failed" for trial in trials):
        return "failed: every trial"
    if entry.failures:
        return f"failed: {entry.failures} of {max(planned, complete + entry.failures)} finals"
    if len(trials) < budget:
        return f"partial: {len(trials)} of {budget} trials"
    if complete < planned:
        return f"partial: {complete} of {planned} finals"
    if complete and not entry.seeds:
        return "partial: no seed has all its splits"
    return "complete" if complete else "no finals"
