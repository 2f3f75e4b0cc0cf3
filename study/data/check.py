"""What a folder or a manifest holds, and which protocols it allows."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from study.core.errors import UserError
from study.data.load import MANIFEST_SUFFIXES, load
from study.data.problems import protocol_problems, refuse
from study.settings.sections import Settings
from study.sources.cwru.catalogue import catalogue
from study.sources.cwru.folder import Say, copy_remarks
from study.sources.cwru.scan import Found, best_copies, scan
from study.sources.own.files import load_manifest
from study.sources.own.template import write_manifest
from study.store.records import DataInfo, Recording

PROTOCOLS = ("time", "random", "load", "bearing")


def check(source: str, window: int, out: Path | None, say: Say) -> None:
    path, settings = Path(source).expanduser(), Settings(data=source, window=window)
    if path.is_file() and path.suffix.lower() in MANIFEST_SUFFIXES:
        info = load_manifest(path, settings, say).info
        _report(info, settings, lambda _: info, say)
        if all(protocol_problems(info, _under(settings, name)) for name in PROTOCOLS):
            refuse(source, protocol_problems(info, settings))
        return
    if path.is_dir() and source.lower() not in ("cwru", "simulated"):
        files = scan(path)
        usual = path / "manifest.csv"
        if not out and any(found.records for found in files):
            _list_records(files, say)
        elif not out and usual.is_file():
            say(f"Checking {usual}.")
            return check(str(usual), window, None, say)
        else:
            return write_manifest(path, out or usual, say)
    info = load(settings, download=False).info
    _report(info, settings, lambda variant: load(variant, download=False).info, say)


def _under(settings: Settings, protocol: str, labels: str = "classes") -> Settings:
    return settings.model_copy(update={"protocol": protocol, "labels": labels})


def _list_records(files: list[Found], say: Say) -> None:
    copies = best_copies(files)
    official = sum(found.official for found in copies.values())
    say(f"{len(copies)} of the {len(catalogue())} CWRU records, {official} as official files:")
    for number, found in sorted(copies.items()):
        entry, sensors = catalogue()[number], list(found.records[number])
        facts = [f"{entry.sample_rate // 1000} kHz", " ".join(sensors)]
        facts += copy_remarks(entry, found, sensors[0])
        say(f"  {entry}: {found.path} ({'; '.join(facts)})")
    for found in files:
        if found.damaged:
            say(f"Cut off or damaged: {found.path}")
    say("")


def _report(
    info: DataInfo, settings: Settings, info_for: Callable[[Settings], DataInfo], say: Say
) -> None:
    filtered = f", low-passed at {info.low_pass:g} Hz as rates are mixed" if info.low_pass else ""
    say(f"{info.credit}: {len(info.recordings)} signals at {info.sample_rate} Hz{filtered}.\n")
    rows = list(_summary(info))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say("  ".join(cell.ljust(n) for cell, n in zip(row, widths, strict=True)).rstrip())
    say("")
    for heading, recordings in (("Note", info.recordings), ("Missing", info.missing)):
        by_remark = defaultdict(list)
        for recording in recordings:
            for remark in recording.remarks:
                by_remark[remark].append(f"{recording.name} {recording.sensor}")
        for remark, names in by_remark.items():
            say(f"{heading}: {_few(names, 12)}: {remark}.")
    say(f"Protocols, at a window of {settings.window}:")
    for protocol in PROTOCOLS:
        say(f"  {protocol}: {_verdict(settings, protocol, info_for)}")


def _verdict(settings: Settings, protocol: str, info_for: Callable[[Settings], DataInfo]) -> str:
    causes = []
    for labels in ("classes", "types", "flags") if protocol == "bearing" else ("classes",):
        variant = _under(settings, protocol, labels)
        try:
            problems = protocol_problems(info_for(variant), variant)
        except UserError as error:
            problems = [str(error)]
        if not problems:
            return "possible" if labels == "classes" else f"possible with --set labels={labels}"
        causes.append(problems[0] + f" ({len(problems) - 1} more)" * (len(problems) > 1))
    return f"not possible. {causes[0]}"


def _summary(info: DataInfo) -> Iterator[Sequence[str]]:
    yield (
        "label",
        "sensor",
        "signals",
        "seconds",
        "shortest",
        "Hz",
        "conditions",
        "bearings",
        "fault",
    )
    groups: dict[tuple[str, str], list[Recording]] = defaultdict(list)
    for recording in info.recordings:
        groups[recording.label, recording.sensor].append(recording)
    for (label, sensor), group in groups.items():
        seconds = [recording.length / info.sample_rate for recording in group]
        yield (
            label,
            sensor,
            str(len(group)),
            f"{sum(seconds):.2f}",
            f"{min(seconds):.2f}",
            _few([f"{r.source_rate:g}" for r in group]),
            _few([r.condition for r in group if r.condition]),
            str(len({r.bearing for r in group} - {None}) or "-"),
            _few([r.fault for r in group if r.fault]),
        )


def _few(words: Sequence[str], shown: int = 5) -> str:
    distinct = list(dict.fromkeys(words))
    more = f" and {len(distinct) - shown} more" if len(distinct) > shown else ""
    return ", ".join(distinct[:shown]) + more or "-"
