"""Tune's control loop, without the parts that the store replaces.

This is the one place that reaches into Tune's private members, and the reason why the dependency
on Ray names one minor version.
"""

from typing import Any

import ray
from ray.exceptions import RayActorError, RayError, RayTaskError
from ray.train._internal.storage import StorageContext
from ray.tune import PlacementGroupFactory
from ray.tune.execution.tune_controller import TuneController
from ray.tune.experiment import Trial

from study.engine.worker import Worker

MANY = 1_000_000


class WorkerTrial(Trial):
    """Tune's own trial fetches its class from the cluster's registry, several times over."""

    def __init__(self, storage: StorageContext, shape: PlacementGroupFactory) -> None:
        super().__init__("worker", storage=storage, placement_group_factory=shape, stub=True)
        # One scratch folder serves all trials: nothing is written there.
        self.relative_logdir = storage.trial_dir_name

    def get_trainable_cls(self) -> type:
        return Worker


class Controller(TuneController):
    _pending_trials_list: list[Trial]

    def prepare(self) -> None:
        # Tune's own actor class has a runtime environment, which copies AWS keys to every node
        # and cannot use the worker processes that Ray has started in advance.
        self._class_cache._cache[Worker] = ray.remote(Worker)
        self._max_pending_trials = MANY
        self._print_trial_errors = False
        self._reused_shapes: set[PlacementGroupFactory] = set()
        self._retiring: set[Trial] = set()
        self.last_error: Exception | None = None
        """What ended the trial of the latest `on_trial_error`."""
        self._treat_all_losses_as_deaths()

    def _treat_all_losses_as_deaths(self) -> None:
        """Tune gives up on errors that it does not know, such as Ray's for a lack of memory."""
        handle = self._actor_manager._actor_task_failed

        def task_failed(tracked_actor_task: Any, exception: Exception) -> None:
            known = isinstance(exception, RayActorError | RayTaskError)
            if isinstance(exception, RayError) and not known:
                death = RayActorError(error_msg=str(exception))
                death.__cause__ = exception
                exception = death
            handle(tracked_actor_task, exception)

        self._actor_manager._actor_task_failed = task_failed

    def _process_trial_failure(self, trial: Trial, exception: Exception) -> None:
        self.last_error = exception
        super()._process_trial_failure(trial, exception)

    def retire(self, trial: Trial) -> None:
        """Have the trial's worker end with it, so that the next job gets a fresh one."""
        self._retiring.add(trial)

    def _maybe_cache_trial_actor(self, trial: Trial) -> bool:
        if trial in self._retiring:
            self._retiring.remove(trial)
            return False
        return super()._maybe_cache_trial_actor(trial)

    def checkpoint(self, force: bool = False, wait: bool = False) -> None:
        """Studies resume from the store, so Tune's snapshots would be work for nothing."""

    def _maybe_update_trial_queue(self) -> None:
        """Trials are added from outside, where waiting for one need not block the loop."""

    def _maybe_reuse_cached_actor(self, trial: Trial) -> bool:
        # Tune would discard a worker that is still starting, so short trials would never get two.
        return trial not in self._trial_to_actor and super()._maybe_reuse_cached_actor(trial)

    def open(self, trial: Trial) -> None:
        """Add a trial. Its worker will be kept for others until `release` is called."""
        self.add_trial(trial)
        if trial.placement_group_factory not in self._reused_shapes:
            self._reused_shapes.add(trial.placement_group_factory)
            self._actor_cache.increase_max(trial.placement_group_factory, by=MANY)
        self._maybe_add_actors()

    def has_idle(self, shape: PlacementGroupFactory) -> bool:
        return bool(self._actor_cache.has_cached_object(shape))

    def release(self, shape: PlacementGroupFactory) -> None:
        """Stop the idle workers of one shape, which frees their resources."""
        while self.has_idle(shape):
            actor = self._actor_cache.pop_cached_object(shape)
            actor.set_on_stop(None)
            actor.set_on_error(None)
            self._remove_actor(actor)

    def waiting(self, shape: PlacementGroupFactory) -> list[Trial]:
        """The trials for which the cluster has found no room yet."""
        return [t for t in self.starting(shape) if not self._placed(t)]

    def starting(self, shape: PlacementGroupFactory) -> list[Trial]:
        return [t for t in self._pending_trials if t.placement_group_factory == shape]

    def _placed(self, trial: Trial) -> bool:
        actor = self._trial_to_actor.get(trial)
        return actor is not None and self._actor_manager.is_actor_started(actor)

    def forget_finished(self) -> None:
        """Tune keeps every trial, and walks through them all at each step."""
        for ended in (self._stopped_trials, self._failed_trials):
            for trial in ended:
                self._trials.remove(trial)
                for others in (self._live_trials, self._staged_trials, self._resetting_trials):
                    others.discard(trial)
            ended.clear()
        self._trials_to_cache.clear()
        self._pending_trials_list = [t for t in self._pending_trials_list if not t.is_finished()]

    def abandon(self) -> None:
        """Stop all workers now. Tune's own clean-up waits for their steps to end."""
        for actor, _ in self._actor_manager._live_actors_to_ray_actors_resources.values():
            ray.kill(actor)
        self._actor_manager._resource_manager.clear()
