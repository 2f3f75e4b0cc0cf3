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
from study.store.records import Cell, Trial, Value

HISTORY = 200
"""TPE's cost grows with its history. Past twice this many trials it sees the best and a spread."""


def distributions(space: Space) -> dict[str, BaseDistribution]:
    found: dict[str, BaseDistribution] = {}
    for key, d in space.items():
        if d.searched and d.choices:
            found[key] = CategoricalDistribution(d.choices)
        elif d.searched and d.low is not None and d.high is not None:
            whole = d.integer and IntDistribution(int(d.low), int(d.high), d.log)
            found[key] = whole or FloatDistribution(d.low, d.high, d.log)
    return found


def random_start(budget: int) -> int:
    return min(max(budget // 3, 2), 10)


def as_optuna(trial: Trial, searched: dict[str, BaseDistribution]) -> FrozenTrial:
    """TPE ignores failures, so a diverged trial is told as pruned at once: the worst there is."""
    state = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED}.get(trial.status)
    curve = {p.epoch: p.objective for p in trial.curve if p.objective is not None}
    return optuna.trial.create_trial(
        state=state or (TrialState.PRUNED if trial.diverged else TrialState.FAIL),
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
        self._seen = 0
        self._size = 0

    def suggest(self, number: int, history: Sequence[Trial]) -> dict[str, Value]:
        """The settings of the cell's trial `number`. The first is the default configuration."""
        if number == 0 or not self.searched:
            return defaults(self.space)
        study = self._caught_up(history)
        # Seeded by trial, so that a resumed study does not draw its first points again.
        seed = derive_seed(self.seed, self.cell.slot, number)
        with warnings.catch_warnings(action="ignore"):
            study.sampler = (
                optuna.samplers.TPESampler(
                    seed=seed, n_startup_trials=random_start(self.cell.trials), multivariate=True
                )
                if self.kind == "tpe"
                else optuna.samplers.RandomSampler(seed)
            )
            asked = study.ask(self.searched)
        # The result arrives through `history`, as it does after a restart.
        study.tell(asked, state=TrialState.FAIL)
        return defaults(self.space) | asked.params

    def _caught_up(self, history: Sequence[Trial]) -> optuna.Study:
        news = history[self._seen :]
        if self._study is None or self._size + len(news) > 2 * HISTORY:
            self._study, self._size = optuna.create_study(direction="maximize"), 0
            news = history if len(history) <= 2 * HISTORY else _thinned(history)
        self._study.add_trials(as_optuna(trial, self.searched) for trial in news)
        self._seen, self._size = len(history), self._size + len(news)
        return self._study


def _thinned(history: Sequence[Trial]) -> list[Trial]:
    ranked = sorted(history, key=lambda t: (t.status != "complete", -(t.objective or 0)))
    best = HISTORY // 8
    return ranked[:best] + ranked[best :: len(ranked) // (HISTORY - best) + 1]
