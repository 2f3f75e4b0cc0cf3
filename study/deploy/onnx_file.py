"""One ONNX file from raw windows to probabilities and checks, compared with its model."""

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
from google.protobuf.message import DecodeError
from torch import Tensor

from study.core.errors import UserError
from study.core.task import CONTEXT
from study.deploy.answering import Answering
from study.deploy.predictor import Predictor
from study.deploy.verdict import lowest_rate
from study.models.base import Network
from study.models.estimator import Estimator
from study.store.files import write_atomically
from study.training.guard.checks import Reason

FORMAT = 1
"""Of the exported file. Further outputs and keys that leave the others as they are keep it."""
OUTPUTS = ["probabilities", "unknown", "distance", "gain"]

TOLERANCE = 1e-3
DISTANCE_TOLERANCE = 0.02
WIDE_TOLERANCE = 0.05
"""For a model that magnifies rounding, as a forest does when a window takes another branch."""
OWN_METADATA = ("format", "architecture", "sensor", "labels", "sample_rate", "window", "low_pass")
"""Keys that every export has had, and by which one is known."""


def export(
    folder: Path,
    arch: str | None,
    sensor: str | None,
    out: Path | None,
    task: str | None = None,
    variant: str | None = None,
    checks: bool = True,
) -> tuple[Path, float, str]:
    """The file's path, the largest difference in probability, and the model's description."""
    predictor = Predictor(folder, arch, sensor, task, variant, checks)
    cell, model = predictor.cell, predictor.model
    if isinstance(model.forest, Estimator):
        raise UserError(
            f"{cell.architecture} is a scikit-learn estimator, which has no export. "
            "Use it with python -m study.predict, or choose another --arch."
        )
    stem = cell.row_slot.replace("/", "-")
    path = out or folder / re.sub(r"[^\w.+-]", "_", f"{stem}.onnx")
    if path.exists() and not _is_export(path):
        raise UserError(
            f"{path} exists and is not a model that this program exported, so it is left as it "
            "is. Give another name with --out."
        )
    proto = to_onnx(predictor.answering, *predictor.examples)
    onnx.helper.set_model_props(proto, _metadata(predictor, proto))
    content = proto.SerializeToString()
    error = difference(content, predictor.answering, *predictor.examples)
    if not error <= (WIDE_TOLERANCE if model.forest or model.magnifies_rounding else TOLERANCE):
        raise UserError(
            f"The export of {cell.architecture} is off by {error:.2g}: nothing written."
        )
    try:
        write_atomically(path, content)
    except OSError as failure:
        raise UserError(f"Cannot write {path}: {failure.strerror}. Change --out.") from failure
    return path, error, predictor.description


def _is_export(path: Path) -> bool:
    """Whether the file is an ONNX model with this program's metadata."""
    if not path.is_file() or path.stat().st_size > onnx.checker.MAXIMUM_PROTOBUF:
        return False
    try:
        proto = onnx.load_model_from_string(path.read_bytes())
    except (OSError, DecodeError):
        return False
    return {entry.key for entry in proto.metadata_props}.issuperset(OWN_METADATA)


@torch.no_grad()
def _takes_one_window(model: Network, windows: Tensor, context: Tensor) -> bool:
    try:
        return model.whole_pass(windows[:1], context[:1]).shape == (1, model.task.classes)
    except Exception:
        return False


def to_onnx(whole: Answering | Network, windows: Tensor, context: Tensor) -> onnx.ModelProto:
    """The graph has a `context` input only if the model reads it."""
    whole = _as_whole(whole)
    padded = not _takes_one_window(whole.model.eval(), windows, context)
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
                Answering(whole.model, whole.calibrate, whole.guard, padded).eval(),
                (windows[:2], context[:2]),
                input_names=["windows", "context"],
                output_names=OUTPUTS if whole.guard else OUTPUTS[:1],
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


def _as_whole(model: Answering | Network) -> Answering:
    return model if isinstance(model, Answering) else Answering(model)


def difference(
    content: bytes, whole: Answering | Network, windows: Tensor, context: Tensor
) -> float:
    """The largest one in probability. It is infinite if the guard's distances differ."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    given = {"windows": windows.numpy(), "context": context.numpy()}
    theirs = session.run(None, {one.name: given[one.name] for one in session.get_inputs()})
    with torch.no_grad():
        ours = [output.numpy() for output in _as_whole(whole)(windows, context)]
    differences = [np.abs(theirs[0] - ours[0]).max()]
    if len(ours) > 1:
        # A window on the border of two classes may be compared with another class's recordings.
        distance = OUTPUTS.index("distance")
        relative = np.abs(theirs[distance] - ours[distance]) / np.maximum(ours[distance], 1)
        if not np.median(relative) <= DISTANCE_TOLERANCE:
            differences.append(np.inf)
    return float(max(differences))


def _metadata(predictor: Predictor, proto: onnx.ModelProto) -> dict[str, str]:
    cell, data, task = predictor.cell, predictor.data, predictor.model.task
    metadata = {
        "format": str(FORMAT),
        "architecture": cell.architecture,
        "sensor": cell.sensor,
        "labels": json.dumps(task.labels),
        "multilabel": json.dumps(task.multilabel),
        "sample_rate": str(data.sample_rate),
        "window": str(task.window),
        "low_pass": json.dumps(data.low_pass),
        "context": json.dumps(CONTEXT if len(proto.graph.input) > 1 else []),
        "data": data.source,
        "validated_for": predictor.deployed.validated_for,
    }
    if predictor.guard is None:
        return metadata
    return metadata | {
        "reasons": json.dumps([reason.name.lower() for reason in Reason]),
        "lowest_rate": f"{lowest_rate(predictor.guard.top):.10g}",
        "fault_labels": json.dumps([one for one in task.labels if one in predictor.judge.faulty]),
        "stretch": str(predictor.judge.stretch),
    }
