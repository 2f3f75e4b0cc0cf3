"""Running a schedule on Tune: every trial and final is a Tune trial on a reused worker."""

import pickle
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import ray
from ray import tune
from ray.train._internal.storage import StorageContext
from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import SearchAlgorithm

from study.core.errors import UserError
from study.engine import worker
from study.engine.controller import Controller, WorkerTrial
from study.engine.nodes import ACCELERATOR, UNNAMED_GPU
from study.search.cell import Job
from study.search.schedule import Schedule, Seat

LOOK_AHEAD = 8
"""Requests left open beyond the running workers: new nodes take them, and autoscalers see them."""

PATIENCE_SECONDS = 10
"""How long no job may run before the user is told why."""


class _Scheduler(FIFOScheduler):
    """Gives Tune the dispatcher's decision on each result."""

    def __init__(self, dispatcher: "Dispatcher") -> None:
        super().__init__()
        self._dispatcher = dispatcher

    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        return self._dispatcher.decide(trial, result)

    def choose_trial_to_run(self, tune_controller: Any) -> None:
        return None


class Dispatcher(tune.Callback):
    """`trainer` replaces `training.trainer.Trainer`, so that scheduling can be tested alone."""

    def __init__(
        self, schedule: Schedule, samples: np.ndarray, trainer: type | None = None
    ) -> None:
        self._schedule = schedule
        root = Path(__file__).parents[2]
        self._kit: dict[str, Any] = {
            "code": ray.put(worker.packed_code(root)),
            "root": str(root),
            "samples": ray.put(np.asarray(samples)),
            "versions": worker.installed(),
            "threads": schedule.settings.cpus_per_trial,
            "trainer": trainer and ray.cloudpickle.dumps(trainer),
        }
        self._shapes: dict[Seat, tune.PlacementGroupFactory] = {}
        self._seats: dict[Trial, Seat] = {}
        self._jobs: dict[Trial, Job] = {}
        self._unfit: list[str] = []
        self._failure: Exception | None = None
        self._last_work = time.monotonic()
        self._start_failures = 0

    def run(self, tick: Callable[[], None]) -> None:
        """Work until the schedule is finished. `tick` is called about ten times a second."""
        with tempfile.TemporaryDirectory() as scratch:
            self._storage = StorageContext(scratch, "bearing-study", trial_dir_name="trial")
            self._tune = Controller(
                search_alg=SearchAlgorithm(),
                scheduler=_Scheduler(self),
                callbacks=[self],
                storage=self._storage,
                reuse_actors=True,
            )
            self._tune.prepare()
            try:
                while not self._schedule.finished:
                    self._balance(self._schedule.demand())
                    self._tune.step()
                    self._watch()
                    tick()
            finally:
                self._tune.abandon()

    def _shape(self, seat: Seat) -> tune.PlacementGroupFactory:
        if seat not in self._shapes:
            bundle = {"CPU": self._kit["threads"], "GPU": seat.gpu_share}
            if seat.device_kind not in (None, UNNAMED_GPU):
                bundle[f"{ACCELERATOR}{seat.device_kind}"] = 0.001
            self._shapes[seat] = tune.PlacementGroupFactory([bundle])
        return self._shapes[seat]

    def _balance(self, demand: Counter[Seat]) -> None:
        """Open a Tune trial for each job that could start, and give up workers that none needs."""
        for seat in {*demand, *self._shapes}:
            shape = self._shape(seat)
            waiting = self._tune.waiting(shape)
            wanted = demand[seat] - (len(self._tune.starting(shape)) - len(waiting))
            while wanted > 0 and self._tune.has_idle(shape):
                self._open(seat)
                wanted -= 1
            wanted = min(max(wanted, 0), LOOK_AHEAD)
            for _ in range(wanted - len(waiting)):
                self._open(seat)
            for trial in waiting[wanted:]:
                self._tune.stop_trial(trial)
            if demand.total() > demand[seat]:
                self._tune.release(shape)
        self._tune.forget_finished()
        self._seats = {
            trial: seat for trial, seat in self._seats.items() if not trial.is_finished()
        }

    def _open(self, seat: Seat) -> None:
        trial = WorkerTrial(self._storage, self._shape(seat))
        self._seats[trial] = seat
        self._tune.open(trial)

    def on_trial_start(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        seat = self._seats[trial]
        job = self._schedule.take(seat)
        spec = pickle.dumps(self._schedule.spec_of(job)) if job else None
        # An actor runs calls in order, so this one is there before Tune's first step.
        trial.temporary_state.ray_actor.assign.remote(self._kit, seat.gpu_share, spec)
        if job:
            self._jobs[trial] = job
            self._schedule.workers = max(self._schedule.workers, len(self._jobs))

    def decide(self, trial: Trial, result: dict[str, Any]) -> str:
        job = self._jobs.pop(trial, None)
        if job is None:
            return FIFOScheduler.STOP
        if "unfit" in result:
            if result["unfit"] not in self._unfit:
                self._unfit.append(result["unfit"])
                self._schedule.say(f"{result['unfit']} It gets no work.")
            self._schedule.retry(job)
            # The worker keeps its place, or the next one would be started in the same spot.
            return FIFOScheduler.NOOP
        self._last_work, self._start_failures = time.monotonic(), 0
        try:
            if self._schedule.report(job, result["progress"]):
                self._jobs[trial] = job
                return FIFOScheduler.CONTINUE
        except Exception as error:  # Tune would turn it into text
            self._failure = error
        return FIFOScheduler.STOP

    def on_trial_error(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        reason = str(trial.get_pickled_error() or "unknown")
        if job := self._jobs.pop(trial, None):
            self._schedule.lost(job, reason)
            return
        self._start_failures += 1
        if self._start_failures > 4 * LOOK_AHEAD + 2 * self._schedule.workers and not self._jobs:
            self._failure = UserError(f"Ray cannot start workers: {reason}")

    def _watch(self) -> None:
        if self._failure:
            raise self._failure
        if self._jobs:
            self._last_work = time.monotonic()
        elif time.monotonic() - self._last_work > PATIENCE_SECONDS:
            if self._unfit:
                raise UserError(self._unfit[0])
            self._schedule.say(
                "Waiting for a free worker. `ray status` shows what the cluster has."
            )
            self._last_work = float("inf")
