"""A data set of the user's own, from a manifest or from arrays, with all its problems at once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from study.config import Settings
from study.data.assemble import Decoded, Recipe, decoded, lay_out
from study.data.dataset import Dataset
from study.data.manifest import Row, read_manifest
from study.data.prepared import prepared, stamp
from study.data.problems import protocol_problems, refuse
from study.data.readers import SignalFile, open_signals
from study.data.sensors import spelled
from study.errors import UserError
from study.store.records import Recording

CREDIT = "Own recordings"

Placed = tuple[str, Recording, np.ndarray]
"""A signal, with the place by which messages refer to it."""


def load_manifest(path: Path, settings: Settings, say: Callable[[str], None]) -> Dataset:
    """The manifest's signals. Whether a sound data set suits the protocol is left to `divide`."""
    listing = read_manifest(path)
    if listing.ignored:
        say(f"Ignoring these columns of {path}: {', '.join(listing.ignored)}.")
    rows, problems = listing.rows, listing.problems
    if rows:
        rows = [rows[index] for index in kept([row.recording for row in rows], settings)]
    key = [[str(r.path), _stamp(r.path), r.signal, r.recording.model_dump()] for r in rows]

    def signals() -> Iterator[Placed]:
        say(f"Reading {len(rows)} signals.")
        by_file = defaultdict(list)
        for row in rows:
            by_file[row.path].append(row)
        for file, its_rows in by_file.items():
            try:
                with open_signals(file) as opened:
                    for row in its_rows:
                        try:
                            yield _read(opened, row)
                        except UserError as error:
                            problems.append(f"{row.place}: {error}")
            except UserError as error:
                problems.append(f"{its_rows[0].place}: {error}")

    return checked(str(path), [key, problems], signals(), problems, settings)


def _stamp(path: Path) -> list[int] | None:
    with suppress(OSError, ValueError):
        return stamp(path)
    return None


def kept(recordings: Sequence[Recording], settings: Settings) -> list[int]:
    """The indices of the recordings at `settings.conditions`."""
    if settings.conditions is None:
        return list(range(len(recordings)))
    known = list(dict.fromkeys(r.condition for r in recordings if r.condition))
    if not known:
        raise UserError("conditions is set, but the data names none. Add them, or unset it.")
    wanted = {spelled(condition, known, "condition") for condition in settings.conditions}
    return [index for index, r in enumerate(recordings) if r.condition in wanted]


def _read(file: SignalFile, row: Row) -> Placed:
    signal = file.read(row.signal, row.recording.sensor)
    stated, found = row.recording.source_rate, signal.sample_rate
    if not stated and not found:
        raise UserError(f"{file.path} does not tell its rate. Fill in sample_rate, in Hz.")
    if signal.contradicts(stated):
        how = "is named as a CWRU record taken at" if signal.rpm else "states"
        raise UserError(
            f"sample_rate is {stated:g}, but {file.path} {how} {found:g} Hz. Correct the one "
            "that is wrong."
        )
    recording = row.recording.model_copy(update={"source_rate": stated or found})
    return f"{row.place} ({recording.name})", recording, signal.samples


def checked(
    what: str, key: object, signals: Iterable[Placed], problems: list[str], settings: Settings
) -> Dataset:
    """Prepare the signals, unless they, or reading them, add up to any `problems`."""
    recipe = Recipe("own", CREDIT, settings.sample_rate)

    def sound() -> Iterator[Decoded]:
        recordings = []
        first: dict[str, tuple[str, str]] = {}
        for place, described, raw in signals:
            recording, samples = decoded(described, raw)
            if flaw := _flaw(samples) or _repeat(recording, first.get(recording.checksum)):
                problems.append(f"{place} {flaw}")
            first.setdefault(recording.checksum, (place, recording.label))
            recordings.append(recording)
            if not problems:
                yield recording, samples
            del raw, samples
        if problems:
            unsuited = (
                protocol_problems(lay_out(recipe, recordings), settings) if recordings else []
            )
            refuse(what, [*problems, *unsuited])

    return prepared(key, recipe, sound)


def _flaw(samples: np.ndarray) -> str | None:
    if len(samples) < 2:
        return f"has {len(samples)} samples. Remove it."
    low, high = samples.min(), samples.max()
    if not np.isfinite([low, high]).all():
        bad = ~np.isfinite(samples)
        return (
            f"has NaN, empty or infinite values ({bad.sum()}, the first at sample "
            f"{bad.argmax() + 1}). Mend the signal, or remove it."
        )
    if low == high:
        return f"is constant ({low:g}). Check the sensor and the signal chosen, or remove it."
    return None


def _repeat(recording: Recording, earlier: tuple[str, str] | None) -> str | None:
    if earlier is None:
        return None
    place, label = earlier
    how = (
        "twice" if label == recording.label else f"under two labels, {label} and {recording.label}"
    )
    return f"is the same signal as {place}, listed {how}. Remove one."
