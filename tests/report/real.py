"""Studies of a user's files and model, trained by the real trainer, schedule and store.

`python -m tests.report.real RIG FOLDER` is a driver that stops after two trials, and waits.
"""

import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from study.plan.whole import make_plan
from study.report.build import write_report
from study.settings.files import resolve
from study.store.writer import open_for_writing
from tests.fakes import drain
from tests.tiny import TINY, samples_of, tones

HOST = "vibration-lab7.example.org"
ADDRESS = "10.20.30.40"
MODEL = f"""
from torch import nn

SPACE = {{
    "learning_rate": {{"default": 0.02, "low": 0.005, "high": 0.05, "log": True}},
    "kind": ["sound", "broken"],
}}


def build(task, kind):
    if kind == "broken":
        raise ValueError("no such kind on {HOST}\\nSee {{rig}}/notes/kinds.txt\\nThat is all")
    layers = [nn.Conv1d(task.channels, 8, 16, stride=8), nn.ReLU(), nn.AdaptiveAvgPool1d(1)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(8, task.classes))
"""


def make_rig(folder):
    """A user's folder, with recordings, their manifest and a model of which one kind raises."""
    arrays, lines = tones(), ["path,label,sample_rate"]
    for index, (signal, label) in enumerate(zip(arrays["signals"], arrays["labels"], strict=True)):
        np.save(folder / f"{index}.npy", signal)
        lines.append(f"{folder}/{index}.npy,{label},8000")
    (folder / "lists").mkdir()
    (folder / "lists" / "manifest.csv").write_text("\n".join(lines))
    (folder / "mine.py").write_text(MODEL.replace("{rig}", folder.as_posix()))
    return folder


class Worker:
    """The real trainer, with what a worker adds to its results."""

    def __init__(self, plan, rig):
        from study.training.trainer import Trainer

        self.trainer, self.rig = Trainer(samples_of(plan), 1, 0), rig

    def use(self, samples):
        self.trainer.use(samples)

    def run(self, spec):
        started = time.time()
        for progress in self.trainer.run(spec):
            progress.fields.update(
                started=started,
                finished=time.time(),
                seconds=time.time() - started,
                node=f"{HOST}/{ADDRESS}",
                worker="1",
                log=f"loading {self.rig}/weights.bin from {ADDRESS}",
            )
            yield progress


@contextmanager
def driver(rig, folder, **changes):
    """Hold the folder as a driver does. Yields the store, and a function that runs some jobs."""
    given = {
        "name": "rig",
        "data": str(rig / "lists" / "manifest.csv"),
        "architectures": str(rig / "mine.py"),
        "protocol": "time",
        "prune": False,
    }
    settings = resolve(None, TINY, given | changes)
    plan = make_plan(settings, folder)
    with open_for_writing(folder, plan.manifest) as study:
        plan.store_in(study)
        study.update(hardware=(f"{HOST}: 2 CPUs",))
        worker = Worker(plan, rig)
        yield study, lambda jobs=None: drain(study, plan, worker, jobs)


def train(rig, folder, jobs=None, **changes):
    """Run a study to its end, or stop it after so many jobs, and write its report."""
    with driver(rig, folder, **changes) as (study, work):
        work(jobs)
        study.update(state="complete" if jobs is None else "partial")
        write_report(study, quick=True)
    return folder


if __name__ == "__main__":
    with driver(Path(sys.argv[1]), Path(sys.argv[2])) as (study, work):
        work(2)
        print("waiting", flush=True)
        sys.stdin.read()
