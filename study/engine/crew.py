"""How many workers of each shape to ask Tune for, and which requests to take back."""

import secrets
import time
from collections import Counter, defaultdict
from contextlib import suppress
from typing import Any

from ray.util import get_placement_group, remove_placement_group

from study.engine.supply import Supply, alive_nodes
from study.search.resources import WorkerResources

LOOK_AHEAD = 8
"""Requests left open beyond what fits: new nodes take them, and autoscalers see them."""

SURPLUS_SECONDS = 5
"""Demand comes and goes with each result, so a request is kept this long after its job is gone."""

CENSUS_SECONDS = 2


class Crew:
    def __init__(self, supply: Supply) -> None:
        self._supply = supply
        self._study = secrets.token_hex(4)
        self.shapes: dict[str, WorkerResources] = {}
        """Of every worker that lives or has been requested, by the id of its trial."""
        self.largest = 0
        """The most of those that there have been at once."""
        self._members: Counter[WorkerResources] = Counter()
        self._requests: defaultdict[WorkerResources, list[str]] = defaultdict(list)
        """Those that have not answered yet, oldest first."""
        self._last_needed: dict[WorkerResources, float] = {}
        self._missing: list[WorkerResources] = []
        self._withdrawn: list[str] = []
        self._names: list[str] = []
        self._nodes: list[dict[str, float]] = []
        self._capacities: dict[WorkerResources, int] = {}
        self._last_census = -float("inf")

    def capacity(self, shape: WorkerResources) -> int:
        """How many workers of this shape the present nodes could hold."""
        if time.monotonic() - self._last_census > CENSUS_SECONDS:
            self._nodes = [node["Resources"] for node in alive_nodes()]
            self._capacities, self._last_census = {}, time.monotonic()
        if shape not in self._capacities:
            bundle = self._supply.bundle(shape)
            self._capacities[shape] = sum(
                min(int(node.get(name, 0) / amount + 1e-6) for name, amount in bundle.items())
                for node in self._nodes
            )
        return self._capacities[shape]

    def balance(self, demand: Counter[WorkerResources], idle: Counter[WorkerResources]) -> None:
        """Plan a request for each job that could start and that no idle worker will take."""
        self._missing, now = [], time.monotonic()
        for shape in {*demand, *self._requests}:
            requests = self._requests[shape]
            room = max(self.capacity(shape) - self._members[shape], 0) + LOOK_AHEAD
            wanted = min(max(demand[shape] - idle[shape], 0), room)
            self._missing += [shape] * (wanted - len(requests))
            is_in_the_way = demand.total() > 0 and demand[shape] == 0
            if wanted >= len(requests):
                self._last_needed[shape] = now
            elif is_in_the_way or now - self._last_needed[shape] > SURPLUS_SECONDS:
                for trial_id in requests[wanted:]:
                    self._withdrawn.append(trial_id)
                    self.remove(trial_id)

    def request(self, trial_id: str) -> dict[str, Any] | None:
        if not self._missing:
            return None
        shape = self.shapes[trial_id] = self._missing.pop()
        self._requests[shape].append(trial_id)
        self.largest = max(self.largest, len(self.shapes))
        self._names.append(f"bearing-study-{self._study}-{trial_id}")
        return {"bundle": self._supply.bundle(shape), "name": self._names[-1]}

    def withdrawn(self) -> list[str]:
        withdrawn, self._withdrawn = self._withdrawn, []
        return withdrawn

    def welcome(self, trial_id: str) -> WorkerResources:
        shape = self.shapes[trial_id]
        self._requests[shape].remove(trial_id)
        self._members[shape] += 1
        return shape

    def remove(self, trial_id: str) -> None:
        shape = self.shapes.pop(trial_id)
        if trial_id in self._requests[shape]:
            self._requests[shape].remove(trial_id)
        else:
            self._members[shape] -= 1

    def dismiss(self) -> None:
        """Give back all resources now, which also ends the workers that hold them."""
        # The newest go first, or they would be placed where older ones have just made room.
        for name in reversed(self._names):
            with suppress(ValueError):  # It is gone already, or was never made.
                remove_placement_group(get_placement_group(name))
