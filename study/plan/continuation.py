"""Finding the stored study that a run goes on with, and fitting the run's tasks to it."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from study.core.errors import UserError
from study.plan.tasks import TaskPlan
from study.settings.sections import Settings
from study.splitting.division import divide
from study.store.folder import manifest_to_continue
from study.store.identity import study_digest, task_identity
from study.store.manifest import Manifest
from study.store.tasks import StoredTask

RESULTS = Path("results")


def default_folder(name: str, recipe: Mapping[str, Any], tasks: Sequence[TaskPlan]) -> Path:
    """`results/<name>-<hash>`. A folder that an earlier version named otherwise is found too."""
    stem = re.sub(r"[^\w.-]+", "-", name).strip("-.")[:80] or "study"
    digest = study_digest(recipe, [task.stored() for task in tasks])
    folder = RESULTS / f"{stem}-{digest}"
    if not folder.exists():
        for other in sorted(RESULTS.glob(f"{stem}-{'[0-9a-f]' * len(digest)}")):
            with suppress(UserError):
                if _holds_under_an_older_name(other, recipe, tasks):
                    return other
    return folder


def _holds_under_an_older_name(
    folder: Path, recipe: Mapping[str, Any], tasks: Sequence[TaskPlan]
) -> bool:
    manifest = manifest_to_continue(folder)
    if manifest is None or manifest.recipe != recipe:
        return False
    digest = study_digest(manifest.recipe, manifest.tasks)
    if folder.name.endswith(digest):
        return False
    return digest == study_digest(recipe, [task.stored() for task in continuing(tasks, manifest)])


def _with_plain_defaults(task: TaskPlan, stored: StoredTask) -> TaskPlan:
    """The task with the window and the shifts of a stored one that began without today's choices.

    The first release neither lengthened a window for a slow shaft nor held few windows still.
    """
    given, info = task.settings.given, task.dataset.info
    plain: dict[str, Any] = {}
    if "window" not in given and not info.usual_window and stored.window == Settings().window:
        plain["window"] = stored.window
    if "shift" not in given and "windows.train" in given and stored.settings.get("shift"):
        plain["shift"] = True
    changed = [key for key, value in plain.items() if getattr(task.settings, key) != value]
    if not changed or task_identity(task.stored()) | plain != task_identity(stored):
        return task
    division = divide(info, task.settings.model_copy(update=plain), task.division.protocol)
    kept = " and ".join(f"{key}={str(plain[key]).lower()}" for key in changed)
    note = f"This study began with {kept}, and keeps that. A new study would choose otherwise."
    return _with_notes(replace(task, division=division), (*division.notes, note))


def _with_notes(task: TaskPlan, notes: tuple[str, ...]) -> TaskPlan:
    return replace(task, division=replace(task.division, notes=notes))


def continuing(tasks: Sequence[TaskPlan], earlier: Manifest | None) -> list[TaskPlan]:
    """A task that the study has already keeps its name, whatever its files are called now."""
    if earlier is None:
        return list(tasks)
    unclaimed = [(task_identity(stored), stored) for stored in earlier.tasks]
    result = []
    for task in (_with_plain_defaults(one, earlier.tasks[0]) for one in tasks):
        identity = task_identity(task.stored())
        matches = [stored for theirs, stored in unclaimed if theirs == identity]
        if matches:
            stored = next((one for one in matches if one.name == task.name), matches[0])
            unclaimed.remove((identity, stored))
            result.append(_with_notes(task.continuing(stored), task.division.notes))
        else:
            result.append(task)
    names = [task.name for task in result]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UserError(
            f"The stored study has a task called {repeated[0]} already. Give the new task a name "
            "under tasks in a config file."
        )
    return result
