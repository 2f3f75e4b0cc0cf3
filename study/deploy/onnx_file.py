"""One ONNX file from raw windows to probabilities, checked against the model that it came from."""

import io
import json
import logging
import re
import warnings
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn

from study.core.errors import UserError
from study.core.task import CONTEXT
from study.deploy.examples import examples
from study.models.base import Network
from study.models.own import Estimator
from study.store.files import write_atomically
from study.store.folder import Study
from study.store.records import FORMAT, Cell
from study.training.restore import best_model
from study.training.signals import centred

TOLERANCE = 1e-3
FOREST_TOLERANCE = 0.05
"""Rounding can send a window down the other branch of a few trees."""


class _FromRaw(nn.Module):
    def __init__(self, model: Network) -> None:
        super().__init__()
        self.model = model

    def forward(self, windows: Tensor, context: Tensor) -> Tensor:
        probabilities: Tensor = self.model(centred(windows), context)
        return probabilities


def export(
    folder: Path, arch: str | None, sensor: str | None, out: Path | None
) -> tuple[Path, float]:
    """The file's path, and the largest difference in probability that its check found."""
    study = Study(folder)
    cell, _, model = best_model(study, arch, sensor)
    if isinstance(model.forest, Estimator):
        raise UserError(
            f"{cell.architecture} is a scikit-learn estimator, which has no export. "
            "Use it with python -m study.predict, or choose another --arch."
        )
    windows, context = examples(study, model.task)
    proto = to_onnx(model, windows, context)
    onnx.helper.set_model_props(proto, _metadata(study, cell, model, proto))
    content = proto.SerializeToString()
    error = difference(content, model, windows, context)
    if not error <= (FOREST_TOLERANCE if model.forest else TOLERANCE):
        raise UserError(
            f"The export of {cell.architecture} is off by {error:.2g}: nothing written."
        )
    path = out or folder / re.sub(r"[^\w.+-]", "_", f"{cell.architecture}-{cell.sensor}.onnx")
    try:
        write_atomically(path, content)
    except OSError as failure:
        raise UserError(f"Cannot write {path}: {failure.strerror}. Change --out.") from failure
    return path, error


def to_onnx(model: Network, windows: Tensor, context: Tensor) -> onnx.ModelProto:
    """The graph has a `context` input only if the model reads it."""
    batch = {0: torch.export.Dim("batch")}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    chatter = io.StringIO()
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            redirect_stdout(chatter),
            redirect_stderr(chatter),
        ):
            program = torch.onnx.export(
                _FromRaw(model).eval(),
                (windows[:2], context[:2]),
                input_names=["windows", "context"],
                output_names=["probabilities"],
                dynamic_shapes=(batch, batch),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise UserError(f"torch cannot export this model to ONNX: {cause}") from error
    assert program is not None
    proto: onnx.ModelProto = program.model_proto
    for node in proto.graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of this machine
    if not any("context" in node.input for node in proto.graph.node):
        del proto.graph.input[1:]
    return proto


def difference(content: bytes, model: Network, windows: Tensor, context: Tensor) -> float:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    given = {"windows": windows.numpy(), "context": context.numpy()}
    (theirs,) = session.run(None, {one.name: given[one.name] for one in session.get_inputs()})
    with torch.no_grad():
        return float(np.abs(theirs - _FromRaw(model)(windows, context).numpy()).max())


def _metadata(study: Study, cell: Cell, model: Network, proto: onnx.ModelProto) -> dict[str, str]:
    data = study.manifest.data
    return {
        "format": str(FORMAT),
        "architecture": cell.architecture,
        "sensor": cell.sensor,
        "labels": json.dumps(model.task.labels),
        "multilabel": json.dumps(model.task.multilabel),
        "sample_rate": str(data.sample_rate),
        "window": str(model.task.window),
        "low_pass": json.dumps(data.low_pass),
        "context": json.dumps(CONTEXT if len(proto.graph.input) > 1 else []),
        "data": data.source,
    }
