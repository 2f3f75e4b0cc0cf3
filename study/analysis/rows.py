"""A row of the leaderboard: an architecture with a method on a sensor, over all its folds."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from study.analysis.intervals import Estimate, Score
from study.analysis.scopes import OVERALL, Scope
from study.core.cards import MethodCard
from study.store.folder import Study
from study.store.manifest import Cell, Manifest
from study.store.records import Final, Trial
from study.store.tasks import StoredTask

CHANCE = "chance"
_SIZES = {"width": "width {}", "stem": "stem {}", "layout": "{}", "trees": "{} trees"}


@dataclass(eq=False)
class Row:
    name: str
    """The architecture and its method's suffix. The CSV files call this `architecture`."""
    sensor: str
    method: MethodCard | None = None
    """Chance has none."""
    adapted_from: str | None = None
    """The row whose trained models this one's method adapted. The two share trials and finals."""
    reference: bool = False
    cells: list[Cell] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    best: list[tuple[Cell, Trial]] = field(default_factory=list)
    """The best trial of each cell that has one."""
    seeds: dict[int, list[Final]] = field(default_factory=dict)
    """By repeat, the finals of those seeds that are complete on every fold and split."""
    failures: int = 0
    """Finals that failed. The others alone would flatter the row, so it ranks after the rest."""
    status: str = "complete"
    rank: int | None = None
    target_rank: int | None = None
    """Its rank among the rows that read target data, which have no other."""
    scores: dict[tuple[Scope, str], Score] = field(default_factory=dict)
    """This row's part of the long table of scores, by scope and metric."""
    estimates: dict[Scope, Estimate] = field(default_factory=dict)
    """The ranking metric by seed and unit, for paired tests."""
    by_seed: dict[tuple[Scope, str], np.ndarray] = field(default_factory=dict)
    """Each seed's value of each of `scores`."""
    split_sd: float = np.nan
    chance: float = np.nan
    """The overall score of answers that ignore the signal."""
    at_chance: bool | None = None
    """Whether its overall score cannot be told from `chance`; `None` without a score."""
    confusion: dict[Scope, np.ndarray] = field(default_factory=dict)
    """Windows by true and predicted label. The last column counts all of that true label."""
    confusion_shares: dict[Scope, np.ndarray] = field(default_factory=dict)
    """Each true label's shares by predicted label, weighted as the scope's score is."""
    errors: dict[Scope, np.ndarray] = field(default_factory=dict)
    """A line of wrong windows and a line of all windows, by recording."""
    by_confidence: dict[Scope, np.ndarray] = field(default_factory=dict)
    """Its answers counted by their calibrated confidence, if its finals have a calibration."""
    default: "Row | None" = None
    """The same row at its default configuration, once that has finals."""
    metric: str = ""
    """The metric that ranks."""

    def has(self, scope: Scope = OVERALL) -> bool:
        return (scope, self.metric) in self.scores

    def score(self, scope: Scope = OVERALL) -> Score:
        """The ranking metric on a scope that the row `has`."""
        return self.scores[scope, self.metric]

    def minus(self, other: "Row", scope: Scope = OVERALL) -> Estimate | None:
        """The difference in the ranking metric, paired over the seeds that both rows have."""
        common = [repeat for repeat in self.seeds if repeat in other.seeds]
        if not common:
            return None
        return self._on_seeds(scope, common).minus(other._on_seeds(scope, common))

    def _on_seeds(self, scope: Scope, repeats: list[int]) -> Estimate:
        estimate = self.estimates[scope]
        return replace(estimate, values=estimate.values[[one in repeats for one in self.seeds]])

    @property
    def trained_as(self) -> str:
        return self.adapted_from or self.name

    @property
    def architecture(self) -> str:
        """Its name without any method's suffix."""
        return self.cells[0].architecture if self.cells else self.name

    @property
    def unadapted(self) -> str:
        """The name of the row that shows what this one's method gained."""
        return self.adapted_from or self.architecture

    @property
    def variant_of(self) -> str | None:
        return self.cells[0].variant_of if self.cells else None

    @property
    def base(self) -> str | None:
        """For a variant, the name of its architecture's row with the same method."""
        if self.variant_of is None:
            return None
        return self.variant_of + self.name.removeprefix(self.architecture)

    @property
    def target_data(self) -> bool:
        return self.method is not None and self.method.target_data

    @property
    def contends(self) -> bool:
        """Whether the verdict compares it: it has a rank, and none of its finals failed."""
        return self.rank is not None and not self.failures

    @property
    def finals(self) -> list[Final]:
        return [final for finals in self.seeds.values() for final in finals]

    @property
    def failed_trials(self) -> int:
        """Trials that ended in an error. One that diverged is an ordinary result."""
        return sum(trial.status == "failed" and not trial.diverged for trial in self.trials)

    @property
    def every_trial_failed(self) -> bool:
        return bool(self.trials) and all(trial.status == "failed" for trial in self.trials)

    @property
    def caveat(self) -> str | None:
        return next((cell.caveat for cell in self.cells if cell.caveat), None)

    @property
    def is_tuned(self) -> bool:
        """Whether every fold has a best trial."""
        return bool(self.best) and len(self.best) == len(self.cells)

    @property
    def validation(self) -> float | None:
        if not self.is_tuned or self.adapted_from:
            return None
        return mean_if_known(trial.score for _, trial in self.best)

    @property
    def validation_default(self) -> float | None:
        if self.validation is None:
            return None
        return mean_if_known(trial.score for trial in self.trials if trial.number == 0)

    @property
    def size(self) -> str | None:
        """The chosen settings that say how large the model is."""
        if not self.is_tuned:
            return None
        parts = []
        for name, pattern in _SIZES.items():
            values = [trial.settings.get(name) for _, trial in self.best]
            texts = [
                f"{v:.3g}" if isinstance(v, float) else str(v) for v in values if v is not None
            ]
            if texts:
                parts.append(pattern.format("/".join(dict.fromkeys(texts))))
        return ", ".join(parts) or None

    @cached_property
    def costs(self) -> dict[str, Score]:
        """What its finals took, by the name of the final's field."""
        finals = self.finals
        if not finals:
            return {}
        seconds = np.array([[final.train_seconds] for final in finals])
        found = {
            "train_seconds": Estimate(seconds, fraction=False).score(),
            "compile_seconds": Score(float(np.mean([final.compile_seconds for final in finals]))),
            "parameters": Score(round(np.mean([final.parameters for final in finals]))),
            "forest_nodes": Score(round(np.mean([final.forest_nodes for final in finals]))),
        }
        # A final whose latency could not be measured stores 0.
        if latencies := [final.latency_ms for final in finals if final.latency_ms]:
            found["latency_ms"] = Score(float(np.median(latencies)))
        if flops := [final.flops for final in finals if final.flops]:
            found["flops"] = Score(round(np.mean(flops)))
        return found

    @property
    def devices(self) -> list[str]:
        return sorted({final.device for final in self.finals if final.device})


def mean_if_known(values: Iterable[float | None]) -> float | None:
    """The mean, or `None` if there is no value or one is missing."""
    array = np.array(list(values), float)
    return float(array.mean()) if len(array) and np.isfinite(array).all() else None


def row_name(manifest: Manifest, cell: Cell) -> str:
    return cell.architecture + manifest.method(cell.method).suffix


def trained_rows(study: Study, task: StoredTask) -> list[Row]:
    """The rows that have cells of their own, not yet scored."""
    groups: dict[tuple[str, str], list[Cell]] = defaultdict(list)
    for cell in study.manifest.cells:
        if cell.task == task.name:
            groups[row_name(study.manifest, cell), cell.sensor].append(cell)
    rows = []
    for (name, _), cells in groups.items():
        row = _row(study, name, cells, study.best)
        default = _row(study, name, cells, study.default)
        if default.seeds and not default.failures and not row.reference:
            row.default = default
        rows.append(row)
    return rows


def _row(study: Study, name: str, cells: list[Cell], chosen: Callable[[Cell], Trial | None]) -> Row:
    """`chosen` gives the trial whose finals count in each cell."""
    best = [(cell, trial) for cell in cells if (trial := chosen(cell))]
    finals = [final for _, trial in best for final in study.finals_of_trial(trial)]
    complete = [final for final in finals if final.status == "complete"]
    # A mean over some of the folds or splits is another quantity, so a seed counts only when whole.
    counts = Counter(final.repeat for final in complete)
    needed = {r: sum(cell.splits for cell in cells if cell.repeat in (None, r)) for r in counts}
    row = Row(
        name=name,
        sensor=cells[0].sensor,
        method=study.manifest.method(cells[0].method),
        reference=cells[0].reference,
        cells=cells,
        trials=[trial for cell in cells for trial in study.trials_of(cell)],
        best=best,
        seeds={
            repeat: [final for final in complete if final.repeat == repeat]
            for repeat in sorted(counts)
            if counts[repeat] >= needed[repeat]
        },
        failures=len(finals) - len(complete),
    )
    row.status = _status(row, len(complete))
    return row


def _status(row: Row, complete: int) -> str:
    budget = sum(cell.trials for cell in row.cells)
    planned = sum(cell.finals for cell in row.cells)
    if row.every_trial_failed:
        return "failed: every trial"
    if row.failures:
        return f"failed: {row.failures} of {max(planned, complete + row.failures)} finals"
    if len(row.trials) < budget:
        return f"partial: {len(row.trials)} of {budget} trials"
    if complete < planned:
        return f"partial: {complete} of {planned} finals"
    if complete and not row.seeds:
        return "partial: no seed has all its splits"
    return "complete" if complete else "no finals"
