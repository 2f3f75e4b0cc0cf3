"""Optuna's TPE sampler, shown one cell's finished and running trials."""

import warnings
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, json_to_distribution
from optuna.trial import FrozenTrial, TrialState

from study.search.configurations import Builder, Configuration
from study.search.journal import distribution_json
from study.search.sampler import Running, has_score
from study.search.spaces import Dimension, Space
from study.store.records import Trial, Value

HISTORY = 100
"""TPE's cost grows with its history. Past twice this many trials it sees the best and a spread."""

TRIALS_PER_DRAW = 16
MOST_DRAWS = 32
"""Past `HISTORY` trials, one fit gives a draw for every 16 of them, and at most this many."""

CANDIDATES = 24
"""Each draw is the most promising of this many, which is Optuna's default."""


class _Shown(optuna.storages.InMemoryStorage):
    """A storage whose trials are a list. Optuna's own would copy and check each for every draw."""

    def __init__(self) -> None:
        super().__init__()
        self.trials: list[FrozenTrial] = []
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.create_new_study([optuna.study.StudyDirection.MAXIMIZE], "cell")

    def get_all_trials(
        self, study_id: int, deepcopy: bool = True, states: Container[TrialState] | None = None
    ) -> list[FrozenTrial]:
        return [trial for trial in self.trials if states is None or trial.state in states]

    def set_trial_system_attr(self, trial_id: int, key: str, value: Any) -> None:
        """The sampler leaves a note for other processes here, and there are none."""


class _ManyDraws(optuna.samplers.TPESampler):
    """Keeps the best of each block of candidates, so that one fit serves several trials.

    It overrides a private method. Should Optuna stop calling that, each fit gives one draw.
    """

    def __init__(self, draws: int, **options: Any) -> None:
        super().__init__(n_ei_candidates=CANDIDATES * draws, **options)
        self.draws: list[dict[str, float]] = [{} for _ in range(draws)]

    def _compute_acquisition_func(
        self, samples: dict[str, np.ndarray], *estimators: Any, **named: Any
    ) -> np.ndarray:
        promise = super()._compute_acquisition_func(samples, *estimators, **named)
        blocks = promise.reshape(-1, CANDIDATES)
        best = blocks.argmax(1) + CANDIDATES * np.arange(len(blocks))
        for draw, index in zip(self.draws, best, strict=True):
            draw.update((key, values[index].item()) for key, values in samples.items())
        return promise


class Tpe:
    def __init__(self, space: Space, builder: Builder) -> None:
        self._builder = builder
        self._searched = {
            key: json_to_distribution(distribution_json(dimension))
            for key, dimension in space.items()
            if dimension.searched
        }
        self._is_conditional = any(dimension.when for dimension in space.values())
        self._applied: dict[tuple[str, ...], dict[str, BaseDistribution]] = {}
        self._storage = _Shown()
        self._held: list[tuple[Trial, FrozenTrial]] = []
        self._trials_read = 0
        self._spare: list[Configuration] = []
        """The draws of the last fit that no trial has taken yet."""

    def proposals(
        self, seed: int, history: Sequence[Trial], running: Callable[[], Sequence[Running]]
    ) -> Iterator[Configuration]:
        """Configurations for one trial, for as long as the caller rejects them."""
        while self._spare:
            yield self._spare.pop()
        self._catch_up(history)
        trials = [frozen for _, frozen in self._held] + list(map(self._unfinished, running()))
        for number, trial in enumerate(trials):
            trial.number = number
        count = 1
        if len(history) > HISTORY:
            count = min(len(history) // TRIALS_PER_DRAW, MOST_DRAWS)
        with warnings.catch_warnings(action="ignore"):
            sampler = _ManyDraws(
                count, seed=seed, n_startup_trials=1, multivariate=True, group=self._is_conditional
            )
        while True:
            self._spare = self._drawn(sampler, trials)
            while self._spare:
                yield self._spare.pop()

    def _drawn(self, sampler: _ManyDraws, trials: list[FrozenTrial]) -> list[Configuration]:
        new = self._frozen({}, TrialState.RUNNING)
        # To see which settings occur together, Optuna needs only one trial of each kind.
        kinds = {id(t.distributions): t for t in trials if t.state != TrialState.RUNNING}
        space = sampler.infer_relative_search_space(self._study(sampler, [*kinds.values()]), new)
        study = self._study(sampler, trials)
        for draw in sampler.draws:
            draw.clear()
        best = sampler.sample_relative(study, new, space)
        draws = [
            {key: space[key].to_external_repr(value) for key, value in draw.items()}
            for draw in sampler.draws
            if draw
        ]

        def completed(drawn: Mapping[str, Value]) -> Configuration:
            def choose(key: str, _: Dimension) -> Value:
                if key in drawn:
                    return self._inside(key, drawn[key])
                # No finished trial has had this setting yet.
                alone = sampler.sample_independent(study, new, key, self._searched[key])
                return self._inside(key, alone)

            return self._builder.build(choose)

        return [completed(drawn) for drawn in draws or [best]]

    def _inside(self, key: str, value: Any) -> Value:
        """Rounding can take a value that was drawn on a log scale just past its range."""
        distribution = self._searched[key]
        if isinstance(distribution, optuna.distributions.FloatDistribution):
            value = min(max(value, distribution.low), distribution.high)
        inside: Value = value
        return inside

    def _study(self, sampler: _ManyDraws, trials: list[FrozenTrial]) -> optuna.Study:
        """A new study each time, because a study keeps the first list of trials that it reads."""
        self._storage.trials = trials
        return optuna.load_study(study_name="cell", storage=self._storage, sampler=sampler)

    def _catch_up(self, history: Sequence[Trial]) -> None:
        """Take in the trials that ended since the last call."""
        scored = filter(has_score, history[self._trials_read :])
        self._held += [(trial, self._finished(trial)) for trial in scored]
        self._trials_read = len(history)
        if len(self._held) > 2 * HISTORY:
            self._held = _thinned(self._held)

    def _finished(self, trial: Trial) -> FrozenTrial:
        """TPE ignores failures, so a diverged trial is told as pruned at once: the worst of all."""
        if trial.status == "complete":
            return self._frozen(trial.settings, TrialState.COMPLETE, trial.objective)
        curve = () if trial.diverged else trial.curve
        scores = {point.epoch: point.objective for point in curve if point.objective is not None}
        return self._frozen(trial.settings, TrialState.PRUNED, scores=scores)

    def _unfinished(self, trial: Running) -> FrozenTrial:
        """TPE counts every running trial as bad, which keeps the next one away from it.

        That is right only until the trial passes a rung. After that it would steer away from the
        good trials, since the bad ones are pruned and end first. So a trial with a score is shown
        as if it had stopped there, and TPE ranks it by how far it got and by that score.
        """
        if trial.scores:
            return self._frozen(trial.settings, TrialState.PRUNED, scores=trial.scores)
        return self._frozen(trial.settings, TrialState.RUNNING)

    def _frozen(
        self,
        settings: Configuration,
        state: TrialState,
        value: float | None = None,
        scores: Mapping[int, float] | None = None,
    ) -> FrozenTrial:
        keys = tuple(key for key in self._searched if key in settings)
        if keys not in self._applied:
            self._applied[keys] = {key: self._searched[key] for key in keys}
        return FrozenTrial(
            number=-1,
            trial_id=-1,
            state=state,
            value=value,
            datetime_start=None,
            datetime_complete=None,
            params=settings,
            distributions=self._applied[keys],
            user_attrs={},
            system_attrs={},
            # TPE reads only the last.
            intermediate_values=dict([max(scores.items())]) if scores else {},
        )


def _thinned(held: Sequence[tuple[Trial, FrozenTrial]]) -> list[tuple[Trial, FrozenTrial]]:
    """The best trials and an even spread of the others, at most `HISTORY`, in their own order."""

    def standing(index: int) -> tuple[bool, float]:
        trial, _ = held[index]
        return trial.status != "complete", -(trial.objective or 0)

    ranked = sorted(range(len(held)), key=standing)
    best = HISTORY // 4
    stride = -(-(len(held) - best) // (HISTORY - best))
    return [held[index] for index in sorted(ranked[:best] + ranked[best::stride])]
