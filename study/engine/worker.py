"""The class of Tune's trials. It travels by value, and loads this project's code on its node."""

import gc
import pickle
import sys
import time
from pathlib import Path
from typing import Any

import ray
from ray.tune import PlacementGroupFactory, Trainable

from study.engine.equipment import Supplies, mismatch, node_name, use_code

ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])


class Worker(Trainable):
    """One process that runs pack after pack, for as long as its trial lives.

    Its first step hands the driver a handle. The driver then calls `assign` or `rest` before each
    further step, or neither if the present job is to go on. An actor runs calls in their order.
    """

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> PlacementGroupFactory:
        return PlacementGroupFactory([config["bundle"]], name=config["name"])

    def setup(self, config: dict[str, Any]) -> None:
        self._files = Path(self.logdir) / "worker"
        self._node_id = ray.get_runtime_context().get_node_id()
        self._runner: Any = None
        self._pack: bytes | None = None
        self._rest_seconds = 0.0

    def supply(self, supplies: Supplies, gpu_share: float) -> None:
        self._supplies, self._gpu_share = supplies, gpu_share

    def assign(self, pack: bytes) -> None:
        """Give up the present job, if there is one, and begin these with the next step."""
        self._pack = pack

    def rest(self, seconds: float) -> None:
        """Give up the present job, if there is one, and spend the next step waiting."""
        self._rest_seconds = seconds

    def step(self) -> dict[str, Any]:
        if self.iteration == 0:
            actor = ray.get_runtime_context().current_actor
            return {"greeting": (actor, self._node_id, str(self._files))}
        if self._rest_seconds:
            if self._runner:
                self._runner.drop_job()
            time.sleep(self._rest_seconds)
            self._rest_seconds = 0
            return {}
        if self._pack:
            if self._runner is None and (reason := self._equip(self._pack)):
                return {"unfit": reason}
            self._runner.begin(pickle.loads(self._pack))
            self._pack = None
        return {"answer": self._runner.work()}

    def _equip(self, pack: bytes) -> str | None:
        """Load the code and the data. The answer says why that failed, if it did."""
        if reason := mismatch(self._supplies["versions"]):
            return reason
        code = ray.get(self._supplies["code"])
        # Importing torch makes many objects that live for good. Collecting among them would slow
        # that import, and every later collection too.
        gc.disable()
        try:
            use_code(code, Path(self._supplies["root"]))
            if problem := self._card_problem():
                return f"Node {node_name()} cannot use its GPU. {problem}"
            from study.engine.runner import Runner

            self._runner = Runner(self._supplies, self._gpu_share, self._files, pack)
        except Exception as error:
            return f"Node {node_name()} cannot train: {error}"
        finally:
            gc.freeze()
            gc.enable()
        return None

    def _card_problem(self) -> str | None:
        if not self._gpu_share:
            return None
        if self._node_id in self._supplies["card_problems"]:
            return self._supplies["card_problems"][self._node_id]
        from study.engine.probe import card_problem

        return card_problem()
