"""Building a study's models, and saving them without pickle."""

from collections.abc import Mapping

import safetensors.torch
from torch import Tensor

from study.models import registry
from study.models.base import Network
from study.models.task import Task
from study.store.records import Value
from study.training.spec import OPTIMISER_SPACE, Architecture


def build(architecture: Architecture, task: Task, values: Mapping[str, Value]) -> Network:
    settings = {key: value for key, value in values.items() if key not in OPTIMISER_SPACE}
    if architecture.source is None:
        return registry.build(architecture.name, task, settings)
    from study.models import own

    return own.build(architecture.name, architecture.source, task, settings)


def to_bytes(tensors: Mapping[str, Tensor]) -> bytes:
    # Copies, because safetensors refuses tensors that are strided or share memory.
    return safetensors.torch.save({k: t.detach().cpu().contiguous().clone() for k, t in tensors.items()})


def from_bytes(content: bytes) -> dict[str, Tensor]:
    return safetensors.torch.load(content)
