"""Which of a cell's finals have yet to start."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from study.store.folder import Study
from study.store.manifest import Cell
from study.store.records import Final, Trial


class OpenFinal(NamedTuple):
    trial: Trial
    split: int
    repeat: int


class OpenFinals:
    """The default configuration's finals need no search, so they can start while that lasts."""

    def __init__(self, study: Study, cell: Cell, splits: Sequence[str], repeats: range) -> None:
        self._study, self._cell = study, cell
        self._splits, self._repeats = splits, repeats
        self._taken: set[tuple[int, str, int]] = set()
        self._waiting: dict[bool, deque[OpenFinal]] = {}
        """By whether the search still lasts."""

    @property
    def taken(self) -> int:
        """How many this command has handed out."""
        return len(self._taken)

    def waiting(self, searching: bool) -> deque[OpenFinal]:
        """The finals that can start now: the best trial's first, then the default's."""
        if searching not in self._waiting:
            trials = self._early_finalists() if searching else self._study.finalists(self._cell)
            self._waiting[searching] = deque(one for trial in trials for one in self._of(trial))
        return self._waiting[searching]

    def take(self, searching: bool) -> OpenFinal:
        final = self.waiting(searching).popleft()
        self._taken.add((final.trial.trial, self._splits[final.split], final.repeat))
        return final

    def review(self) -> None:
        """Read the store again, after the default trial has ended or the device has changed."""
        self._waiting.clear()

    def _early_finalists(self) -> list[Trial]:
        default = self._study.default(self._cell)
        return [default] if default is not None and self._cell.default_finals else []

    def _of(self, trial: Trial) -> list[OpenFinal]:
        stored = self._study.finals_of_trial(trial)
        done = {(final.split, final.repeat) for final in stored if self._is_done(final)}
        return [
            OpenFinal(trial, index, repeat)
            for repeat in self._repeats
            for index, split in enumerate(self._splits)
            if (split, repeat) not in done and (trial.trial, split, repeat) not in self._taken
        ]

    def _is_done(self, final: Final) -> bool:
        """A diverged final is a result. One that raised gets another chance in the next run."""
        return (
            final.error is None
            and final.device_kind == self._study.manifest.device_kind
            and final.adapted.items() >= self._cell.adapted.items()
        )
