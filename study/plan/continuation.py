"""Finding the stored study that a run goes on with, and fitting the run's tasks to it."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from study.core.errors import UserError
from study.plan.tasks import TaskPlan
from study.store.folder import manifest_to_continue
from study.store.identity import study_digest, task_identity
from study.store.manifest import Manifest

RESULTS = Path("results")


def default_folder(name: str, recipe: Mapping[str, Any], tasks: Sequence[TaskPlan]) -> Path:
    """`results/<name>-<hash>`. A folder that an earlier version named otherwise is found too."""
    stem = re.sub(r"[^\w.-]+", "-", name).strip("-.")[:80] or "study"
    digest = study_digest(recipe, [task.stored() for task in tasks])
    folder = RESULTS / f"{stem}-{digest}"
    if not folder.exists():
        for other in sorted(RESULTS.glob(f"{stem}-{'[0-9a-f]' * len(digest)}")):
            with suppress(UserError):
                manifest = manifest_to_continue(other)
                if manifest and study_digest(manifest.recipe, manifest.tasks) == digest:
                    return other
    return folder


def continuing(tasks: Sequence[TaskPlan], earlier: Manifest | None) -> list[TaskPlan]:
    """A task that the study has already keeps its name, whatever its files are called now."""
    if earlier is None:
        return list(tasks)
    unclaimed = [(task_identity(stored), stored) for stored in earlier.tasks]
    result = []
    for task in tasks:
        identity = task_identity(task.stored())
        matches = [stored for theirs, stored in unclaimed if theirs == identity]
        if matches:
            stored = next((one for one in matches if one.name == task.name), matches[0])
            unclaimed.remove((identity, stored))
            result.append(task.continuing(stored))
        else:
            result.append(task)
    names = [task.name for task in result]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UserError(
            f"The stored study has a task called {repeated[0]} already. Give the new task a name "
            "under tasks in a config file."
        )
    return result
