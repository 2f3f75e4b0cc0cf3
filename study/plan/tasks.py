"""Loading and dividing the data of each task."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from study.core.dataset import Dataset
from study.core.errors import UserError
from study.settings.files import settings_by_task
from study.settings.sections import AUTO, Settings, TaskSettings
from study.sources.checks import OWN, DataProblems
from study.sources.request import Request
from study.splitting.choice import best_division, unsuited
from study.splitting.division import Division, divide
from study.splitting.protocol import find_protocol
from study.splitting.validation import ranked_groups
from study.store.identity import signal_key
from study.store.tasks import TRAIN, Counterpart, StoredTask

Load = Callable[[str, Request], Dataset]
"""From the `data` setting and a request to the data set."""


@dataclass(frozen=True)
class TaskPlan:
    name: str
    prefix: str
    dataset: Dataset
    division: Division

    @property
    def settings(self) -> Settings:
        return self.division.settings

    def stored(self) -> StoredTask:
        division, info = self.division, self.dataset.info
        applying = TaskSettings.model_fields.keys() - division.protocol.unused
        settings = self.settings.model_dump(mode="json", include=applying)
        settings["sample_rate"] = info.sample_rate
        # The objective follows the ranking, so its groups decide what a trial scores.
        settings["tuned_on"] = ranked_groups(division.folds[0], self.settings) or None
        settings["protocol_checksum"] = division.protocol.plugin.checksum
        return StoredTask(
            name=self.name,
            prefix=self.prefix,
            location=self.settings.data,
            settings={key: value for key, value in settings.items() if value is not None},
            data=info,
            labels=division.labels,
            multilabel=self.settings.labels == "flags",
            window=self.settings.window,
            protocol=division.card,
            groups=division.groups,
            audit=division.audit.overlaps,
            sizes=division.audit.sizes,
            validation=tuple(
                Counterpart(
                    sensor=fold.sensor,
                    fold=fold.name,
                    group=suite.group,
                    description=suite.description,
                    windows=len(suite.windows),
                )
                for fold in division.folds
                for suite in fold.search[0].validation_suites
            ),
            notes=division.notes,
        )

    def continuing(self, stored: StoredTask) -> "TaskPlan":
        """This task as a study stored it, whose results count recordings and labels by place."""
        task = replace(self, name=stored.name, prefix=stored.prefix)
        index = {signal_key(r): i for i, r in enumerate(self.dataset.info.recordings)}
        order = [index[signal_key(recording)] for recording in stored.data.recordings]
        if order == sorted(order) and stored.labels == self.division.labels:
            return task
        dataset = self.dataset.in_order(order)
        division = divide(dataset.info, self.settings, self.division.protocol, stored.labels)
        return replace(task, dataset=dataset, division=division)

    def excerpts(self) -> dict[int, np.ndarray]:
        """For the report's view of the data: the first second of training signal of each class."""
        info = self.dataset.info
        chosen: dict[tuple[str, str], tuple[int, np.ndarray]] = {}
        for parts in self.division.audit.spans.values():
            for index, first, end in parts[TRAIN].tolist():
                recording = info.recordings[index]
                if (recording.label, recording.sensor) not in chosen:
                    signal = self.dataset.signal(index)[first : min(end, first + info.sample_rate)]
                    chosen[recording.label, recording.sensor] = index, np.asarray(signal)
        return dict(chosen.values())


def planned_tasks(settings: Settings, load: Load, request: Request) -> list[TaskPlan]:
    """`request` says whether to download, and where progress goes."""
    listed = settings_by_task(settings)
    tasks: dict[str, TaskPlan] = {}
    for given, own in listed:
        task = planned_task(own, load, request)
        name = given or task.name
        if name in tasks and not given:
            name = f"{name}-{task.division.protocol.name}"
            name = f"{name}-{len(tasks) + 1}" if name in tasks else name
        if name in tasks:
            raise UserError(f"Two tasks are called {name}. Give each a name of its own.")
        tasks[name] = replace(task, name=name, prefix=name if len(listed) > 1 else "")
    return list(tasks.values())


def planned_task(settings: Settings, load: Load, request: Request) -> TaskPlan:
    dataset = loaded(settings, load, request)
    division = best_division(dataset.info, settings, settings.data)
    return TaskPlan(_default_name(dataset, settings.data), "", dataset, division)


def loaded(settings: Settings, load: Load, request: Request) -> Dataset:
    """The task's recordings, listed in the order in which they lie."""
    per_bearing = settings.protocol != AUTO and find_protocol(settings.protocol).per_bearing
    request = replace(
        request,
        sample_rate=settings.sample_rate,
        conditions=settings.conditions,
        per_bearing=per_bearing and settings.labels != "classes",
        mirror=settings.mirror,
    )
    try:
        dataset = load(settings.data, request)
    except DataProblems as found:
        more = unsuited(found.info, settings) if found.info else []
        raise DataProblems(found.what, [*found.problems, *more], None) from None
    offsets = [recording.offset for recording in dataset.info.recordings]
    return dataset.in_order(np.argsort(offsets, kind="stable").tolist())


def _default_name(dataset: Dataset, data: str) -> str:
    """The source's name; for the user's own data the manifest's, or else its folder's."""
    if dataset.info.source != OWN.source:
        return dataset.info.source
    path = Path(data)
    return (path.parent.name if path.stem.lower() == "manifest" else "") or path.stem
