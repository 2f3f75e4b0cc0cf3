"""100,000 made-up trials in 500 cells, through the real schedule, store, report and page."""

import multiprocessing
import random
import resource
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path

import click
import numpy as np

from study.plan.whole import make_plan
from study.search.resources import WorkerResources
from study.search.schedule import Schedule
from study.settings.files import resolve
from study.store.predictions import Predictions
from study.store.records import Epoch
from study.store.writer import open_for_writing
from study.terminal.console import Terminal
from study.training.spec import Progress

TASKS = 12
"""Each has 44 cells: the architectures of `full` on two sensors."""

BATCH = 64
"""The jobs whose results the driver stores with one sync."""


def large_plan(folder, tasks=TASKS, **changes):
    listed = [{"name": f"task-{index}", "noise": [-index]} for index in range(tasks)]
    settings = {
        "data": "simulated",
        "tasks": listed,
        "references": False,
        "conditions": [0, 1],
        "windows": {"train": 160, "validation": 40, "test": 80},
        "other_noise": [],
        "sampler": "random",
        "finals": 2,
    }
    return make_plan(resolve("full", settings, changes), folder)


def made_up_progress(job, worker):
    """What a worker would report, with as many numbers in it as a real run has."""
    spec, rng = job.spec, random.Random(f"{job.record.cell} {job.spec.seed}")
    level = 0.5 + 0.3 * spec.values.get("augment_white", 0.5) + 0.2 * rng.random()
    now, curve, epochs = time.time(), (), spec.epochs
    for epoch in range(1, epochs + 1):
        point = {}
        if epoch in (*spec.rungs, epochs) or epoch % 7 == 0:
            score = level * (1 - 0.6**epoch) - 0.05 * rng.random()
            scores = {group: score - 0.01 * rng.random() for group in ("held-out", "load", "noise")}
            point = {"score": score, "objective": score, "loss": 1 - score, "scores": scores}
        curve += (Epoch(epoch=epoch, train_loss=rng.random(), **point),)
        if epoch not in (*spec.rungs, epochs):
            continue
        fields = {"curve": curve, "epochs": epoch, "steps": 40 * epoch, "parameters": 50_000}
        fields |= {"started": now, "finished": now + epoch / 1e3, "seconds": epoch / 1e3}
        fields |= {"node": f"node{worker // 16}", "worker": str(worker), "device": "CPU"}
        if not spec.is_final:
            yield Progress("running" if epoch < epochs else "complete", fields | point)
    if spec.is_final:
        suites = spec.splits[0].suites
        fields |= {"suites": tuple(suite for suite, _ in suites), "train_seconds": 1.0}
        answers = {suite.name: _answers(spec, windows, level, rng) for suite, windows in suites}
        yield Progress("complete", fields, predictions=answers)


def _answers(spec, windows, level, rng):
    noise = np.random.default_rng(rng.getrandbits(32)).random((len(windows), spec.task.classes))
    weights = noise + level * np.eye(spec.task.classes)[windows.target]
    probabilities = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
    return Predictions(windows.recordings[:, 0], windows.position, windows.target, probabilities)


def driver_costs(schedule, terminal):
    """Run the schedule. For each trial, the driver's processor and clock seconds."""
    costs, jobs_done = [], 0
    while not schedule.finished:
        began = _clocks()
        schedule.demand()
        jobs = list(filter(None, (schedule.take(WorkerResources()) for _ in range(BATCH))))
        for job in jobs:
            schedule.spec_of(job), schedule.patience_for(job)
        spent = _clocks() - began
        reports = []
        for job in jobs:
            jobs_done += 1
            reports.append(list(made_up_progress(job, jobs_done % 256)))
        began = _clocks()
        with schedule.batch():
            for job, progresses in zip(jobs, reports, strict=True):
                for progress in progresses:
                    if not schedule.report(job, progress):
                        break
        terminal.progress(schedule)
        spent += _clocks() - began
        if not any(job.spec.is_final for job in jobs):
            costs += [spent / len(jobs)] * len(jobs)
    return np.array(costs)


def _clocks():
    return np.array([time.process_time(), time.perf_counter()])


def _peak():
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB"


def _run(plan):
    with (
        open_for_writing(plan.folder, plan.manifest) as study,
        (plan.folder.parent / "output.txt").open("w") as output,
        redirect_stdout(output),
    ):
        plan.store_in(study)
        study.update(device_kind="cpu")
        schedule = Schedule(study, plan.cells, plan.settings)
        costs = driver_costs(schedule, Terminal())
        study.update(state="complete")
    tenths = [1000 * part.mean(0) for part in np.array_split(costs, 10)]
    processor, clock = 1000 * costs.mean(0)
    print(
        f"{len(study.trials)} trials in {len(plan.cells)} cells, {plan.settings.sampler}: "
        f"{processor:.2f} ms of processor time a trial ({clock:.2f} ms by the clock). By tenths: "
        + " ".join(f"{tenth:.2f}" for tenth, _ in tenths),
        flush=True,
    )
    return study


def run_and_report(folder, trials):
    from study.report.build import write_report

    study = _run(large_plan(folder, trials=trials))
    print(f"  The driver peaked at {_peak()}.", flush=True)
    began = _clocks()
    size = write_report(study).stat().st_size / 1e6
    processor, clock = _clocks() - began
    print(
        f"  The report took {clock:.0f} s ({processor:.0f} s of processor time), and raised the "
        f"peak to {_peak()}. The page has {size:.0f} MB.",
        flush=True,
    )


def resume(folder, trials):
    """It does what the command does before it starts Ray, with one more trial in each cell."""
    began = _clocks()
    plan = large_plan(folder, trials=trials + 1)
    with open_for_writing(folder, plan.manifest) as study:
        plan.store_in(study)
        study.fail_damaged_finals(plan.manifest.cells)
        assert Schedule(study, plan.cells, plan.settings).take(WorkerResources())
    processor, clock = _clocks() - began
    print(
        f"  From planning to the first job, a resume took {clock:.1f} s ({processor:.1f} s of "
        f"processor time) and {_peak()}.",
        flush=True,
    )


def one_cell_under_tpe(folder, trials):
    cell = {"architectures": "wdcnn", "sensors": "DE", "finals": 0}
    _run(large_plan(folder, tasks=1, trials=trials, sampler="tpe", **cell))


def open_page(path):
    from playwright.sync_api import sync_playwright

    from tests.report.conftest import FLAGS

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        began = time.perf_counter()
        page.goto(path.resolve().as_uri(), timeout=120_000)
        page.wait_for_selector("body[data-ready]")
        print(f"  Chromium opened the page in {time.perf_counter() - began:.1f} s.", flush=True)


def _alone(function, *arguments):
    """Run it in a new process, whose memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(function, *arguments).result()


def measure(trials):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "large"
        _alone(run_and_report, folder, trials)
        open_page(folder / "report.html")
        _alone(resume, folder, trials)
        _alone(one_cell_under_tpe, Path(scratch) / "tpe", 25 * trials)


@click.command(help=__doc__)
@click.option("--trials", default=200, help="In each cell.")
def main(trials):
    measure(trials)


if __name__ == "__main__":
    main()
