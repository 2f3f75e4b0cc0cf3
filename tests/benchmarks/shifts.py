"""How often a model is confidently wrong on shifted signals, without and with the guard.

FOLDER holds the studies `quick`, on CWRU, and `cross-rig`, on the five rigs. A file is `wrong` if
its fault type is, at a confidence of 0.9 or more. `_unchecked` columns are of the same model
without the guard.
"""

from collections import Counter
from pathlib import Path

import click
import numpy as np
import pandas as pd
import torch

from study.core.labels import fault_name, faults_of
from study.core.recording import POOLED, context_of
from study.deploy.answering import Answering
from study.deploy.inputs import Input
from study.deploy.predictor import Predictor, Question
from study.deploy.verdict import UNKNOWN, Scores
from study.plan.whole import make_plan
from study.settings.files import resolve
from study.training.guard.checks import Guard
from study.training.guard.fitting import statistics
from study.training.guard.grouping import grouping_of
from study.training.restore import _loaded, architecture_of
from study.training.signals import Signals
from tests.benchmarks import shift_cases
from tests.benchmarks.shift_cases import FAMILIAR, Case

CONFIDENT = 0.9
MODELS = (
    "quick/swdcnn/FE,quick/swdcnn/DE,quick/wdcnn/DE,quick/envelope-rf/DE,quick/ordernet/DE,"
    "quick/ordernet/FE,quick/unseen-bearings/ordernet/pooled,quick/unseen-bearings/combnet/pooled,"
    "cross-rig/combnet/pooled"
)


def counts(predictor, cases):
    inputs = [Input("", [case.samples], case.rate) for case in cases]
    questions = [
        Question(given, [case.rpm, *case.geometry], predictor.starts(given))
        for given, case in zip(inputs, cases, strict=True)
    ]
    found = Counter(files=len(cases))
    for case, (_, scores) in zip(cases, predictor.answers(questions), strict=True):
        unchecked = Scores(scores.starts, scores.rate, scores.probabilities)
        for suffix, these in (("_unchecked", unchecked), ("", scores)):
            verdict = predictor.judge.verdict(these)
            if verdict.label == UNKNOWN:
                found.update([UNKNOWN, f"because {verdict.reason}"])
            elif fault_name(faults_of(verdict.label)) == case.truth:
                found[f"right{suffix}"] += 1
            elif verdict.confidence >= CONFIDENT:
                found[f"wrong{suffix}"] += 1
    return found


def on_unseen(predictor, preset, data):
    """The deployed model has seen every bearing. So each fold's final answers for its test
    bearings or rig, behind a guard that is fitted on that fold's training windows."""
    study, name = predictor.deployed.study, predictor.cell.architecture
    settings = resolve(preset, {"data": data, "architectures": name})
    task = next(t for t in make_plan(settings, study.path).tasks if t.name == predictor.cell.task)
    signals, shape = Signals(task.dataset.samples, torch.device("cpu")), predictor.model.task
    grouping = grouping_of(study.manifest.task(task.name), POOLED)
    found = Counter()
    for fold in task.division.folds:
        wanted = task.name, name, fold.name
        cell = next(c for c in study.manifest.cells if (c.task, c.architecture, c.fold) == wanted)
        model = _loaded(study, cell, study.finals_of(cell)[0], architecture_of(cell))
        (split,) = fold.finals
        guard = Guard(shape, statistics(signals, split.train, shape, grouping), predictor.reads)
        predictor.answering = Answering(model, predictor.deployed.calibrate, guard).eval()
        cases = []
        for index in np.unique(split.tests[0][1].recordings):
            recording = task.dataset.info.recordings[index]
            rpm, *geometry = context_of(recording)
            signal = np.array(task.dataset.signal(index))
            cases.append(Case(signal, shape.sample_rate, rpm, tuple(geometry), recording.fault))
        found += counts(predictor, shift_cases.last(cases))
    return found


def rows_of(folder, root, model, rigs):
    preset, *task, arch, sensor = model.split("/")
    predictor = Predictor(folder / preset, arch, sensor, *task)
    if predictor.guard is None:
        raise click.ClickException(f"{model} has no guard. Run the study's command again.")
    pooled, cwru = sensor == POOLED, root / "cwru"
    heard = "DE" if pooled else sensor
    cases = {} if pooled else shift_cases.familiar(cwru, heard, predictor.model.task.window)
    cases |= (
        shift_cases.other_records(cwru, heard, pooled) | rigs | shift_cases.altered(cwru, heard)
    )
    trained_rigs = ("MFPT", "XJTU-SY", "HIT-SM") if preset == "cross-rig" else ()
    found = {s: counts(predictor, its) for s, its in cases.items() if s not in trained_rigs}
    if trained_rigs:
        sources = [str(cwru), "hit_sm", str(root / "mfpt.csv"), str(root / "xjtu.csv")]
        found = {"unseen rigs": on_unseen(predictor, preset, sources)} | found
    elif pooled:
        found = {"unseen bearings": on_unseen(predictor, preset, str(cwru))} | found
    found["all shifts"] = sum((c for shift, c in found.items() if shift not in FAMILIAR), Counter())
    for shift, counted in found.items():
        columns = "files", "right_unchecked", "wrong_unchecked", "right", "wrong", UNKNOWN
        reasons = [f"{k[8:]} {n}" for k, n in counted.most_common() if k.startswith("because ")]
        row = {"model": model, "shift": shift} | {column: counted[column] for column in columns}
        yield row | {"reasons": "; ".join(reasons)}


@click.command(help=__doc__)
@click.argument("folder", type=Path)
@click.option("--data", type=Path, required=True, help="The folder with cwru/, mfpt.csv and more.")
@click.option("--models", default=MODELS, help="Each is STUDY/[TASK/]ARCH/SENSOR.")
@click.option("--out", type=Path, help="A CSV file for the table.")
def main(folder, data, models, out):
    rigs, tables = shift_cases.other_rigs(data), []
    for model in models.split(","):
        tables.append(pd.DataFrame(rows_of(folder, data, model, rigs)))
        print(model, tables[-1].drop(columns="model").to_string(index=False), sep="\n", flush=True)
    if out:
        pd.concat(tables).to_csv(out, index=False)


if __name__ == "__main__":
    main()
