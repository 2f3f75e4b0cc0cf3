"""What the tests of the physics-based models share."""

import numpy as np
import pytest
import torch

from study.core.task import Task
from study.sources.cwru.catalogue import GEOMETRY
from study.sources.simulated import Bearing, vibration

FAULTS = ("inner", "outer", "ball")
FLAGS = Task(12000, 1, FAULTS, 12000, multilabel=True)
SHAPES = [(64, 1, 12000), (1000, 3, 800), (2048, 2, 48000), (12000, 1, 51200)]
"""Window, channels and sample rate."""


def context_of(count, rpm=1797.0, sensor="DE"):
    g = GEOMETRY[sensor]
    return torch.tensor([[rpm, g.bpfi, g.bpfo, g.bsf, g.ftf]]).repeat(count, 1)


def simulated(fault, count=4, *, end="DE", sensor="DE", size=14, window=12000, **options):
    """Windows end to end from one simulated recording, and their context."""
    seconds = count * window / options.get("sample_rate", 12000)
    signal = vibration(Bearing(end, fault, size), sensor, seconds=seconds, **options)
    windows = torch.from_numpy(signal).view(count, 1, window)
    return windows - windows.mean(2, True), context_of(count, options.get("rpm", 1797.0), sensor)


def joined(parts):
    return tuple(torch.cat(columns) for columns in zip(*parts, strict=True))


def assert_exports(model, windows, context):
    """ONNX Runtime gives the model's answers, at another batch size than was traced."""
    runtime = pytest.importorskip("onnxruntime")
    pytest.importorskip("onnxscript")
    batch = {0: torch.export.Dim("batch")}
    program = torch.onnx.export(
        model.eval(), (windows[:2], context[:2]), dynamic_shapes=(batch, batch), dynamo=True
    )
    session = runtime.InferenceSession(program.model_proto.SerializeToString())
    (answers,) = session.run(None, {"windows": windows.numpy(), "context": context.numpy()})
    np.testing.assert_allclose(answers, model(windows, context).detach(), atol=1e-3)
