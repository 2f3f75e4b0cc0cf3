"""Abuse a study on a real multi-node Ray, and count what it loses. Needs root and iproute2.

python -m tests.cluster.fault_run --data FOLDER [--seed N] [--sizes alone packs]
"""

import argparse
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import pandas as pd

from study.engine.assignments import LONGEST_PACK_SECONDS, SHORTEST_PACK_SECONDS
from study.store.folder import Study
from tests.cluster.hosts import Cluster
from tests.tiny import ROOT, logged, wait_for

DYING_DRIVER = """
import os, runpy, sys
from study.engine import assignments
from study.store import writer
whole, left = writer.append_line, int(sys.argv.pop(1))
def torn(path, line):
    global left
    left -= 1
    if not left:
        with path.open("a") as file:
            file.write(line[: len(line) // 2])
        os.kill(os.getpid(), 9)
    whole(path, line)
writer.append_line = torn
pack = assignments.Assignment.pack
def counted(assignment):
    if assignment.has_several:
        print(f"A pack of {len(assignment._jobs)}", flush=True)
    return pack(assignment)
assignments.Assignment.pack = counted
assignments.SHORTEST_PACK_SECONDS = float(sys.argv.pop(1))
runpy.run_module("study.run", run_name="__main__")
"""
"""The real driver, killed half-way through its n-th write; never if n is 0. It names its packs."""
LOGS = ("trials.jsonl", "finals.jsonl", "deployed.jsonl")


@dataclass
class Size:
    options: tuple[str, ...]
    times: int
    """A study has this many times the usual trials, and as many times more pass between faults."""
    pack_seconds: float


TINY = ("--epochs=1", "--set=windows={train: 20, validation: 20, test: 20}")
SIZES = {
    "alone": Size(("--arch=wdcnn,swdcnn-rf", "--epochs=6"), 1, SHORTEST_PACK_SECONDS),
    # The packs are as long as on a large cluster.
    "packs": Size(("--arch=wdcnn,swdcnn", *TINY), 20, LONGEST_PACK_SECONDS),
}


class Scenario:
    def __init__(self, cluster, out, data, trials, size):
        self.cluster, self.out, self.size = cluster, out, size
        self.trials = trials * size.times
        self.folder = cluster.head.path(out)
        self.output = cluster.folder / "driver.log"
        self.output.write_text("")
        self.seen = set()
        self.arguments = [
            *(f"--data={data}", f"--out={out}", f"--cluster={cluster.address}", "--config=plain"),
            *(f"--trials={self.trials}", "--set=references=false", *size.options),
        ]

    def start(self, tear=0):
        with self.output.open("a") as log:
            driver = sys.executable, "-c", DYING_DRIVER, tear, self.size.pack_seconds
            words = *driver, *self.arguments
            self.driver = self.cluster.head.start(*words, cwd=ROOT, stdout=log, stderr=log)

    def stored(self):
        return {line for log in LOGS for line in logged(self.folder, log)}

    def note(self):
        self.seen |= self.stored()

    def await_trials(self, count):
        goal = len(logged(self.folder)) + count * self.size.times
        wait_for(lambda: len(logged(self.folder)) >= goal, 300)
        self.note()
        assert self.driver.poll() is None, "the study ended before the fault"

    def verdict(self):
        status = self.driver.wait(900)
        study = Study(self.folder)
        kept, text = self.stored(), self.output.read_text()
        results = r"^Trial (\d+) of \S+ (?:complete|pruned|diverged|failed) "
        announced = [int(n) for n in re.findall(results, text, re.M)]
        lost = len(self.seen - kept) + len(set(announced) - {t.trial for t in study.trials})
        keys = [(t.cell, t.number) for t in study.trials]
        keys += [(f.cell, f.trial, f.repeat) for f in study.finals]
        twice = len(keys) - len(set(keys)) + len(announced) - len(set(announced))
        board = pd.read_csv(self.folder / "leaderboard.csv")
        complete = (
            (status, study.manifest.state, len(board)) == (0, "complete", 4)
            and board["accuracy"].notna().all()
            and len(logged(self.folder, "deployed.jsonl")) == 4
            and len(study.trials) == 4 * self.trials
            and all(trial.error is None for trial in study.trials)
        )
        packed = sum(map(int, re.findall(r"^A pack of (\d+)", text, re.M)))
        counts = {"trials": len(study.trials), "packed": packed, "lost": lost, "twice": twice}
        return counts | {"complete": complete}


def killed_drivers(scenario, rng, add_worker):
    for kill in range(20):
        if kill % 4 == 0:
            scenario.start(tear=rng.randint(1, 4))
        else:
            scenario.start()
            with suppress(subprocess.TimeoutExpired):
                scenario.driver.wait(rng.uniform(0.5, 9))
            scenario.driver.kill()
        assert scenario.driver.wait(300) == -9, "the study ended before the fault"
        scenario.note()
    scenario.start()


def killed_workers(scenario, rng, add_worker):
    scenario.start()
    for _ in range(4):
        scenario.await_trials(rng.randint(2, 5))
        assert sum(host.kill(b"ray::Worker") for host in scenario.cluster.hosts)


def killed_node(scenario, rng, add_worker):
    scenario.start()
    scenario.await_trials(rng.randint(5, 10))
    scenario.cluster.hosts[-1].kill()
    add_worker()


def node_cut_off(scenario, rng, add_worker):
    scenario.start()
    scenario.await_trials(rng.randint(5, 10))
    scenario.cluster.cut_off(scenario.cluster.hosts[-1])
    add_worker()


def full_disk(scenario, rng, add_worker):
    scenario.start()
    scenario.await_trials(rng.randint(5, 10))
    ballast = scenario.folder.parent / "ballast"
    with suppress(OSError), ballast.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(1 << 20))
    wait_for(lambda: "is full" in scenario.output.read_text())
    scenario.note()
    time.sleep(3)
    ballast.unlink()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="simulated")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    options = parser.parse_args()
    rng, sound = random.Random(options.seed), True
    with tempfile.TemporaryDirectory() as disk, Cluster() as cluster:
        hidden = [disk] if options.data == "simulated" else [disk, Path(options.data).resolve()]
        cluster.head.run("mount", "-t", "tmpfs", "-o", "size=200m", "small", disk)
        cluster.start_head()

        def add_worker():
            cluster.add_worker(hidden)

        add_worker()
        add_worker()
        faults = (killed_drivers, killed_workers, killed_node, node_cut_off, full_disk)
        for size, fault in product(options.sizes, faults):
            began, trials = time.monotonic(), 60 if fault is killed_drivers else 12
            scenario = Scenario(cluster, f"{disk}/study", options.data, trials, SIZES[size])
            fault(scenario, rng, add_worker)
            verdict = scenario.verdict()
            seconds = time.monotonic() - began
            print(f"{fault.__name__:15} {size:9} {verdict} in {seconds:.0f} s", flush=True)
            shutil.rmtree(scenario.folder)
            if verdict["lost"] or verdict["twice"] or not verdict["complete"]:
                sound = False
                print(scenario.output.read_text()[-3000:])
    sys.exit(not sound)


if __name__ == "__main__":
    main()
