"""Why a protocol cannot divide some data: all causes at once, where `divide` gives the first."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from study.core.errors import UserError
from study.data.splits import divide
from study.settings.sections import Settings
from study.store.records import DataInfo, Recording

SHOWN = 50


def protocol_problems(info: DataInfo, settings: Settings) -> list[str]:
    if not _objections(info, info.recordings, settings):
        return []
    in_parts = _shortest_divisible(info, settings)
    home = {condition.lower() for condition in settings.train_conditions or ()}
    excluded = {label.lower() for label in settings.exclude or ()}
    problems, lengthened = [], []
    for recording in info.recordings:
        divided = not home or str(recording.condition).lower() in home
        needed = in_parts if divided else settings.window
        if recording.length < needed and recording.label.lower() not in excluded:
            problems.append(
                f"{recording.name} is too short: {recording.length} samples at {info.sample_rate} "
                f"Hz, and protocol={settings.protocol} needs {needed} at a window of "
                f"{settings.window}. Use a longer recording or --set window=N."
            )
        lengthened.append(recording.model_copy(update={"length": max(recording.length, needed)}))
    return [*dict.fromkeys(problems), *_objections(info, lengthened, settings)]


def _objections(info: DataInfo, recordings: Iterable[Recording], settings: Settings) -> list[str]:
    try:
        divide(info.model_copy(update={"recordings": tuple(recordings)}), settings)
    except UserError as error:
        return [str(error)]
    return []


def _shortest_divisible(info: DataInfo, settings: Settings) -> int:
    """The length at which a window fits each part of a recording, found by trying `divide`."""
    if settings.protocol not in ("time", "load"):
        return settings.window
    plain = Settings(
        protocol=settings.protocol, window=settings.window, fractions=settings.fractions
    )
    toy = info.model_copy(update={"source": "own", "missing": ()})

    def fits(length: int) -> bool:
        facts = ({"label": a, "condition": b, "length": length} for a in "ab" for b in "12")
        return not _objections(toy, (info.recordings[0].model_copy(update=f) for f in facts), plain)

    return bisect_left(range(1000 * settings.window), True, key=fits)


def refuse(what: str, problems: Sequence[str]) -> None:
    if problems:
        more = [f"and {len(problems) - SHOWN} more."] if len(problems) > SHOWN else []
        count = f"{len(problems)} problems" if len(problems) > 1 else "a problem"
        raise UserError("\n- ".join([f"Found {count} in {what}:", *problems[:SHOWN], *more]))
