"""Real inputs to try a stored model on."""

import numpy as np
import torch
from torch import Tensor

from study.core.recording import context_of
from study.store.files import DamagedFile
from study.store.folder import EXCERPTS, Study
from study.store.manifest import Cell

MOST = 64


def examples(study: Study, cell: Cell) -> tuple[Tensor, Tensor]:
    """A window of each class and sensor from the study's excerpts, and its context."""
    task = study.manifest.task(cell.task)
    shape = task.shape(cell.sensor)
    excerpts = list(study.excerpts(task).items())[:MOST]
    if not excerpts:
        raise DamagedFile(study.path / EXCERPTS)
    windows = [np.resize(signal, (shape.channels, shape.window)) for _, signal in excerpts]
    context = [context_of(task.data.recordings[index]) for index, _ in excerpts]
    return torch.tensor(np.stack(windows)), torch.tensor(context)
