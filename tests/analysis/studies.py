"""Made-up studies, written through the store, whose true scores the tests know."""

import itertools
from dataclasses import replace

import numpy as np

from study.core.recording import DataInfo, Geometry, Recording
from study.core.split import Group, Suite
from study.plan.cells import chosen_methods
from study.report.reports import StudyReport
from study.settings.sections import Recipe, Settings, TaskSettings
from study.sources.simulated import CAVEAT
from study.splitting.protocol import find_protocol
from study.store.folder import Study
from study.store.manifest import Cell, Manifest
from study.store.predictions import Predictions
from study.store.records import Epoch, Final, Trial
from study.store.tasks import Overlap, StoredTask
from study.store.writer import open_for_writing

FLAGS = ("inner", "outer", "ball")
FAULTS = ("normal", *FLAGS)
RATE = 12000
GEOMETRY = Geometry(bpfi=5.4152, bpfo=3.5848, bsf=2.3567, ftf=0.39828)
SKILLS = {"good": 3.5, "twin": 3.5, "weak": 1.0}
SPACE = {
    "lr": {"default": 1e-3, "low": 1e-4, "high": 1e-1, "log": True},
    "dropout": {"default": 0.1, "low": 0.0, "high": 0.5},
    "width": {"default": 0.25, "choices": [0.25, 0.5]},
    "kind": {"default": "plain", "choices": ["plain", "gated"]},
}


def report_of(study):
    """The analysis of a study's first task."""
    return StudyReport(study).task()


def leaderboard(study):
    return StudyReport(study).leaderboard()


def make_recordings(sensors, labels):
    """Three bearings a fault and loads 0-2. FE lacks load 2, and one copy is short."""
    return tuple(
        Recording(
            name=f"{label}-{size}-{load}",
            sensor=sensor,
            label=label,
            faults=() if fault == "normal" else (fault,),
            bearing=f"{fault}-{size}",
            condition=load,
            rpm=1800,
            geometry=GEOMETRY,
            source_rate=RATE,
            checksum="0123456789abcdef" * 4,
            length=10 * RATE,
            remarks=("a shorter copy",) if (fault, size, load) == ("normal", 0, "1") else (),
        )
        for sensor in sensors
        for label, fault in zip(labels, FAULTS, strict=True)
        for size in range(3)
        for load in "012"
        if (sensor, load) != ("FE", "2")
    )


def make_trial(cell, index, number, rng, epochs, status=None):
    settings = {name: one["default"] for name, one in SPACE.items()}
    if number:
        settings = {
            "lr": 10 ** rng.uniform(-4, -1),
            "dropout": rng.uniform(0, 0.5),
            "width": float(rng.choice([0.25, 0.5])),
            "kind": str(rng.choice(["plain", "gated"])),
        }
    status = status or ("pruned" if number % 4 == 3 else "complete")
    score = 0.97 - 0.1 * abs(np.log10(settings["lr"]) + 2.3) + rng.uniform(0, 0.01)
    done = {"complete": epochs, "pruned": 1, "failed": 0}[status]
    curve = [score * (1 - 0.5**e) / (1 - 0.5**epochs) for e in range(1, done + 1)]
    return Trial(
        cell=cell.key,
        trial=index,
        number=number,
        status=status,
        settings=settings,
        seed=index,
        curve=[Epoch(epoch=e, score=s, loss=1 - s) for e, s in enumerate(curve, 1)],
        objective=curve[-1] if curve else None,
        score=curve[-1] if curve else None,
        epochs=done,
        seconds=1.8,
        started=1.7e9 + index,
        finished=1.7e9 + index + 1.8,
        node="node",
        worker=str(index % 2),
        error="Traceback:\n  line 3\nValueError: no such layer" if status == "failed" else None,
    )


def make_predictions(manifest, chosen, skill, rng, windows):
    recording = np.repeat(chosen, windows)
    fault = np.array([FAULTS.index(manifest.tasks[0].data.recordings[i].fault) for i in recording])
    logits = skill * np.eye(4)[fault] + rng.normal(size=(len(fault), 4))
    if manifest.tasks[0].multilabel:
        target, answer = np.eye(4, dtype=int)[fault, 1:], 1 / (1 + np.exp(1 - logits[:, 1:]))
    else:
        target, answer = fault, np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    perfect = np.eye(4)[fault][:, -answer.shape[1] :]
    return Predictions(
        recording=recording,
        position=np.zeros(len(fault), int),
        target=target,
        probabilities=answer.astype(np.float32),
        adapted={"adabn": perfect} if manifest.requested["adabn"] else {},
        features=logits,
    )


def noise_suite(snr):
    name = f"{snr:g} dB"
    return Suite(
        name=name, title=name, group="noise", column=f"noise_{snr:g}", headline=False, snr=snr
    )


def make_suites(manifest, cell, split):
    """Each suite, with the recordings that it tests."""
    settings = Settings(**manifest.requested)
    own = {i: r for i, r in enumerate(manifest.tasks[0].data.recordings) if r.sensor == cell.sensor}
    trained = cell.fold if settings.protocol == "load" else "0"
    suites, own_suite = {}, Suite(name="held-out", title=manifest.tasks[0].protocol.title)
    if manifest.tasks[0].protocol.unit != "seed":
        sizes = np.random.default_rng(int(split)).integers(3, size=4) if split else [cell.fold] * 4
        tested = {f"{fault}-{size}" for fault, size in zip(FAULTS, sizes, strict=True)}
        suites[own_suite] = [i for i, r in own.items() if r.bearing in tested]
    else:
        for load in sorted({r.condition for r in own.values()}):
            suite = Suite(
                name=f"load {load}",
                title=f"Load {load}",
                group="load",
                column=f"load_{load}",
                headline=settings.protocol == "load",
                condition=load,
                trained_on=cell.fold or None,
            )
            if load == trained:
                suite = own_suite
            if load != trained or settings.protocol != "load":
                suites[suite] = [i for i, r in own.items() if r.condition == load]
    first = next(iter(suites.values()))
    return suites | {noise_suite(s): first for s in settings.noise}


def make_study(
    path,
    skills=SKILLS,
    sensors=("DE", "FE"),
    names=FAULTS,
    splits=("",),
    broken=(),
    stop_after=None,
    windows=8,
    **changes,
):
    """`broken` architectures fail every trial. `stop_after` cuts each cell's finals short."""
    settings = Settings(
        **{"name": "made-up", "protocol": "time", "epochs": 3, "finals": 5, **changes}
    )
    folds = {"load": "01", "bearing": "012", "recording": "012"}.get(settings.protocol, [""])
    methods = chosen_methods(settings)
    cells = [
        Cell(
            task="made-up",
            architecture=architecture,
            method="erm",
            sensor=sensor,
            fold=fold,
            slot="/".join(filter(None, (architecture, sensor, fold))),
            fingerprint="f",
            space=SPACE,
            trials=settings.trials,
            finals=settings.finals * len(splits),
            splits=len(splits),
            adapted={method.name: "1" for method in methods if not method.trains},
            reference=architecture.startswith("probe"),
        )
        for architecture, sensor, fold in itertools.product(skills, sensors, folds)
    ]
    recordings = make_recordings(sensors, names)
    data = DataInfo(
        source="simulated",
        credit="Made up",
        caveat=CAVEAT,
        private=False,
        condition_word="load",
        usual_train_conditions=("0",),
        sample_rate=RATE,
        recordings=recordings,
    )
    where = {"sensor": sensors[0], "fold": folds[0], "split": splits[0]}
    groups = [Group(name="noise", title="Noise", column="noise")] if settings.noise else []
    card = find_protocol(settings.protocol).card(settings, data)
    if card.unit == "seed":
        groups.insert(0, Group(name="load", title="Unseen loads", column="unseen_load"))
    task = StoredTask(
        name="made-up",
        location=settings.data,
        settings=settings.model_dump(
            mode="json", include=set(TaskSettings.model_fields), exclude_none=True
        ),
        data=data,
        labels=FLAGS if settings.labels == "flags" else names,
        multilabel=settings.labels == "flags",
        window=settings.window,
        protocol=card,
        groups=groups,
        audit=[Overlap(**where, parts=("train", "test"), samples=0, recordings=4, bearings=4)],
    )
    manifest = Manifest(
        name=settings.name,
        description=settings.description,
        recipe=settings.model_dump(
            mode="json", include=set(Recipe.model_fields), exclude_none=True
        ),
        tasks=[task],
        methods=[method.card for method in methods],
        cells=cells,
        requested=settings.model_dump(mode="json"),
        rank_by=settings.rank_by,
        focus=settings.focus,
        show_signals=settings.show_signals,
        published=[figure.model_dump(exclude={"data"}) for figure in settings.published],
        versions={"torch": "2.13.0"},
    )
    rng, numbers = np.random.default_rng(0), itertools.count()
    with open_for_writing(path, manifest) as writer:
        for number, cell in itertools.product(range(settings.trials), cells):
            status = "failed" if cell.architecture in broken else None
            writer.add_trial(make_trial(cell, next(numbers), number, rng, settings.epochs, status))
        for cell in filter(writer.best, cells):
            runs = list(itertools.product(range(settings.finals), splits))
            for repeat, split in runs[:stop_after]:
                add_final(writer, cell, repeat, split, skills[cell.architecture], rng, windows)
        time = np.arange(RATE) / RATE
        ringing = np.sin(2 * np.pi * 3000 * time) * np.exp(-800 * (time % (1 / (30 * 5.4152))))
        firsts = {(r.sensor, r.label): i for i, r in reversed(list(enumerate(recordings)))}
        writer.add_excerpts(task, {i: ringing + rng.normal(0, 0.1, RATE) for i in firsts.values()})
        parts = {"train": (0, 72000), "validation": (72000, 96000), "test": (96000, 120000)}
        spans = {part: np.array([[i, *ends] for i in (0, 9)]) for part, ends in parts.items()}
        writer.add_spans(task, {tuple(where.values()): spans})
        writer.update(state="complete" if stop_after is None else "partial")
    return Study(path)


def add_final(writer, cell, repeat, split, skill, rng, windows):
    best, suites = writer.best(cell), make_suites(writer.manifest, cell, split)
    slowness = 1 + writer.manifest.cells.index(cell) // 2
    tested = {"test_score": 0.5, "test_loss": 2.0} if writer.manifest.recipe["test_curve"] else {}
    final = Final(
        cell=cell.key,
        trial=best.trial,
        status="complete",
        settings=best.settings,
        seed=repeat,
        split=split,
        repeat=repeat,
        suites=list(suites),
        adapted=cell.adapted,
        curve=[replace(epoch, **tested) for epoch in best.curve],
        train_seconds=10 / slowness + rng.uniform(0, 0.1),
        parameters=1000 * slowness,
        latency_ms=0.1 * slowness,
        device="cpu",
    )
    hardness = {"held-out": 1, "load": 0.8, "noise": 0.6}
    predictions = {
        suite.name: make_predictions(
            writer.manifest, chosen, skill * hardness[suite.group], rng, windows
        )
        for suite, chosen in suites.items()
    }
    writer.add_final(final, predictions)
