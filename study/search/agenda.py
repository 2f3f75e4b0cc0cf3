"""Which cell gets the next worker. No question to it goes through all the cells."""

import heapq
from collections.abc import Callable, Sequence
from itertools import count
from typing import NamedTuple

from study.search.cell import CellWork
from study.search.timing import Forecast, Rounds

Urgency = tuple[bool, float]


class Choice(NamedTuple):
    work: CellWork
    is_trial: bool


class _Queue:
    """Cells by urgency, with how many jobs each could start. The earlier cell wins a tie."""

    def __init__(self, places: dict[CellWork, int]) -> None:
        self.jobs = 0
        self._places = places
        self._entries: dict[CellWork, tuple[int, tuple]] = {}
        self._heap: list[tuple] = []
        """Entries that have been replaced stay in it until they come to the top."""
        self._serials = count()

    def put(self, work: CellWork, jobs: int, urgency: Urgency) -> None:
        if work in self._entries:
            self.jobs -= self._entries.pop(work)[0]
        if not jobs:
            return
        entry = (not urgency[0], -urgency[1], self._places[work], next(self._serials), work)
        self._entries[work] = jobs, entry
        self.jobs += jobs
        heapq.heappush(self._heap, entry)
        if len(self._heap) > 4 * len(self._entries):
            self._heap = [live for _, live in self._entries.values()]
            heapq.heapify(self._heap)

    def first(self) -> CellWork | None:
        while self._heap:
            work: CellWork = self._heap[0][-1]
            if work in self._entries and self._entries[work][1] is self._heap[0]:
                return work
            heapq.heappop(self._heap)
        return None


class Agenda:
    """Call `update` whenever a cell has changed."""

    def __init__(
        self, cells: Sequence[CellWork], deadline: float | None, say: Callable[[str], None]
    ) -> None:
        places = {work: place for place, work in enumerate(cells)}
        self.unfinished = set(cells)
        self.held_back: set[CellWork] = set()
        """The cells with trials that wait for the scores of running ones."""
        self.forecast = Forecast()
        self._rounds = Rounds(cells, deadline, say)
        self._lone_trials = _Queue(places)
        """Cells in which no trial runs, so that the next one learns from all before it."""
        self._further_trials = _Queue(places)
        self._finals = _Queue(places)
        self._early_finals = _Queue(places)
        """These can run at any time, so they are kept for workers that have nothing else to do."""

    @property
    def trials(self) -> int:
        """How many could start now."""
        return self._lone_trials.jobs + self._further_trials.jobs

    @property
    def finals(self) -> int:
        return self._finals.jobs + self._early_finals.jobs

    def update(self, work: CellWork) -> None:
        self.forecast.update(work)
        self._rounds.update(work)
        urgency = _urgency(work)
        trials, finals = self._rounds.startable(work), work.startable_finals
        is_running, searching = bool(work.pending_trials), work.searching
        self._lone_trials.put(work, 0 if is_running else trials, urgency)
        # A cell whose cost is still unknown is likely to be among the slowest.
        need = urgency if work.costs.are_known else (True, -len(work.pending))
        self._further_trials.put(work, trials if is_running else 0, need)
        self._finals.put(work, 0 if searching else finals, urgency)
        self._early_finals.put(work, finals if searching else 0, (True, work.costs.final_seconds))
        _include(self.unfinished, work, not work.finished)
        _include(self.held_back, work, work.open_trials > work.startable_trials)

    def advance(self, workers: int) -> list[CellWork]:
        """See `Rounds.advance`."""
        changed = self._rounds.advance(self.forecast, workers)
        for work in changed:
            self.update(work)
        return changed

    def choose(self, trials: bool, finals: bool, workers: int) -> Choice | None:
        """What a free worker does next. The flags say which kinds of job it can run."""
        choices = []
        if trials and (work := self._lone_trials.first()):
            choices.append(Choice(work, is_trial=True))
        if finals and (work := self._finals.first()):
            choices.append(Choice(work, is_trial=False))
        if len(choices) > 1:
            choices.sort(key=lambda one: _urgency(one.work), reverse=True)
        choice = choices[0] if choices else None
        further = self._further_trials.first() if trials else None
        if further and (choice is None or self._goes_before(further, choice.work, workers)):
            return Choice(further, is_trial=True)
        if choice is None and finals and (work := self._early_finals.first()):
            return Choice(work, is_trial=False)
        return choice

    def _goes_before(self, running: CellWork, other: CellWork, workers: int) -> bool:
        """Whether a cell gets a further worker: only if it would otherwise end after the rest."""
        total = self.forecast.seconds
        if total is None or not other.started:
            return False
        seconds = running.seconds_left
        if not running.costs.are_known:
            jobs = running.open_trials + running.unstarted_finals
            seconds = jobs * self.forecast.typical_trial_seconds
        pending, tail = len(running.pending), _tail(running)
        is_late = seconds / pending + tail > total / workers
        return is_late and seconds / (1 + pending) + tail > _urgency(other)[1]


def _urgency(work: CellWork) -> Urgency:
    """Cells that have not started go first, and then the one that would end last."""
    return not work.started, work.seconds_left / (1 + len(work.pending)) + _tail(work)


def _tail(work: CellWork) -> float:
    """The seconds that no number of workers can shorten: a last trial, and a final after it."""
    if work.searching:
        return work.costs.whole_trial_seconds + work.one_final_seconds
    return work.one_final_seconds


def _include(cells: set[CellWork], work: CellWork, belongs: bool) -> None:
    if belongs:
        cells.add(work)
    else:
        cells.discard(work)
