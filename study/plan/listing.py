"""Which tasks a study has, what they are called, and which had to be left out."""

from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from study.core.dataset import Dataset
from study.core.errors import Problems, UserError
from study.plan.loading import Load, loaded, request_for
from study.plan.tasks import TaskPlan, planned_task
from study.settings.sections import Settings
from study.settings.tasks import TaskEntry, settings_by_task
from study.sources.request import Request

EACH_RIG = ["each"]
"""The value of `rigs` that gives a task for each rig of the data."""


def planned_tasks(
    settings: Settings, load: Load, request: Request
) -> tuple[list[TaskPlan], dict[str, str]]:
    """The tasks, and why each optional one that is left out could not be had.

    `request` says whether to download, and where progress goes.
    """
    listing = _Listing(load, request)
    entries = settings_by_task(settings)
    for entry in entries:
        protocols = [task.division.protocol.name for task in listing.tasks.values()]
        if not (entry.is_extra and entry.settings.protocol in protocols):
            listing.add(entry)
    tasks = list(listing.tasks.values())
    if not tasks:
        reasons = [f"{name}: {reason}" for name, reason in listing.left_out.items()]
        raise UserError("\n- ".join(["No task has its data.", *reasons]))
    if sum(not entry.is_extra for entry in entries) == 1 and settings.rigs != EACH_RIG:
        tasks[0] = replace(tasks[0], prefix="")
    return tasks, listing.left_out


class _Listing:
    def __init__(self, load: Load, request: Request) -> None:
        self._load, self._request = load, request
        self.tasks: dict[str, TaskPlan] = {}
        self.left_out: dict[str, str] = {}

    def add(self, entry: TaskEntry, rig: str | None = None) -> None:
        try:
            if entry.settings.rigs == EACH_RIG:
                for one, settings in self._by_rig(entry.settings):
                    self.add(entry._replace(settings=settings), one)
                return
            load = _remembering(self._load)
            task = planned_task(self._with_sources_at_hand(entry, load), load, self._request)
        except UserError as error:
            if not entry.optional:
                raise
            self.left_out[_name(entry, Path(entry.settings.data).stem, rig)] = _in_short(error)
            return
        name = _name(entry, task.name, rig)
        if name in self.tasks and not entry.name:
            name = _free_name(f"{name}-{task.division.protocol.name}", self.tasks)
        if name in self.tasks:
            raise UserError(f"Two tasks are called {name}. Give each a name of its own.")
        self.tasks[name] = replace(task, name=name, prefix=name)

    def _by_rig(self, settings: Settings) -> Iterator[tuple[str | None, Settings]]:
        whole = settings.model_copy(update={"rigs": None})
        recordings = loaded(whole, self._load, self._request).info.recordings
        rigs = list(dict.fromkeys(recording.rig for recording in recordings))
        if len(rigs) == 1 or None in rigs:
            yield None, whole
        else:
            yield from ((rig, settings.model_copy(update={"rigs": [rig]})) for rig in rigs)

    def _with_sources_at_hand(self, entry: TaskEntry, load: Load) -> Settings:
        """An optional task of several sources does without those that cannot be had."""
        settings = entry.settings
        if not (entry.optional and settings.more_data):
            return settings
        at_hand = []
        request = replace(request_for(settings, self._request), conditions=None)
        for place, source in enumerate((settings.data, *settings.more_data)):
            try:
                load(source, replace(request, mirror=None) if place else request)
                at_hand.append(source)
            except UserError as error:
                self.left_out[f"{entry.name or 'across rigs'} on {Path(source).stem}"] = _in_short(
                    error
                )
        if not at_hand:
            raise UserError("None of its sources can be had.")
        return settings.model_copy(update={"data": at_hand[0], "more_data": at_hand[1:]})


def _remembering(load: Load) -> Load:
    """A `load` that does not repeat a request that it has met."""
    met: list[tuple[str, Request, Dataset]] = []

    def remembered(source: str, request: Request) -> Dataset:
        for known, asked, dataset in met:
            if (known, asked) == (source, request):
                return dataset
        met.append((source, request, load(source, request)))
        return met[-1][2]

    return remembered


def _name(entry: TaskEntry, source: str, rig: str | None) -> str:
    if entry.name is None:
        return (rig or source) + entry.suffix
    if rig or entry.of_each_source:
        return f"{rig or source}-{entry.name}{entry.suffix}"
    return entry.name + entry.suffix


def _in_short(error: UserError) -> str:
    """Of a list of problems the last one, which is about the data as a whole if any is."""
    if not isinstance(error, Problems):
        return str(error)
    *others, last = error.problems
    return f"{last} It has other problems too." if others else last


def _free_name(stem: str, taken: Container[str]) -> str:
    numbered = (f"{stem}-{number}" for number in count(2))
    return next(name for name in chain([stem], numbered) if name not in taken)
