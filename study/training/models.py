"""Building a study's models, and saving them without pickle."""

import warnings
from collections.abc import Mapping

import safetensors.torch
import torch
from torch import Tensor

from study.core.errors import UserError
from study.core.plugins import describe_failure
from study.core.task import Task
from study.models import own, registry
from study.models.base import Network, require_output_shape
from study.models.layers import use_plain_layers
from study.store.records import Value
from study.training.recipe import RECIPE_SETTINGS
from study.training.spec import Architecture


def build(
    architecture: Architecture, task: Task, values: Mapping[str, Value], compiled: bool = True
) -> Network:
    """`compiled` is whether the shared layers may use their compiled kernels."""
    settings = {key: value for key, value in values.items() if key not in RECIPE_SETTINGS}
    name, source = architecture.name, architecture.source
    if source is None:
        model = registry.build(name, task, settings)
    else:
        model = own.build(name, source, architecture.imports, task, settings)
    if not compiled:
        use_plain_layers(model)
    return model


def rehearse(architecture: Architecture, task: Task, values: Mapping[str, Value]) -> Network:
    """Try a user's model on a dummy batch, so that a slip shows before the study starts."""
    try:
        with torch.random.fork_rng(devices=[]), warnings.catch_warnings(action="ignore"):
            model = build(architecture, task, values, compiled=False)
            _train_on_noise(model, task)
            to_bytes(model.state_dict())
    except Exception as error:
        raise UserError(
            f"{architecture.name}.py fails on dummy windows of shape (batch, {task.channels}, "
            f"{task.window}). {describe_failure(architecture.name, error)}"
        ) from error
    return model


def _train_on_noise(model: Network, task: Task) -> None:
    """Run one backward pass, or fit the forest of a model without parameters."""
    count = 10 * task.classes
    seeded = torch.Generator().manual_seed(0)
    windows = torch.randn(count, task.channels, task.window, generator=seeded)
    context = torch.tensor([[1800, 5.4, 3.6, 2.4, 0.4]]).expand(count, -1)
    if model.forest is None or list(model.parameters()):
        logits = model.logits(model.front(windows[:3], context[:3]))
        require_output_shape(logits, 3, task)
        logits.sum().backward()
        return
    target = torch.arange(count) % task.classes
    if task.multilabel:
        target = torch.eye(task.classes)[target]
    inputs = model.forest_input(model.features(model.front(windows, context)), context)
    model.forest.fit(inputs, target, task.classes, 0)


def to_bytes(tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None) -> bytes:
    # Copies, because safetensors refuses tensors that are strided or share memory.
    copies = {key: tensor.detach().cpu().contiguous().clone() for key, tensor in tensors.items()}
    return safetensors.torch.save(copies, metadata)


def from_bytes(content: bytes) -> dict[str, Tensor]:
    return safetensors.torch.load(content)
