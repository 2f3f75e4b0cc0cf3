"""Building a study's models, and saving them without pickle."""

import warnings
from collections.abc import Mapping

import safetensors.torch
import torch
from torch import Tensor

from study.core.errors import UserError
from study.core.task import Task
from study.models import registry
from study.models.base import Network
from study.store.records import Value
from study.training.spec import OPTIMISER_SPACE, Architecture


def build(architecture: Architecture, task: Task, values: Mapping[str, Value]) -> Network:
    settings = {key: value for key, value in values.items() if key not in OPTIMISER_SPACE}
    if architecture.source is None:
        return registry.build(architecture.name, task, settings)
    from study.models import own

    return own.build(architecture.name, architecture.source, task, settings)


def rehearse(architecture: Architecture, task: Task, values: Mapping[str, Value]) -> None:
    """Try a user's model on a dummy batch, so that a slip shows before the study starts."""
    from study.models.own import describe_failure

    count = 10 * task.classes
    seeded = torch.Generator().manual_seed(0)
    windows = torch.randn(count, task.channels, task.window, generator=seeded)
    context = torch.tensor([[1800, 5.4, 3.6, 2.4, 0.4]]).expand(count, -1)
    target = torch.arange(count) % task.classes
    try:
        with torch.random.fork_rng(devices=[]), warnings.catch_warnings(action="ignore"):
            model = build(architecture, task, values)
            if model.forest is None or list(model.parameters()):
                logits = model.logits(model.front(windows[:3], context[:3]))
                if logits.shape != (3, task.classes):
                    raise ValueError(
                        f"its output is {tuple(logits.shape)}, not (3, {task.classes})"
                    )
                logits.sum().backward()
            else:
                inputs = model.forest_input(model.features(model.front(windows, context)), context)
                target = torch.eye(task.classes)[target] if task.multilabel else target
                model.forest.fit(inputs, target, task.classes, 0)
            to_bytes(model.state_dict())
    except Exception as error:
        raise UserError(
            f"{architecture.name}.py fails on dummy windows of shape (batch, {task.channels}, "
            f"{task.window}). {describe_failure(architecture.name, error)}"
        ) from error


def to_bytes(tensors: Mapping[str, Tensor]) -> bytes:
    # Copies, because safetensors refuses tensors that are strided or share memory.
    return safetensors.torch.save(
        {k: t.detach().cpu().contiguous().clone() for k, t in tensors.items()}
    )


def from_bytes(content: bytes) -> dict[str, Tensor]:
    return safetensors.torch.load(content)
