"""Whole studies on a simulated clock, with the real schedule, sampler and store.

simulated_trials.py says where the scores and the times come from. A worker starts its next job
at once, so the figures are those of the schedule, without Ray's share. At the end comes
large_study.py, on the real clock.
"""

import heapq
import tempfile
from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from unittest import mock

import click
import numpy as np
from optuna.samplers import TPESampler
from scipy import stats

from study.core.rungs import rung_epochs
from study.plan.whole import make_plan
from study.search.resources import WorkerResources
from study.search.schedule import Schedule
from study.settings.files import resolve
from study.store.records import Epoch, Trial
from study.store.writer import open_for_writing
from study.training.spec import Progress
from tests.benchmarks.simulated_trials import TIMES, surface

ONE_CELL = {"architectures": "wdcnn", "sensors": "DE", "references": False, "finals": 0}


@dataclass
class Result:
    seconds: float
    busy: float
    """The share of the workers' time that went into results which the study uses."""
    discarded: float
    ceiling: float
    """How busy they would be if the study took only its longest trial and that cell's final."""
    informed: float
    pruned: float
    best: dict[str, float]
    """The best validation score of each ranked cell."""


@cache
def planned(preset, **changes):
    settings = resolve(preset, {"data": "simulated"}, changes)
    return make_plan(settings, Path(tempfile.gettempdir()) / "no-such-study")


def reports(job, times):
    """What the job would report, each with the seconds since its start."""
    spec, whole = job.spec, surface().seconds(job, times)
    if not isinstance(job.record, Trial):
        yield whole, Progress("complete", {"seconds": whole})
        return
    *early, last = surface().objectives(job)
    rungs = rung_epochs(spec.epochs) if job.work.plan.contestant.descends else ()
    stages = [*zip(rungs, early[len(early) - len(rungs) :], strict=True), (spec.epochs, last)]
    curve = ()
    for epoch, score in stages:
        seconds = whole * epoch / spec.epochs
        curve += (Epoch(epoch=epoch, score=score, objective=score),)
        fields = {"curve": curve, "score": score, "objective": score, "seconds": seconds}
        if epoch == spec.epochs:
            yield seconds, Progress("complete", fields)
        elif epoch in spec.rungs:
            yield seconds, Progress("running", fields)


def run_to_the_end(schedule, workers, times):
    """The seconds that it took, and how many trials TPE chose."""
    now, informed, events, order = 0.0, 0, [], count()
    sample, chosen = TPESampler.sample_relative, []

    def noting(*arguments):
        chosen.append(values := sample(*arguments))
        return values

    def wait_for_next(job, began, coming):
        seconds, progress = next(coming)
        heapq.heappush(events, (began + seconds, next(order), job, began, coming, progress))

    with mock.patch.object(TPESampler, "sample_relative", noting):
        while not schedule.finished:
            while len(events) < workers and (job := schedule.take(WorkerResources())):
                informed += any(chosen)
                chosen.clear()
                wait_for_next(job, now, reports(job, times))
            now, _, job, began, coming, progress = heapq.heappop(events)
            if schedule.report(job, progress):
                wait_for_next(job, began, coming)
    return now, informed


def simulate(plan, workers, times="narrow", seed=0, sampler="tpe"):
    settings = plan.settings.model_copy(update={"seed": seed, "sampler": sampler})
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("os.fsync"),
        open_for_writing(Path(folder), plan.manifest) as study,
    ):
        study.update(device_kind="cpu")
        seconds, informed = run_to_the_end(Schedule(study, plan.cells, settings), workers, times)
    cells, trials = plan.manifest.cells, study.trials
    used = [*trials, *(final for cell in cells for final in study.all_finals_of(cell))]
    used_seconds = sum(run.seconds for run in used)
    all_seconds = sum(run.seconds for run in (*trials, *study.finals))
    chain = max(
        max(trial.seconds for trial in study.trials_of(cell))
        + max((final.seconds for final in study.finals_of(cell)), default=0)
        for cell in cells
    )
    return Result(
        seconds=seconds,
        busy=used_seconds / workers / seconds,
        discarded=max(all_seconds - used_seconds, 0) / workers / seconds,
        ceiling=min(used_seconds / workers / chain, 1),
        informed=informed / len(trials),
        pruned=Counter(trial.status for trial in trials)["pruned"] / len(trials),
        best={cell.slot: study.best(cell).score for cell in cells if not cell.reference},
    )


def show(title, results):
    def mean(name):
        return np.mean([getattr(result, name) for result in results])

    print(
        f"{title:<44} {mean('seconds'):>7.0f} s  busy {mean('busy'):>4.0%} "
        f"(ceiling {mean('ceiling'):>4.0%}, discarded {mean('discarded'):.0%})  "
        f"TPE {mean('informed'):>3.0%}  pruned {mean('pruned'):>3.0%}",
        flush=True,
    )


def compare(results, baselines, name):
    """Paired by seed and cell. Each cell has draws and luck of its own."""
    pairs = zip(results, baselines, strict=True)
    gaps = [100 * (one.best[slot] - other.best[slot]) for one, other in pairs for slot in one.best]
    low, high = stats.ttest_1samp(gaps, 0).confidence_interval()
    print(
        f"    best validation score against {name}: {np.mean(gaps):+.2f} points "
        f"({low:+.2f} to {high:+.2f}, {len(gaps)} pairs)",
        flush=True,
    )


def small_cases(seeds):
    for title, plan, workers, repeats in (
        ("16 trials of one cell", planned("full", trials=16, **ONE_CELL), 16, 20 * seeds),
        ("quick", planned("quick"), 64, seeds),
    ):
        few = [simulate(plan, 2, seed=seed) for seed in range(repeats)]
        many = [simulate(plan, workers, seed=seed) for seed in range(repeats)]
        show(f"{title}, 2 workers", few)
        show(f"{title}, {workers} workers", many)
        compare(many, few, "2 workers")


def full_cases(seeds):
    plan = planned("full")
    few = [simulate(plan, 2, seed=seed) for seed in range(seeds)]
    show("full, 2 workers, narrow times", few)
    blind = [simulate(plan, 2, seed=seed, sampler="random") for seed in range(seeds)]
    show("full, 2 workers, random sampler", blind)
    compare(blind, few, "TPE")
    for times in TIMES:
        repeats = seeds if times == "narrow" else 1
        many = [simulate(plan, 256, times, seed) for seed in range(repeats)]
        show(f"full, 256 workers, {times} times", many)
        compare(many, few[:repeats], "2 workers")
    show("full, 64 workers, narrow times", [simulate(plan, 64)])


@click.command(help=__doc__)
@click.option("--seeds", default=3)
@click.option("--large/--no-large", default=True, help="Whether to run large_study.py too.")
def main(seeds, large):
    shares = ", ".join(f"{share:.0%}" for share in surface().explained)
    print(f"At the two rungs and the end, the surface explains {shares} of the real variance.")
    for name, meaning in TIMES.items():
        print(f"Times `{name}`: {meaning}.")
    small_cases(seeds)
    full_cases(seeds)
    if large:
        from tests.benchmarks.large_study import measure

        measure(trials=200)


if __name__ == "__main__":
    main()
