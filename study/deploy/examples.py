"""Real inputs to try a stored model on."""

import numpy as np
import torch
from torch import Tensor

from study.core.task import Task
from study.data.targets import context_of
from study.store.folder import Study

MOST = 64


def examples(study: Study, task: Task) -> tuple[Tensor, Tensor]:
    """A window of each class and sensor from the study's excerpts, and its context."""
    excerpts = list(study.excerpts().items())[:MOST]
    windows = [np.resize(signal, (task.channels, task.window)) for _, signal in excerpts]
    context = [context_of(study.manifest.data.recordings[index]) for index, _ in excerpts]
    return torch.tensor(np.stack(windows)), torch.tensor(context)
