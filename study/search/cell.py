"""The work of one cell: its trials, and the finals of its best and its default one."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Any

from study.core.method import Method
from study.core.rungs import rung_epochs
from study.core.split import Fold
from study.core.task import Task
from study.search.contestants import Contestant
from study.search.costs import Costs
from study.search.finals import OpenFinals
from study.search.pruning import Rungs
from study.search.sampler import Running, Sampler, has_score
from study.settings.sections import Settings
from study.store.files import derive_seed
from study.store.folder import Study
from study.store.manifest import Cell
from study.store.records import Deployment, Epoch, Final, Trial, Value
from study.training.spec import Spec

WAVES = 2
"""No more than one in this many of a cell's trials runs without a score."""

ALWAYS_AT_ONCE = 2
"""This many trials of a cell may run at any time, so two workers never wait for a score."""

RUNNING_SHOWN = 100
"""The sampler sees at most this many running trials, the latest ones."""


@dataclass(frozen=True)
class CellPlan:
    cell: Cell
    contestant: Contestant
    fold: Fold
    task: Task
    settings: Settings
    """Those of its task."""
    method: Method
    adapted: tuple[Method, ...]


def seeds_of(fold: Fold, settings: Settings) -> range:
    """The repeats that a fold's finals have."""
    seeds = range(settings.finals)
    return seeds if fold.repeat is None else seeds[fold.repeat : fold.repeat + 1]


@dataclass(eq=False)
class Job:
    """A trial or final that has been handed out."""

    work: "CellWork"
    record: Trial | Final
    """What is known before it runs. Its status is `failed` until a result says otherwise."""
    spec: Spec
    losses: int = 0
    """How many workers died while running it."""
    node_losses: int = 0
    """How many nodes were lost while running it, since its last checkpoint."""
    doublings: int = 0
    """How often its share of a GPU was doubled."""
    started: float = 0
    """The Unix time at which a worker last took it."""
    earlier_seconds: float = 0
    """How long it ran before it failed under an earlier command."""
    scores: dict[int, float] = field(default_factory=dict)
    """A trial's objectives at the rungs that its present attempt has passed, by epoch."""

    @property
    def name(self) -> str:
        slot = self.work.cell.slot
        if isinstance(self.record, Deployment):
            return f"The deployed model of {self.work.cell.row_slot}"
        if isinstance(self.record, Final):
            return f"Final {self.record.repeat + 1} of {slot}"
        return f"Trial {self.record.trial} of {slot}"


@dataclass(eq=False)
class CellWork:
    plan: CellPlan
    study: Study
    settings: Settings
    pending: set[Job] = field(default_factory=set)
    """Jobs that are running, or waiting to run again."""

    def __post_init__(self) -> None:
        self.cell = self.plan.cell
        stored = self.study.trials_of(self.cell)
        # A divergence is a result. An error may have had an outside cause, such as a missing
        # package, so each command gives such a trial one more chance.
        self.to_repeat = deque(trial for trial in stored if trial.error is not None)
        self.history = [trial for trial in stored if trial.error is None]
        self.budget = max(self.cell.trials, len(stored))
        self.rung_epochs = rung_epochs(self.settings.trial_epochs) if self.settings.prune else ()
        self.rungs = Rungs(self.rung_epochs, self.history)
        self.costs = Costs(self.settings, len(self.plan.fold.search), self.history)
        splits = [split.name for split in self.plan.fold.finals]
        seeds = seeds_of(self.plan.fold, self.plan.settings)
        self.finals = OpenFinals(self.study, self.cell, splits, seeds)
        space = self.plan.contestant.space
        self._sampler = Sampler(self.cell, space, self.settings.sampler, self.settings.seed)
        for trial in stored:
            self._sampler.note(trial.settings)
        taken = {trial.number for trial in stored}
        self._numbers = (number for number in count() if number not in taken)
        self.started = len(self.history)
        self.pending_trials: dict[Job, None] = {}
        """In the order in which they were handed out."""
        self._scored = sum(map(has_score, self.history))
        """The trials, finished or running, that have a score."""
        self._unscored = 0
        """The pending trials that have none yet."""

    @property
    def open_trials(self) -> int:
        return max(self.budget - self.started, 0)

    @property
    def startable_trials(self) -> int:
        """How many trials can start now. The others wait until the running ones have a score."""
        if not self._sampler.learns:
            return self.open_trials
        startup = self._sampler.startup
        if self._scored < startup:
            width = startup - self._scored
        else:
            width = max(startup, min(2 * self._scored, math.ceil(self.budget / WAVES)))
        room = max(width - self._unscored, ALWAYS_AT_ONCE - len(self.pending_trials), 0)
        return min(room, self.open_trials)

    @property
    def searching(self) -> bool:
        return len(self.history) < max(self.budget, self.started)

    @property
    def startable_finals(self) -> int:
        """While the search lasts, these are the finals of the default configuration."""
        return len(self.finals.waiting(self.searching))

    @property
    def finished(self) -> bool:
        return not (self.searching or self.pending or self.startable_finals)

    @property
    def unstarted_finals(self) -> int:
        """While the search lasts, the most that there can be."""
        if self.searching:
            return max(self.cell.most_finals - self.finals.taken, 0)
        return self.startable_finals

    @property
    def one_final_seconds(self) -> float:
        return self.costs.final_seconds if self.cell.finals else 0

    @property
    def finals_seconds(self) -> float:
        """A cautious estimate for the finals that have not started.

        While the search lasts, it allows one more for the row's deployed model.
        """
        finals = self.unstarted_finals
        if self.searching and self.cell.finals:
            finals += 1
        return finals * self.costs.final_seconds

    @property
    def seconds_left(self) -> float:
        return self.open_trials * self.costs.trial_seconds + self.finals_seconds

    def next_trial(self, free_ids: Iterator[int]) -> Job:
        self.started += 1
        if self.to_repeat:
            earlier = self.to_repeat.popleft()
            job = self._trial_job(earlier.trial, earlier.number, earlier.settings)
            job.earlier_seconds = earlier.seconds
        else:
            number = next(self._numbers)
            values = self._sampler.suggest(number, self.history, self._running)
            job = self._trial_job(next(free_ids), number, values)
        self.pending_trials[job] = None
        self._unscored += 1
        if not self.open_trials:
            self._sampler.release()
        return job

    def _running(self) -> list[Running]:
        latest = list(islice(reversed(self.pending_trials), RUNNING_SHOWN))
        return [Running(job.record.settings, job.scores) for job in reversed(latest)]

    def _trial_job(self, trial_id: int, number: int, values: dict[str, Value]) -> Job:
        record = Trial(
            cell=self.cell.key,
            trial=trial_id,
            number=number,
            status="failed",
            settings=values,
            seed=derive_seed(self.settings.seed, "trial", number),
        )
        forests = self._sampler.forest_alternatives(number, self.plan.contestant.forest_settings)
        splits = self.plan.fold.search
        return self._job(record, splits=splits, rungs=self.rung_epochs, forest_alternatives=forests)

    def next_final(self) -> Job:
        trial, index, repeat = self.finals.take(self.searching)
        split = self.plan.fold.finals[index]
        record = Final(
            cell=self.cell.key,
            trial=trial.trial,
            split=split.name,
            repeat=repeat,
            status="failed",
            settings=trial.settings,
            seed=derive_seed(self.settings.seed, "final", split.name, repeat),
            adapted=self.cell.adapted,
            device_kind=self.study.manifest.device_kind or "cpu",
        )
        # A default that leads a running search may stay the best, and then its weights are needed.
        keep_weights = trial is self.study.best(self.cell) and index == 0
        keep_features = keep_weights and repeat == 0
        return self._job(
            record, splits=(split,), keep_weights=keep_weights, keep_features=keep_features
        )

    def _job(self, record: Trial | Final, **details: Any) -> Job:
        spec = Spec(
            architecture=self.plan.contestant.architecture,
            task=self.plan.task,
            settings=self.plan.settings,
            values=self.cell.model_values(record.settings),
            seed=record.seed,
            data=self.cell.task,
            method=self.plan.method,
            method_values=self.cell.method_values(record.settings),
            adapted=self.plan.adapted,
            **details,
        )
        job = Job(self, record, spec)
        self.pending.add(job)
        return job

    def cutoffs(self, job: Job) -> dict[int, float]:
        """For each rung that is ahead of the job, the objective below which it is pruned now."""
        # The default configuration always runs to its end: it is what tuning is compared with.
        if not isinstance(job.record, Trial) or job.record.number == 0:
            return {}
        cutoffs = self.rungs.cutoffs()
        return {epoch: least for epoch, least in cutoffs.items() if epoch not in job.scores}

    def note_scores(self, job: Job, curve: Sequence[Epoch]) -> None:
        """Let this curve's scores stand for a pending trial, in place of any that it had."""
        scores = self.rungs.scores_in(curve)
        if scores and not job.scores:
            self._scored += 1
            self._unscored -= 1
        elif job.scores and not scores:
            self._scored -= 1
            self._unscored += 1
        self.rungs.remove(job.scores)
        self.rungs.add(scores)
        job.scores = scores

    def close(self, job: Job, record: Trial | Final) -> None:
        """Take note of a job whose record is in the store."""
        self.pending.remove(job)
        self.costs.add(record)
        if isinstance(record, Trial):
            self.note_scores(job, ())
            del self.pending_trials[job]
            self._unscored -= 1
            if has_score(record):
                self._scored += 1
            self.history.append(record)
            self.rungs.add(self.rungs.scores_in(record.curve))
            if record.number == 0:
                self.finals.review()
