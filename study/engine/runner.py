"""Running the jobs of a pack, one after the other, inside a worker."""

import math
import os
import pickle
import time
from collections import deque
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import ray

from study.engine.equipment import Supplies, node_name
from study.engine.packs import Answer, Order, Pack, Slate
from study.engine.traces import Traces
from study.engine.watchdog import Watchdog
from study.training.spec import Progress

LOADING_SECONDS = 24 * 3600


class Runner:
    """`files` is the stem of what it leaves on its node. The first pack says which data to load."""

    def __init__(self, supplies: Supplies, gpu_share: float, files: Path, first: bytes) -> None:
        self._samples = supplies["samples"]
        self._traces, self._slate = Traces(files), Slate(files)
        if supplies["trainer"]:
            trainer = pickle.loads(supplies["trainer"])
        else:
            trainer = import_module("study.training.trainer").Trainer
        self._watchdog = Watchdog(trainer.run, self._traces)
        samples = self._samples_of(pickle.loads(first).orders[0].spec.data)
        self._trainer = trainer(samples, supplies["threads"], gpu_share)
        self._identity = {"node": node_name(), "worker": str(os.getpid())}
        self._orders: deque[Order] = deque()
        self._job: Iterator[Progress] | None = None

    def begin(self, pack: Pack) -> None:
        self.drop_job()
        self._orders = deque(pack.orders)
        self._closing_time = time.monotonic() + pack.seconds
        if len(pack.orders) > 1:
            self._slate.begin(pack, self._closing_time)

    def drop_job(self) -> None:
        self._job = None

    def work(self) -> Answer:
        """Go on until the pack is done, its time is over, or a job needs the driver."""
        outcomes: list[bytes] = []
        paused = None
        with self._watchdog.watching(self._orders[0].patience):
            while self._orders:
                progress, is_last = self._advance(self._orders[0])
                if not is_last:
                    paused = progress
                    self._orders = deque([self._orders[0]])
                    break
                self.drop_job()
                self._orders.popleft()
                outcomes.append(pickle.dumps(progress))
                if self._orders:
                    self._slate.add(outcomes[-1])
                if time.monotonic() > self._closing_time:
                    break
        return Answer(outcomes, paused, self._traces.has_grown())

    def _advance(self, order: Order) -> tuple[Progress, bool]:
        """The job's next progress that the driver has to see, and whether the job ends with it."""
        if self._job is None:
            self._job = self._start(order)
        for progress in self._job:
            if progress.state != "running":
                return self._stamped(progress), True
            is_late = time.monotonic() > self._closing_time
            if order.cutoffs is None or progress.checkpoint or is_late:
                return self._stamped(progress), False
            point = progress.fields["curve"][-1]
            if point.objective < order.cutoffs.get(point.epoch, -math.inf):
                return self._stamped(progress), True
        raise RuntimeError("The trainer ended a job without an outcome.")

    def _start(self, order: Order) -> Iterator[Progress]:
        self._traces.begin_job()
        self._started, self._began = time.time(), time.perf_counter()
        if order.spec.data != self._task:
            # Another task's samples may have to cross the network, which is not the model's time.
            self._watchdog.allow((LOADING_SECONDS, LOADING_SECONDS))
            self._trainer.use(self._samples_of(order.spec.data))
        self._watchdog.allow(order.patience)
        return self._trainer.run(order.spec)

    def _stamped(self, progress: Progress) -> Progress:
        progress.fields.update(
            self._identity,
            started=self._started,
            finished=time.time(),
            seconds=time.perf_counter() - self._began,
            log=self._traces.log(),
        )
        return progress

    def _samples_of(self, task: str) -> Any:
        self._task = task
        return ray.get(self._samples[task])
