"""Running a schedule on Tune: every trial and final is a Tune trial on a reused worker."""

import pickle
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Mapping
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
from study.engine.losses import explain
from study.engine.supply import Supply
from study.search.cell import Job
from study.search.resources import WorkerResources
from study.search.schedule import Loss, Schedule

LOOK_AHEAD = 8
"""Requests left open beyond the running workers: new nodes take them, and autoscalers see them."""

QUIET_SECONDS = 10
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
        self,
        schedule: Schedule,
        samples: Mapping[str, np.ndarray],
        card_problems: dict[str, str | None],
        trainer: type | None = None,
    ) -> None:
        self._schedule = schedule
        root = Path(__file__).parents[2]
        distinct = {id(array): array for array in samples.values()}
        stored = {key: ray.put(np.asarray(array)) for key, array in distinct.items()}
        self._supplies = worker.Supplies(
            code=ray.put(worker.packed_code(root)),
            root=str(root),
            samples={task: stored[id(array)] for task, array in samples.items()},
            versions=worker.installed(),
            threads=schedule.settings.cpus_per_trial,
            trainer=ray.cloudpickle.dumps(trainer) if trainer else None,
            card_problems=card_problems,
        )
        self._shapes: dict[WorkerResources, tune.PlacementGroupFactory] = {}
        self._resources: dict[Trial, WorkerResources] = {}
        self._whereabouts: dict[ray.actor.ActorHandle, ray.ObjectRef] = {}
        self._workers: dict[Trial, ray.actor.ActorHandle] = {}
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

    def _shape(self, resources: WorkerResources) -> tune.PlacementGroupFactory:
        if resources not in self._shapes:
            bundle = Supply(self._supplies["threads"]).bundle(resources)
            self._shapes[resources] = tune.PlacementGroupFactory([bundle])
        return self._shapes[resources]

    def _balance(self, demand: Counter[WorkerResources]) -> None:
        """Open a Tune trial for each job that could start, and give up workers that none needs."""
        for resources in {*demand, *self._shapes}:
            shape = self._shape(resources)
            waiting = self._tune.waiting(shape)
            placed = len(self._tune.starting(shape)) - len(waiting)
            wanted = demand[resources] - placed
            while wanted > 0 and self._tune.has_idle(shape):
                self._open(resources)
                wanted -= 1
            wanted = min(max(wanted, 0), LOOK_AHEAD)
            for _ in range(wanted - len(waiting)):
                self._open(resources)
            for trial in waiting[wanted:]:
                self._tune.stop_trial(trial)
            if demand.total() > demand[resources]:
                self._tune.release(shape)
        self._tune.forget_finished()
        for trial in [trial for trial in self._resources if trial.is_finished()]:
            del self._resources[trial]
            self._workers.pop(trial, None)

    def _open(self, resources: WorkerResources) -> None:
        trial = WorkerTrial(self._storage, self._shape(resources))
        self._resources[trial] = resources
        self._tune.open(trial)

    def on_trial_start(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        actor = self._workers[trial] = trial.temporary_state.ray_actor
        if actor not in self._whereabouts:
            self._whereabouts[actor] = actor.whereabouts.remote()
        resources = self._resources[trial]
        spec = None
        patience: tuple[float, ...] = ()
        if job := self._schedule.take(resources):
            self._jobs[trial] = job
            spec = pickle.dumps(self._schedule.spec_of(job))
            patience = tuple(self._schedule.patience_for(job))
        # An actor runs calls in order, so this one is there before Tune's first step.
        actor.assign.remote(self._supplies, resources.gpu_share, spec, patience)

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
        if result["grown"]:
            self._tune.retire(trial)
            del self._whereabouts[self._workers[trial]]
        return FIFOScheduler.STOP

    def on_trial_error(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        error = self._tune.last_error
        if job := self._jobs.pop(trial, None):
            if error and isinstance(error.__cause__, ray.exceptions.OutOfMemoryError):
                error = error.__cause__
            try:
                loss = explain(error, *ray.get(self._whereabouts.pop(self._workers[trial])))
            except ray.exceptions.RayError:
                loss = Loss("The worker died before it began.", node_lost=True)
            self._last_work = time.monotonic()
            try:
                self._schedule.lost(job, loss)
            except Exception as failure:  # Tune would turn it into text
                self._failure = failure
            return
        self._start_failures += 1
        if self._start_failures > 4 * LOOK_AHEAD + 2 * self._schedule.workers and not self._jobs:
            self._failure = UserError(f"Ray cannot start workers: {error}")

    def _watch(self) -> None:
        if self._failure:
            raise self._failure
        if self._jobs:
            self._last_work = time.monotonic()
        elif time.monotonic() - self._last_work > QUIET_SECONDS:
            if self._unfit:
                raise UserError(self._unfit[0])
            self._schedule.say(
                "Waiting for a free worker. `ray status` shows what the cluster has."
            )
            self._last_work = float("inf")
