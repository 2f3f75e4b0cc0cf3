"""Reading the signals that a manifest lists."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from study.core.dataset import Dataset
from study.core.errors import UserError
from study.settings.sections import Settings
from study.signals.prepared import stamp
from study.signals.readers import SignalFile, open_signals
from study.sources.own.manifest import Row, read_manifest
from study.sources.own.signals import Placed, checked, kept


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
