"""One cell's Optuna study, built from the store's trials."""

import warnings
from collections.abc import Sequence

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from study.search.spaces import Space, defaults
from study.store.files import derive_seed
from study.store.manifest import Cell
from study.store.records import Trial, Value

HISTORY = 200
"""TPE's cost grows with its history. Past twice this many trials it sees the best and a spread."""


def distributions(space: Space) -> dict[str, BaseDistribution]:
    found: dict[str, BaseDistribution] = {}
    for key, dimension in space.items():
        if not dimension.searched:
            continue
        low, high = dimension.low, dimension.high
        if dimension.choices:
            found[key] = CategoricalDistribution(dimension.choices)
        elif low is not None and high is not None:
            if dimension.integer:
                found[key] = IntDistribution(int(low), int(high), dimension.log)
            else:
                found[key] = FloatDistribution(low, high, dimension.log)
    return found


def random_start(budget: int) -> int:
    """How many trials are drawn at random before TPE takes over."""
    return min(max(budget // 3, 2), 10)


def as_optuna(trial: Trial, searched: dict[str, BaseDistribution]) -> FrozenTrial:
    """TPE ignores failures, so a diverged trial is told as pruned at once: the worst there is."""
    if trial.status == "complete":
        state = TrialState.COMPLETE
    elif trial.status == "pruned" or trial.diverged:
        state = TrialState.PRUNED
    else:
        state = TrialState.FAIL
    curve = {p.epoch: p.objective for p in trial.curve if p.objective is not None}
    return optuna.trial.create_trial(
        state=state,
        value=trial.objective if trial.status == "complete" else None,
        params={key: trial.settings[key] for key in searched},
        distributions=searched,
        intermediate_values={} if trial.diverged else curve,
        user_attrs={"trial": trial.trial},
    )


class Sampler:
    def __init__(self, cell: Cell, space: Space, kind: str, seed: int) -> None:
        self.cell, self.space, self.kind, self.seed = cell, space, kind, seed
        self.searched = distributions(space)
        self._study: optuna.Study | None = None
        self._trials_read = 0
        self._trials_held = 0

    def suggest(self, number: int, history: Sequence[Trial]) -> dict[str, Value]:
        """The settings of the cell's trial `number`. The first is the default configuration."""
        if number == 0 or not self.searched:
            return defaults(self.space)
        study = self._caught_up(history)
        # Seeded by trial, so that a resumed study does not draw its first points again.
        seed = derive_seed(self.seed, self.cell.slot, number)
        with warnings.catch_warnings(action="ignore"):
            study.sampler = self._optuna_sampler(seed)
            asked = study.ask(self.searched)
        # The result arrives through `history`, as it does after a restart.
        study.tell(asked, state=TrialState.FAIL)
        return defaults(self.space) | asked.params

    def _optuna_sampler(self, seed: int) -> optuna.samplers.BaseSampler:
        if self.kind != "tpe":
            return optuna.samplers.RandomSampler(seed)
        startup = random_start(self.cell.trials)
        return optuna.samplers.TPESampler(seed=seed, n_startup_trials=startup, multivariate=True)

    def _caught_up(self, history: Sequence[Trial]) -> optuna.Study:
        """The Optuna study, after it has been told of the trials that ended since the last call."""
        untold = history[self._trials_read :]
        if self._study is None or self._trials_held + len(untold) > 2 * HISTORY:
            self._study = optuna.create_study(direction="maximize")
            self._trials_held = 0
            untold = history if len(history) <= 2 * HISTORY else _thinned(history)
        self._study.add_trials(as_optuna(trial, self.searched) for trial in untold)
        self._trials_read = len(history)
        self._trials_held += len(untold)
        return self._study


def _thinned(history: Sequence[Trial]) -> list[Trial]:
    """The best trials and an even spread of the others, at most `HISTORY` in all."""
    ranked = sorted(history, key=lambda t: (t.status != "complete", -(t.objective or 0)))
    best = HISTORY // 8
    stride = len(ranked) // (HISTORY - best) + 1
    return ranked[:best] + ranked[best::stride]
