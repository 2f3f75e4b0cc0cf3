"""A shortcut probe: how far does a window's RMS alone go?"""

from torch import Tensor

from study.core.task import Task
from study.models import spectra
from study.models.base import Network
from study.models.forest import Forest


class LoudnessProbe(Network):
    def front(self, windows: Tensor, context: Tensor) -> Tensor:
        return spectra.rms(windows)


def build(task: Task, *, trees: int = 30, depth: int | None = 6) -> Network:
    probe = LoudnessProbe(task)
    probe.forest = Forest(trees, depth)
    return probe
