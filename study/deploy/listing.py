"""The recordings that a path on the command line stands for: a file, a folder or a manifest."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from study.core.errors import UserError, few
from study.core.recording import POOLED
from study.deploy.inputs import Facts, Source
from study.signals.folders import files_under
from study.signals.readers import SUFFIXES, suffix_of
from study.sources.own import MANIFEST_SUFFIXES, manifest_in
from study.sources.own.manifest import NOTE_COLUMNS, Row, read_manifest
from study.sources.own.sheet import column_names, read_table

HEAD_BYTES = 16_384

Say = Callable[[str], None]


def sources_of(path: Path, facts: Facts, sensor: str, say: Say, refuse: Say) -> list[Source]:
    """`facts` fill what a manifest leaves empty. Its faulty rows go to `refuse`."""
    if not path.is_dir():
        if is_manifest(path):
            return _listed(path, facts, sensor, say, refuse)
        return [Source(str(path), ((path, facts),))]
    if manifest := manifest_in(path):
        say(f"Reading the files that {manifest} lists.")
        return _listed(manifest, facts, sensor, say, refuse)
    files = [file for file in files_under(path) if _is_signal_file(file)]
    if not files:
        raise UserError(f"{path} holds no {', '.join(SUFFIXES)} file.")
    return [Source(str(file), ((file, facts),)) for file in files]


def _is_signal_file(path: Path) -> bool:
    is_about_signals = path.name.lower().startswith(("readme", "license", "licence", "~$"))
    return suffix_of(path) in SUFFIXES and not is_about_signals and not is_manifest(path)


def is_manifest(path: Path) -> bool:
    """Whether it is a table with a column of paths, and not a signal under a `File name` line."""
    if path.suffix.lower() not in MANIFEST_SUFFIXES or not path.is_file():
        return False
    try:
        if not path.suffix.lower().startswith(".xls"):
            with path.open("rb") as file:
                # The zeros are those of UTF-16. This spares parsing each signal file twice.
                head = file.read(HEAD_BYTES).replace(b"\0", b"").lower()
            if b"path" not in head and b"file" not in head:
                return False
        header, rows = read_table(path, labelled=False)
    except (UserError, OSError):
        return False
    column = column_names(header).index("path")
    cells = ["".join(row[column : column + 1]) for row in rows.values()]
    files = [c for c in cells if suffix_of(Path(c)) in SUFFIXES or _is_file(path.parent / c)]
    return 2 * len(files) >= len(cells)


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # A cell may be too long for a name.
        return False


def _listed(path: Path, facts: Facts, sensor: str, say: Say, refuse: Say) -> list[Source]:
    listing = read_manifest(path, labelled=False)
    if listing.ignored:
        say(f"Ignoring these columns of {path}: {', '.join(listing.ignored)}.")
    for problem in listing.problems:
        refuse(f"{path}: {problem}")
    sensors, rows = sensor.split("+"), listing.rows
    wanted = [row for row in rows if row.fields["sensor"].lower() in sensor.lower().split("+")]
    if wanted and len(wanted) < len(rows) and sensor != POOLED:
        others = few(row.recording.sensor for row in rows if row not in wanted)
        say(f"This model reads {sensor}, so the rows of {path} for {others} are left out.")
        rows = wanted
    uses = Counter(row.path for row in rows)
    if len(sensors) == 1 or not wanted:
        return [Source(_name(path, r, uses[r.path] > 1), (_file(r, facts),)) for r in rows]

    recordings: dict[str, dict[str, Row]] = defaultdict(dict)
    for row in rows:
        recordings[row.recording.name][row.recording.sensor.lower()] = row
    sources = []
    for name, by_sensor in recordings.items():
        if lacking := [one for one in sensors if one.lower() not in by_sensor]:
            refuse(f"{path} has no row of {name} for {few(lacking)}, which this model reads too.")
        else:
            files = tuple(_file(by_sensor[one.lower()], facts) for one in sensors)
            sources.append(Source(str(path.parent / name), files))
    return sources


def _name(manifest: Path, row: Row, is_shared: bool) -> str:
    """The file as seen from here, and which of its signals if several rows read it."""
    file = manifest.parent / row.fields["path"].replace("\\", "/")
    name = str(row.path if row.fields["path"].startswith("~") else file)
    if is_shared:
        return f"{name}:{row.signal or row.fields['sensor'] or row.place}"
    return name


def _file(row: Row, given: Facts) -> tuple[Path, Facts]:
    recording, geometry = row.recording, row.recording.geometry
    stated = {
        "signal": row.signal,
        "sample_rate": recording.source_rate,
        "rpm": recording.rpm,
        "geometry": list(geometry.model_dump().values()) if geometry else None,
        "windows_in": row.fields["windows_in"],
        "labels_in": ",".join(row.fields[name] for name in NOTE_COLUMNS if row.fields[name]),
        "sensor": row.fields["sensor"],
    }
    return row.path, replace(given, **{name: value for name, value in stated.items() if value})  # type: ignore[arg-type]
