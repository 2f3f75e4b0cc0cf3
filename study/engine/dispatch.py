"""Running a schedule on Tune's workers: each is given its next pack whenever it answers."""

import pickle
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import ray
from ray.exceptions import RayError
from ray.tune.schedulers import TrialScheduler

from study.core.errors import UserError
from study.engine.assignments import Assignment, take_jobs
from study.engine.crew import LOOK_AHEAD, Crew
from study.engine.equipment import Supplies, installed, packed_code
from study.engine.losses import ANSWER_SECONDS, explain
from study.engine.nodes import on_node
from study.engine.packs import SLATE_SUFFIX, Answer, read_slate
from study.engine.supply import Supply
from study.engine.tuner import drive
from study.search.resources import WorkerResources
from study.search.schedule import Schedule

QUIET_SECONDS = 10
"""How long no job may run before the user is told why."""

REST_SECONDS_PER_WORKER = 0.005
SHORTEST_REST_SECONDS = 0.03
"""An idle worker asks for work after each rest. The more are idle, the longer each one rests."""

IDLE_SECONDS = 60
"""A worker that has had no job for this long ends, so that an autoscaler can remove its node."""


@dataclass
class _Worker:
    actor: ray.actor.ActorHandle
    node_id: str
    files: str
    """The stem of the files on its node that tell of its last jobs."""
    resources: WorkerResources
    assignment: Assignment | None = None
    idle_since: float | None = None


class Dispatcher:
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
        self._supplies = Supplies(
            code=ray.put(packed_code(root)),
            root=str(root),
            samples={task: stored[id(array)] for task, array in samples.items()},
            versions=installed(),
            threads=schedule.settings.cpus_per_trial,
            trainer=ray.cloudpickle.dumps(trainer) if trainer else None,
            card_problems=card_problems,
        )
        self._supply = Supply(schedule.settings.cpus_per_trial)
        self._crew = Crew(self._supply)
        self._workers: dict[str, _Worker] = {}
        self._slates: dict[str, ray.ObjectRef] = {}
        """Those that are being fetched, for the present packs of these workers."""
        self._unfit: list[str] = []
        self._last_work = time.monotonic()
        self._start_failures = 0

    def run(self, tick: Callable[[], None]) -> None:
        """Work until the schedule is finished. `tick` is called at least ten times a second."""
        self._tick = tick
        try:
            drive(self)
        finally:
            for worker in self._workers.values():
                ray.kill(worker.actor)
            self._crew.dismiss()

    def step(self) -> bool:
        self._read_late_slates()
        demand = self._schedule.demand()
        self._tick()
        if self._schedule.finished:
            return False
        idle = Counter(w.resources for w in self._workers.values() if w.idle_since is not None)
        self._crew.balance(demand, idle)
        if demand:
            self._schedule.note_capacity(max(map(self._crew.capacity, demand)))
        self._watch(demand)
        return True

    def request(self, trial_id: str) -> dict[str, Any] | None:
        if not self._crew.shapes:  # Without a trial, Tune asks again and again, and takes no step.
            self.step()
        return self._crew.request(trial_id)

    def withdrawn(self) -> list[str]:
        return self._crew.withdrawn()

    def answered(self, trial_id: str, result: dict[str, Any]) -> str:
        if "greeting" in result:
            return self._welcome(trial_id, *result["greeting"])
        if "unfit" in result:
            return self._bench(trial_id, result["unfit"])
        if "answer" in result:
            return self._take_in(trial_id, result["answer"])
        return self._employ(trial_id)

    def lost(self, trial_id: str, error: Exception | None) -> None:
        if trial_id not in self._crew.shapes:
            return
        worker = self._workers.get(trial_id)
        self._forget(trial_id)
        if worker is None:
            self._note_start_failure(error)
        elif assignment := worker.assignment:
            loss = explain(error, worker.node_id, worker.files)
            if assignment.has_several and not loss.node_lost:
                with suppress(RayError):
                    slate = ray.get(_fetch_slate(worker), timeout=ANSWER_SECONDS)
                    assignment.note_reading(read_slate(assignment.number, *slate))
            self._last_work = time.monotonic()
            assignment.note_loss(loss)

    def _welcome(self, trial_id: str, actor: Any, node_id: str, files: str) -> str:
        resources = self._crew.welcome(trial_id)
        self._workers[trial_id] = _Worker(actor, node_id, files, resources)
        if not self._supply.suits(resources, node_id):
            return self._end(trial_id)
        actor.supply.remote(self._supplies, resources.gpu_share)
        return self._employ(trial_id)

    def _bench(self, trial_id: str, reason: str) -> str:
        worker = self._workers[trial_id]
        if reason not in self._unfit:
            self._unfit.append(reason)
            self._schedule.say(f"{reason} It gets no work.")
        assert worker.assignment
        worker.assignment.give_back()
        worker.assignment = None
        self._slates.pop(trial_id, None)
        # The worker keeps its place, or the next one would be started in the same spot.
        return TrialScheduler.NOOP

    def _take_in(self, trial_id: str, answer: Answer) -> str:
        worker = self._workers[trial_id]
        self._last_work, self._start_failures = time.monotonic(), 0
        self._slates.pop(trial_id, None)
        assert worker.assignment
        if worker.assignment.note_answer(answer):
            return TrialScheduler.CONTINUE
        worker.assignment = None
        return self._end(trial_id) if answer.grown else self._employ(trial_id)

    def _employ(self, trial_id: str) -> str:
        """Jobs are chosen when a worker is free, so that the sampler has seen all results."""
        worker = self._workers[trial_id]
        workers = max(self._crew.capacity(worker.resources), 1)
        demand = self._schedule.demand()
        if jobs := take_jobs(self._schedule, worker.resources, workers):
            worker.assignment, worker.idle_since = Assignment(self._schedule, jobs, workers), None
            worker.actor.assign.remote(pickle.dumps(worker.assignment.pack()))
            self._schedule.workers = max(self._schedule.workers, self._busy_workers())
            return TrialScheduler.CONTINUE
        if worker.idle_since is None:
            worker.idle_since = time.monotonic()
        is_in_the_way = demand.total() > demand[worker.resources]
        if is_in_the_way or time.monotonic() - worker.idle_since > IDLE_SECONDS:
            return self._end(trial_id)
        idle = sum(other.idle_since is not None for other in self._workers.values())
        worker.actor.rest.remote(max(REST_SECONDS_PER_WORKER * idle, SHORTEST_REST_SECONDS))
        return TrialScheduler.CONTINUE

    def _end(self, trial_id: str) -> str:
        self._forget(trial_id)
        return TrialScheduler.STOP

    def _forget(self, trial_id: str) -> None:
        self._workers.pop(trial_id, None)
        self._slates.pop(trial_id, None)
        self._crew.remove(trial_id)

    def _read_late_slates(self) -> None:
        for trial_id, worker in self._workers.items():
            if not (worker.assignment and worker.assignment.is_late):
                continue
            if trial_id not in self._slates:
                self._slates[trial_id] = _fetch_slate(worker)
            elif ray.wait([self._slates[trial_id]], timeout=0)[0]:
                slate = 0.0, b""
                with suppress(RayError):
                    slate = ray.get(self._slates.pop(trial_id))
                worker.assignment.note_reading(read_slate(worker.assignment.number, *slate))

    def _note_start_failure(self, error: Exception | None) -> None:
        """The limit is above the number of workers, which may all be lost with their nodes."""
        if getattr(error, "preempted", False):
            return
        self._start_failures += 1
        limit = 4 * LOOK_AHEAD + 2 * self._crew.largest
        if self._start_failures > limit and not self._busy_workers():
            raise UserError(f"Ray cannot start workers: {error}")

    def _busy_workers(self) -> int:
        return sum(worker.assignment is not None for worker in self._workers.values())

    def _watch(self, demand: Counter[WorkerResources]) -> None:
        if self._busy_workers():
            self._last_work = time.monotonic()
            self._supply.watch(())
            return
        self._supply.watch(demand)
        if time.monotonic() - self._last_work > QUIET_SECONDS:
            if self._unfit:
                raise UserError(self._unfit[0])
            self._schedule.say(
                "Waiting for a free worker. `ray status` shows what the cluster has."
            )
            self._last_work = float("inf")


def _fetch_slate(worker: _Worker) -> ray.ObjectRef:
    """The time on the worker's node, and then the content of its slate."""

    # As an inner function it travels by value, so the node needs none of this project's code.
    def read(name: str) -> tuple[float, bytes]:
        now, path = time.monotonic(), Path(name)
        return now, path.read_bytes() if path.exists() else b""

    return on_node(worker.node_id, read, worker.files + SLATE_SUFFIX)
