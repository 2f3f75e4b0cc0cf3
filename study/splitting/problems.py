"""Why a protocol cannot divide some data: all causes at once, where `divide` gives the first."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import product

from study.core.errors import UserError
from study.core.recording import DataInfo, Recording
from study.settings.sections import Settings
from study.splitting.division import divide
from study.splitting.protocol import Protocol

LONG = 1000
"""A recording of this many windows is long enough for any division."""


def protocol_problems(info: DataInfo, settings: Settings, protocol: Protocol) -> list[str]:
    """Every recording that is too short, and what else is wrong. Empty if the protocol applies."""
    if not _objections(info, info.recordings, settings, protocol):
        return []
    in_parts = _shortest_divisible(settings, protocol)
    trained = {condition.lower() for condition in settings.train_conditions or ()}
    excluded = {label.lower() for label in settings.exclude or ()}
    problems, lengthened = [], []
    for recording in info.recordings:
        is_cut = recording.origin is None and (
            not trained or str(recording.condition).lower() in trained
        )
        needed = in_parts if is_cut else settings.window
        if recording.length < needed and recording.label.lower() not in excluded:
            problems.append(
                f"{recording.name} is too short: {recording.length} samples at {info.sample_rate} "
                f"Hz, and protocol={protocol.name} needs {needed} at a window of "
                f"{settings.window}. Use a longer recording or --set window=N."
            )
        lengthened.append(recording.model_copy(update={"length": max(recording.length, needed)}))
    return [*dict.fromkeys(problems), *_objections(info, lengthened, settings, protocol)]


def _objections(
    info: DataInfo, recordings: Iterable[Recording], settings: Settings, protocol: Protocol
) -> list[str]:
    try:
        divide(info.model_copy(update={"recordings": tuple(recordings)}), settings, protocol)
    except UserError as error:
        return [str(error)]
    return []


def _shortest_divisible(settings: Settings, protocol: Protocol) -> int:
    """The length that the protocol needs of a recording, found on data that has all else."""
    plain = Settings(window=settings.window, fractions=settings.fractions, folds=1, noise=[])
    plain = plain.model_copy(update={"labels": settings.labels})
    ideal = DataInfo(source="", credit="", sample_rate=1, recordings=())

    def fits(length: int) -> bool:
        recordings = [
            Recording(
                name=f"{fault}{number}{condition}",
                label=fault,
                faults=(fault,),
                bearing=f"{fault}{number}",
                condition=condition,
                source_rate=1,
                length=length,
            )
            for fault, number, condition in product("ab", "123", "12")
        ]
        return not _objections(ideal, recordings, plain, protocol)

    longest = LONG * settings.window
    if fits(settings.window) or not fits(longest):
        return settings.window
    return bisect_left(range(longest), True, key=fits)
