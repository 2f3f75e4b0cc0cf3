"""Whole studies in this process: the real trainer and report, without Ray."""

import csv

import numpy as np
import pandas as pd

from study.pipeline import execute
from study.plan.whole import make_plan
from study.settings.files import resolve
from study.store.records import Deployment
from study.store.writer import open_for_writing
from study.terminal.console import Terminal
from study.training.trainer import Trainer
from tests.fakes import drain
from tests.tiny import TINY, samples_of

FOREST = {
    "architectures": "loudness-probe",
    "trials": 1,
    "finals": 1,
    "noise": [],
}
"""Settings for the quickest model that can learn anything: a forest on a window's loudness."""


def write_manifest(folder, rows, name="manifest.csv"):
    """A row's `samples` are saved under its `path`. The rate is 8 kHz unless a row gives one."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = [{"sample_rate": 8000} | row for row in rows]
    for row in rows:
        if "samples" in row:
            np.save(folder / row["path"], row.pop("samples"))
    with (folder / name).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
    return folder / name


def small_plan(out, **changes):
    """`None` as a setting leaves it to its default, and as `out` asks for the default folder."""
    given = {key: value for key, value in (TINY | changes).items() if value is not None}
    return make_plan(resolve("plain", given), out)


def manifest_plan(folder, rows, **changes):
    return small_plan(folder / "study", data=write_manifest(folder, rows), **changes)


def train(plan, trainer=None):
    """Do the plan's work, and return the study with the trials and finals that this added."""
    with open_for_writing(plan.folder, plan.manifest) as study:
        plan.store_in(study)
        study.fail_damaged_finals(plan.manifest.cells)
        schedule = drain(study, plan, trainer or Trainer(samples_of(plan)))
    return study, [run for run in schedule.results if not isinstance(run, Deployment)]


def leaderboard(plan):
    """Train, report as the command does, and return the rows, with those of any probe."""
    train(plan)
    outcome = execute(plan, None, Terminal())
    assert outcome.problem() is None
    assert outcome.study.manifest.state == "complete"
    tables = [pd.read_csv(plan.folder / name) for name in ("leaderboard.csv", "references.csv")]
    rows = pd.concat([table for table in tables if len(table)])
    return rows[rows["architecture"] != "chance"]
