"""The settings of a cell's next trial: starting values first, then random ones, then TPE's."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from study.search.configurations import (
    Builder,
    Configuration,
    all_configurations,
    budget_for,
    is_finite,
    starting_configurations,
)
from study.search.draws import RandomDraws
from study.search.spaces import Space
from study.store.files import derive_seed
from study.store.manifest import Cell
from study.store.records import Trial

if TYPE_CHECKING:
    from study.search.tpe import Tpe

REDRAWS = 8
FOREST_ALTERNATIVES = 2


class Running(NamedTuple):
    """A trial that has not ended, with its objectives at the rungs that it has passed."""

    settings: Configuration
    scores: Mapping[int, float]


def _key(values: Configuration) -> str:
    """The same for 1 and 1.0, which a stored trial may have swapped."""
    numbers = {k: float(v) for k, v in values.items() if type(v) is int}
    return repr(sorted((values | numbers).items()))


def random_start(budget: int) -> int:
    """How many trials are drawn at random before TPE takes over."""
    return min(max(budget // 3, 2), 10)


def has_score(trial: Trial) -> bool:
    """Whether a finished trial tells anything about its settings. A divergence does."""
    return trial.status != "failed" or trial.diverged


class Sampler:
    def __init__(self, cell: Cell, space: Space, kind: str, seed: int) -> None:
        self.cell, self.space, self.kind, self.seed = cell, space, kind, seed
        self._builder = Builder(space)
        self._starts = starting_configurations(space)
        self._finite = is_finite(space)
        # Starting configurations that are known to be good take the place of random ones.
        self.startup = len(self._starts) if len(self._starts) > 2 else random_start(cell.trials)
        """How many trials must have a score before TPE chooses."""
        is_grid = budget_for(space, cell.trials + 1) <= cell.trials
        self.learns = kind == "tpe" and not is_grid
        """Whether the scores of earlier trials change which configurations are tried."""
        self._tried: set[str] = set()
        self._untried = all_configurations(space)
        """Goes through a finite space once, for when the sampler keeps repeating itself."""
        self._draws = RandomDraws()
        self._tpe: Tpe | None = None

    def suggest(
        self,
        number: int,
        history: Sequence[Trial],
        running: Callable[[], Sequence[Running]] = tuple,
    ) -> Configuration:
        """The settings of the cell's trial `number`. The first is the default configuration."""
        if number < len(self._starts):
            values = self._starts[number]
        else:
            values = self._drawn(number, history, running)
        self.note(values)
        return values

    def note(self, values: Configuration) -> None:
        """Remember a configuration of a finite space, so that it is not tried again."""
        if self._finite:
            self._tried.add(_key(values))

    def release(self) -> None:
        """Free TPE's copy of the history. It is made again if it is needed."""
        self._tpe = None

    def forest_alternatives(self, number: int, names: Sequence[str]) -> tuple[Configuration, ...]:
        """Other values of these settings for the same encoder. The default trial has none."""
        if number == 0 or not names or self._finite:
            return ()
        searched = {key: one for key, one in self.space.items() if key in names and one.searched}
        if not searched:
            return ()
        self._draws.reseed(derive_seed(self.seed, self.cell.slot, number, "forest"))
        return tuple(
            {key: self._draws.choose(key, dimension) for key, dimension in searched.items()}
            for _ in range(FOREST_ALTERNATIVES)
        )

    def _drawn(
        self, number: int, history: Sequence[Trial], running: Callable[[], Sequence[Running]]
    ) -> Configuration:
        # Seeded by trial, so that a resumed study does not draw its first points again.
        seed = derive_seed(self.seed, self.cell.slot, number)
        if self._tpe is None and self.kind == "tpe" and self._is_informed(history, running()):
            from study.search.tpe import Tpe

            self._tpe = Tpe(self.space, self._builder)
        if self._tpe is None:
            self._draws.reseed(seed)
            proposals = iter(lambda: self._builder.build(self._draws.choose), None)
        else:
            proposals = self._tpe.proposals(seed, history, running)
        for _ in range(REDRAWS):
            values = next(proposals)
            if not self._finite or _key(values) not in self._tried:
                return values
        return next((one for one in self._untried if _key(one) not in self._tried), values)

    def _is_informed(self, history: Sequence[Trial], running: Sequence[Running]) -> bool:
        """Whether TPE has enough scores. It does not wait for the last, if that is under way."""
        running_scored = sum(1 for trial in running if trial.scores)
        scored = sum(map(has_score, history)) + running_scored
        if running_scored < len(running):
            return scored >= max(self.startup - 1, 2)
        return scored >= self.startup
