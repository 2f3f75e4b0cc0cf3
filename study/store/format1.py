"""Reading folders of format 1 as today's records. Nothing here writes.

Format 1 stored one flat set of settings and left their meaning to the code. That meaning is
spelled out here as it was, so this file names the sources, protocols and methods of that time.
"""

from typing import Any

from study.core.cards import MethodCard, ProtocolCard
from study.core.record import Caveat
from study.core.recording import DataInfo
from study.core.split import CONDITIONS, HELD_OUT, NOISE, Group, Suite
from study.store.manifest import Cell, Manifest
from study.store.tasks import FINAL_TRAIN, TRAIN, TUNING, VALIDATION, StoredTask

Fields = dict[str, Any]

_RECIPE = (
    *("epochs", "batch_size", "schedule", "augment_noise"),
    *("precision", "objective", "test_curve", "seed"),
)
_TASK = ("labels", "exclude", "conditions", "protocol", "window", "noise", "validation_noise")
_IN_TIME = ("train_conditions", "fractions", "windows", "shift", "refit")
_USED = {
    "time": _IN_TIME,
    "load": _IN_TIME,
    "random": ("train_conditions", "fractions", "refit"),
    "bearing": ("folds", "windows", "shift"),
    "vieira": ("folds", "windows", "shift"),
}
_PLAIN = MethodCard(
    name="erm", suffix="", sentence="Networks minimised the cross-entropy of the training labels."
)
_ADABN = MethodCard(
    name="adabn",
    suffix="+adabn",
    sentence="Rows marked +adabn re-estimated batch norm on unlabelled test data.",
    target_data=True,
)
_SIMULATED = Caveat(
    tag="Simulated",
    sentence="The signals are simulated. These scores say nothing about real bearings.",
)
_DEVELOPMENT = "The figures of ordernet are development scores"


def manifest_from(old: Fields) -> Manifest:
    settings, task = old["settings"], _task(old)
    return Manifest(
        name=settings["name"],
        description=settings["description"],
        recipe=_without_none({key: settings[key] for key in _RECIPE}) | {"tune_for": "held-out"},
        tasks=(task,),
        methods=(_PLAIN, _ADABN) if settings["adabn"] else (_PLAIN,),
        cells=tuple(_cell(cell, task, settings["adabn"]) for cell in old["cells"]),
        adapted_in_format_1={_ADABN.name: "1"} if settings["adabn"] else {},
        requested=settings,
        rank_by=settings["rank_by"],
        published=settings["published"],
        **{key: old[key] for key in ("state", "versions", "hardware", "device_kind")},
    )


def final_from(old: Fields, manifest: Manifest) -> Fields:
    """A line of `finals.jsonl`. Such lines stay as they are when a study is extended."""
    task = manifest.tasks[0]
    slot = old["cell"].rpartition("@")[0]
    fold = next((cell.fold for cell in manifest.cells if cell.slot == slot), "")
    suites = [_suite(suite, task, fold) for suite in old["suites"]]
    return old | {"suites": suites, "adapted": manifest.adapted_in_format_1}


def is_old_final(fields: Fields) -> bool:
    return any("kind" in suite for suite in fields.get("suites", ()))


def _without_none(fields: Fields) -> Fields:
    return {key: value for key, value in fields.items() if value is not None}


def _task(old: Fields) -> StoredTask:
    settings, data = old["settings"], _data(old["data"], old["settings"])
    used = (*_TASK, *_USED[settings["protocol"]])
    parts = {overlap["parts"][1] for overlap in old["audit"]}
    groups = []
    if any(part.startswith("load ") for part in parts):
        groups.append(Group(name=CONDITIONS, title="Unseen loads", column="unseen_load"))
    if settings["noise"]:
        groups.append(Group(name=NOISE, title="Noise", column="noise"))
    trained = (TRAIN, VALIDATION, FINAL_TRAIN, TUNING)
    return StoredTask(
        name=data.source,
        location=settings["data"],
        settings=_without_none({key: settings[key] for key in used})
        | {"sample_rate": data.sample_rate},
        data=data,
        labels=old["labels"],
        multilabel=settings["labels"] == "flags",
        window=settings["window"],
        protocol=_card(settings, data),
        groups=tuple(groups),
        audit=tuple(overlap for overlap in old["audit"] if overlap["parts"][0] in trained),
        notes=old["notes"],
    )


def _data(old: Fields, settings: Fields) -> DataInfo:
    fields = old | {key: list(map(_recording, old[key])) for key in ("recordings", "missing")}
    if old["source"] != "own":
        first = min(settings["conditions"] or "0")
        fields |= {"private": False, "catalogued": True, "usual_sensors": ["DE", "FE"]}
        fields |= {"condition_word": "load", "usual_train_conditions": [first]}
    if old["source"] == "simulated":
        fields["caveat"] = _SIMULATED
    return DataInfo.model_validate(fields)


def _recording(old: Fields) -> Fields:
    fields = dict(old)
    if fault := fields.pop("fault"):
        fields["faults"] = () if fault == "normal" else (fault,)
    return fields


def _card(settings: Fields, data: DataInfo) -> ProtocolCard:
    name = settings["protocol"]
    shares = ":".join(f"{100 * share:.3g}" for share in settings["fractions"])
    trained = settings["train_conditions"] or data.usual_train_conditions
    where = f" Training uses load {', '.join(trained)}." if trained else ""
    by_bearing = {"title": "Unseen bearings", "unit": "bearing", "apart": ("samples", "bearings")}
    cards: dict[str, Fields] = {
        "time": {
            "title": "Held-out time",
            "sentence": "Each recording is cut in time into training, validation and test "
            f"({shares}) before windowing, so no sample is in two parts.{where}",
        },
        "random": {
            "title": "Shuffled windows",
            "sentence": "Windows without overlap are dealt at random into training, validation "
            f"and test ({shares}).{where}",
            "caveat": Caveat(
                tag="Optimistic",
                sentence="Training and test windows are shuffled from the same recordings.",
            ),
        },
        "load": {
            "title": "All load pairs",
            "sentence": "Models are trained and tuned on some loads, and tested on each of the "
            f"others.{where if settings['train_conditions'] else ''}",
            "apart": ("samples", "conditions"),
        },
        "bearing": {
            **by_bearing,
            "sentence": "No physical bearing is both trained on and tested. Each outer fold has "
            "a search of its own, which sees only that fold's training bearings.",
        },
        "vieira": {
            **by_bearing,
            "sentence": "Within each split, no physical bearing is both trained on and tested. "
            "One search, on splits of the same bearings, serves all splits: it is not nested.",
            "caveat": Caveat(
                tag="Not nested",
                sentence="Settings were tuned on bearings that are also tested, as in the "
                "publication.",
            ),
            "nested": False,
        },
    }
    return ProtocolCard(name=name, **cards[name])


def _cell(old: Fields, task: StoredTask, adabn: bool) -> Cell:
    splits = {o.split for o in task.audit if (o.sensor, o.fold) == (old["sensor"], old["fold"])}
    caveats = [note for note in task.notes if note.startswith(_DEVELOPMENT)]
    return Cell(
        **old,
        task=task.name,
        method=_PLAIN.name,
        slot="/".join(filter(None, (old["architecture"], old["sensor"], old["fold"]))),
        splits=max(len(splits), 1),
        adapted={_ADABN.name: "1"} if adabn and not old["reference"] else {},
        caveat=caveats[0] if caveats and old["architecture"] == "ordernet" else None,
    )


def _suite(old: Fields, task: StoredTask, fold: str) -> Suite:
    name, kind = old["name"], old["kind"]
    if kind == HELD_OUT:
        return Suite(name=name, title=task.protocol.title)
    if kind == NOISE:
        column = f"noise_{old['snr']:g}"
        return Suite(
            name=name, title=name, group=NOISE, column=column, headline=False, snr=old["snr"]
        )
    across = task.protocol.name == "load"
    return Suite(
        name=name,
        title=name.replace("load", "Load", 1),
        group=CONDITIONS,
        column=f"load_{old['condition']}",
        headline=across,
        condition=old["condition"],
        trained_on=fold if across and fold else None,
    )


def has_wrong_geometry(manifest: Manifest) -> bool:
    """Format 1 gave the fan-end sensor that end's geometry, even for a fault at the drive end."""
    data = manifest.tasks[0].data
    at_drive_end = [r for r in data.recordings if r.faults and str(r.bearing).startswith("DE-")]
    return data.source in ("cwru", "simulated") and len({r.geometry for r in at_drive_end}) > 1


def with_right_geometry(manifest: Manifest, first_free_trial: int) -> Manifest:
    """The study as it goes on: the cells that may have read the wrong geometry start afresh."""
    task = manifest.tasks[0]
    recordings = task.data.recordings
    right = next(r.geometry for r in recordings if r.sensor == "DE")
    update = {"geometry": right}
    mended = tuple(
        r.model_copy(update=update if r.faults else update | {"bearing": "DE-healthy"})
        for r in recordings
    )
    retired = {
        cell.key: first_free_trial
        for cell in manifest.cells
        if cell.sensor.split("+")[0] in ("FE", "pooled")
        and (cell.source or cell.architecture in ("envelope-rf", "ordernet"))
    }
    task = task.model_copy(update={"data": task.data.model_copy(update={"recordings": mended})})
    return manifest.model_copy(update={"tasks": (task,), "retired": retired})
