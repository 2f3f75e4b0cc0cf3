"""Which of the listed architectures a task can serve."""

from dataclasses import replace
from typing import NamedTuple

from study.core.errors import UserError
from study.core.recording import DataInfo
from study.search.contestants import Contestant, notes_on_starts

_COLUMNS = {"rpm": "rpm", "geometry": "bpfi, bpfo, bsf and ftf"}


class _Obstacle(NamedTuple):
    reason: str
    """It follows the architecture's name in a sentence."""
    mend: str


def usable_contestants(
    listed: list[Contestant], info: DataInfo, skip: bool, window: int
) -> tuple[list[Contestant], list[str]]:
    """The contestants that the data and the window can serve, and notes on what was left out.

    Without `skip`, whatever would be left out is an error.
    """
    usable: list[Contestant] = []
    notes = []
    sources = dict.fromkeys([info.source, *(r.source for r in info.recordings if r.source)])
    for contestant in listed:
        if contestant.variant_of not in (None, *(one.name for one in usable)):
            continue
        obstacle = _lacking_data(contestant, info) or _short_window(contestant, window)
        if obstacle is not None:
            if not skip:
                raise UserError(f"{contestant.name} {obstacle.reason}. {obstacle.mend}")
            notes.append(f"{contestant.name} is left out: it {obstacle.reason}.")
            continue
        contestant, unfit = _narrowed(contestant, window)
        if unfit is not None:
            problem = f"A window of {window} samples is too short for {contestant.name} at {unfit}"
            if not skip:
                raise UserError(f"{problem}. Use a longer window, or narrow its space in `spaces`.")
            notes.append(f"{problem}, so that is not searched.")
        caveats = dict.fromkeys(filter(None, map(contestant.designed_on.get, sources)))
        usable.append(replace(contestant, caveat=" ".join(caveats) or None))
    if notes and all(contestant.reference for contestant in usable):
        raise UserError(f"No architecture is left to train. {' '.join(notes)}")
    notes += dict.fromkeys(contestant.caveat for contestant in usable if contestant.caveat)
    if any(one.start for contestant in usable for one in contestant.space.values()):
        notes += notes_on_starts(info.source)
    return usable, notes


def _lacking_data(contestant: Contestant, info: DataInfo) -> _Obstacle | None:
    lacking = [
        _COLUMNS[need]
        for need in contestant.needs
        if any(getattr(recording, need) is None for recording in info.recordings)
    ]
    if not lacking:
        return None
    reason = f"needs {' and '.join(lacking)} for every recording"
    return _Obstacle(reason, "Add the columns to the manifest.")


def _short_window(contestant: Contestant, window: int) -> _Obstacle | None:
    least = contestant.shortest_window.at_default(contestant.space)
    if window >= least:
        return None
    reason = f"needs a window of at least {least} samples, and this study's has {window}"
    return _Obstacle(reason, "Use a longer window.")


def _narrowed(contestant: Contestant, window: int) -> tuple[Contestant, str | None]:
    """The contestant without the values that need a longer window, and words for those."""
    limit = contestant.shortest_window
    if not limit.setting:
        return contestant, None
    dimension, unfit = limit.narrowed(contestant.space[limit.setting], window)
    if unfit is None:
        return contestant, None
    space = contestant.space | {limit.setting: dimension}
    return replace(contestant, space=space), f"{limit.setting} {unfit}"
