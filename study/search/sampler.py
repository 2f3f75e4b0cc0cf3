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

from study.search.configurations import (
    Configuration,
    all_configurations,
    configuration,
    is_finite,
    starting_configurations,
)
from study.search.spaces import Dimension, Space
from study.store.files import derive_seed
from study.store.manifest import Cell
from study.store.records import Trial, Value

HISTORY = 200
"""TPE's cost grows with its history. Past twice this many trials it sees the best and a spread."""

REDRAWS = 8
FOREST_ALTERNATIVES = 2


def _key(values: Configuration) -> str:
    """The same for 1 and 1.0, which a stored trial may have swapped."""
    numbers = {k: float(v) for k, v in values.items() if type(v) is int}
    return repr(sorted((values | numbers).items()))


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
    applied = {key: one for key, one in searched.items() if key in trial.settings}
    curve = {p.epoch: p.objective for p in trial.curve if p.objective is not None}
    return optuna.trial.create_trial(
        state=state,
        value=trial.objective if trial.status == "complete" else None,
        params={key: trial.settings[key] for key in applied},
        distributions=applied,
        intermediate_values={} if trial.diverged else curve,
        user_attrs={"trial": trial.trial},
    )


class Sampler:
    def __init__(self, cell: Cell, space: Space, kind: str, seed: int) -> None:
        self.cell, self.space, self.kind, self.seed = cell, space, kind, seed
        self.searched = distributions(space)
        self._starts = starting_configurations(space)
        self._finite = is_finite(space)
        self._tried: set[str] = set()
        self._untried = all_configurations(space)
        """Goes through a finite space once, for when the sampler keeps repeating itself."""
        self._study: optuna.Study | None = None
        self._trials_read = 0
        self._trials_held = 0

    def suggest(self, number: int, history: Sequence[Trial]) -> Configuration:
        """The settings of the cell's trial `number`. The first is the default configuration."""
        values = (
            self._starts[number] if number < len(self._starts) else self._drawn(number, history)
        )
        self.note(values)
        return values

    def note(self, values: Configuration) -> None:
        """Remember a configuration of a finite space, so that it is not tried again."""
        if self._finite:
            self._tried.add(_key(values))

    def forest_alternatives(self, number: int, names: Sequence[str]) -> tuple[Configuration, ...]:
        """Other values of these settings for the same encoder. The default trial has none."""
        searched = {key: one for key, one in self.searched.items() if key in names}
        if number == 0 or not searched or self._finite:
            return ()
        sampler = optuna.samplers.RandomSampler(
            derive_seed(self.seed, self.cell.slot, number, "forest")
        )
        study = optuna.create_study(sampler=sampler)
        return tuple(study.ask(searched).params for _ in range(FOREST_ALTERNATIVES))

    def _drawn(self, number: int, history: Sequence[Trial]) -> Configuration:
        study = self._caught_up(history)
        # Seeded by trial, so that a resumed study does not draw its first points again.
        seed = derive_seed(self.seed, self.cell.slot, number)
        with warnings.catch_warnings(action="ignore"):
            study.sampler = self._optuna_sampler(seed)
            for _ in range(REDRAWS):
                values = self._asked(study)
                if _key(values) not in self._tried:
                    return values
        return next((one for one in self._untried if _key(one) not in self._tried), values)

    def _asked(self, study: optuna.Study) -> Configuration:
        trial = study.ask()

        def choose(key: str, dimension: Dimension) -> Value:
            one = self.searched[key]
            if isinstance(one, FloatDistribution):
                return trial.suggest_float(key, one.low, one.high, log=one.log)
            if isinstance(one, IntDistribution):
                return trial.suggest_int(key, one.low, one.high, log=one.log)
            return trial.suggest_categorical(key, dimension.choices or [])

        values = configuration(self.space, choose)
        # The result arrives through `history`, as it does after a restart.
        study.tell(trial, state=TrialState.FAIL)
        return values

    def _optuna_sampler(self, seed: int) -> optuna.samplers.BaseSampler:
        if self.kind != "tpe":
            return optuna.samplers.RandomSampler(seed)
        # Starting configurations that are known to be good take the place of random ones.
        startup = len(self._starts) if len(self._starts) > 2 else random_start(self.cell.trials)
        conditional = any(dimension.when for dimension in self.space.values())
        return optuna.samplers.TPESampler(
            seed=seed, n_startup_trials=startup, multivariate=True, group=conditional
        )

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
