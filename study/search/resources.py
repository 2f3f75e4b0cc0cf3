"""What a job needs of a worker."""

from dataclasses import dataclass
from typing import NamedTuple

RAY_UNITS = 10_000
"""Ray counts resources in ten-thousandths. It would round 1/6 up, so that only five fit."""


class WorkerResources(NamedTuple):
    gpu_share: float = 0
    device_kind: str | None = None
    """If set, no other kind of device will do."""


@dataclass(frozen=True)
class Devices:
    """Where a study's jobs run. Trials share a card, and a final has one to itself."""

    search_on_gpu: bool = False
    trials_per_gpu: int = 1
    finals_kind: str = "cpu"

    def for_trial(self, doublings: int = 0) -> WorkerResources:
        """A trial's share of a card is doubled each time that it runs out of memory."""
        if not self.search_on_gpu:
            return WorkerResources()
        units = 2**doublings * (RAY_UNITS // self.trials_per_gpu)
        return WorkerResources(min(1, units / RAY_UNITS))

    def for_final(self) -> WorkerResources:
        if self.finals_kind == "cpu":
            return WorkerResources()
        return WorkerResources(1, self.finals_kind)
