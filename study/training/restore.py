"""Getting a stored study's models back, without running anything from its folder."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors import safe_open
from torch import nn

from study.core.calibration import Calibration, HeldOutUnit
from study.core.cards import ProtocolCard
from study.core.errors import UserError, suggestion
from study.models import registry, session
from study.models.base import Network
from study.models.locate import file_of, located, name_of, names_code
from study.store.deployed_words import stricter_task, trained_on, validated_for
from study.store.deployments import (
    Candidate,
    best_of,
    candidates,
    path_of,
    read_statistics,
    trained_spans,
    without_target_data,
)
from study.store.files import read_weights
from study.store.folder import Study
from study.store.manifest import Cell
from study.store.records import Deployment, Final
from study.training import check_values
from study.training.calibrated import Calibrated
from study.training.models import build, from_bytes
from study.training.spec import Architecture


def architecture_of(cell: Cell, word: str | Path | None = None) -> Architecture:
    """A user's model comes from the code that `word` names, or from this user's kept copy."""
    name = _base(cell)
    if cell.source is None:
        if name not in registry.names():
            raise UserError(f"This version has no architecture {name}.")
        return Architecture(name)
    needed = f"This needs the code of {name} and its imports exactly as they were trained"
    mend = "Give it to --arch as the study did, or from Python its class to results.model."
    if word is None:
        known = session.as_defined_here(name, cell.source) or Architecture.kept(name, cell.source)
        if known is None:
            raise UserError(f"{needed}, and code is never run from a study folder. {mend}")
        return known
    file = file_of(str(word))
    if file is None or file.is_file():
        given = session.given(str(word)) or located(str(word))
        # In a study of format 1, the checksum covers the model file alone.
        for architecture in (given, replace(given, imports=())):
            if architecture.checksum == cell.source:
                return session.as_defined_here(name, cell.source) or architecture
    raise UserError(f"{needed}, and {word} differs or is missing. {mend}")


def _base(cell: Cell) -> str:
    """The architecture whose code a cell trains."""
    return cell.variant_of or cell.architecture


@dataclass(frozen=True)
class Deployed:
    """The model that answers, and all that is known of it."""

    study: Study
    cell: Cell
    record: Final
    """A `Deployment`, unless the study has none for this row."""
    model: Network
    calibration: Calibration | None
    unit: HeldOutUnit
    """What was held out to validate it."""
    description: str
    validated_for: str

    @cached_property
    def calibrate(self) -> nn.Module:
        """From the model's outputs to probabilities. A yes/no label's threshold becomes a half."""
        if self.calibration is None:
            return nn.Identity()
        return Calibrated(self.calibration, self.model.task.classes).eval()

    @cached_property
    def spans(self) -> np.ndarray:
        """Rows of (recording, first sample, end) that it was trained on."""
        return trained_spans(self.study, self.cell, self.record)

    @cached_property
    def statistics(self) -> dict[str, np.ndarray]:
        """What its training windows are like. Empty for a final."""
        return read_statistics(self.study, self.record)

    @property
    def thresholds(self) -> tuple[float, ...]:
        """For each yes/no label, the output of `model` above which the answer is yes."""
        if self.calibration is not None:
            return self.calibration.thresholds
        return (0.5,) * self.model.task.classes if self.model.task.multilabel else ()


def deployed_model(
    study: Study,
    arch: str | None,
    sensor: str | None,
    task: str | None = None,
    variant: str | None = None,
) -> Deployed:
    """The deployed model of the row that is best on validation, among those that the words allow.

    Validation scores of different tasks do not compare, so by default the first task answers.
    """
    code = arch if arch and names_code(arch) else None
    best = _chosen(study, arch, sensor, task, variant)
    cell, record, stored = best.cell, best.record, study.manifest.task(best.cell.task)
    model = _loaded(study, cell, record, architecture_of(cell, code))
    calibration = record.calibration if isinstance(record, Deployment) else None
    training, validated = trained_on(study.manifest, cell, record), validated_for(stored)
    if stricter := stricter_task(study.manifest, stored):
        validated += f" The model of --task {stricter.name} was validated on unseen bearings."
    name = "/".join(filter(None, (stored.prefix, best.name, cell.sensor)))
    return Deployed(
        cell=cell,
        record=record,
        model=model,
        calibration=calibration,
        unit=calibration.unit if calibration else _unit_of(stored.protocol),
        study=study,
        description=f"Model: {name}, trained on {stored.data.source} data. {training}",
        validated_for=validated,
    )


def _chosen(
    study: Study,
    arch: str | None,
    sensor: str | None,
    task: str | None,
    variant: str | None,
) -> Candidate:
    code = arch if arch and names_code(arch) else None
    wanted = name_of(code) if code else arch
    if variant is not None:
        if wanted is None:
            raise UserError(f"Say with --arch which architecture's variant '{variant}' is.")
        wanted = f"{wanted}-{variant}"
    trained = [one for one in candidates(study) if arch or not one.cell.reference]
    if not trained:
        raise UserError(f"{study.path} has no trained final yet. Run the study to its end.")
    first_task = _matching(task, [one.cell.task for one in trained], "task")[0]
    trained = [one for one in trained if one.cell.task == first_task]
    known = [one.cell.architecture if code else one.name for one in trained]
    names = _matching(wanted, known, "model")
    trained = [one for one, name in zip(trained, known, strict=True) if name in names]
    trained = without_target_data(trained)
    sensors = _matching(sensor, [one.cell.sensor for one in trained], "sensor")
    return best_of([one for one in trained if one.cell.sensor in sensors])


def _unit_of(card: ProtocolCard) -> HeldOutUnit:
    if "rigs" in card.apart:
        return "rig"
    return "time" if card.unit == "seed" else card.unit


def _matching(word: str | None, known: list[str], what: str) -> list[str]:
    matches = [name for name in known if word is None or name.lower() == word.lower()]
    if not matches:
        raise UserError(f"The study has no trained {what} '{word}'. {suggestion(str(word), known)}")
    return matches


def _loaded(study: Study, cell: Cell, final: Final, architecture: Architecture) -> Network:
    path = path_of(study, final, ".safetensors")
    weights = read_weights(path)
    task = study.manifest.task(cell.task).shape(cell.sensor)
    compiled = bool(study.manifest.requested.get("compiled", True))
    try:
        model = build(architecture, task, cell.model_values(final.settings), compiled).eval()
        model.load_state_dict(from_bytes(weights))
        with safe_open(path, "pt") as file:
            unchanged = check_values.passes(model, file.metadata())
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"Cannot load {path}: {' '.join(str(error).split())[:300]}") from error
    if not unchanged:
        raise UserError(
            f"With the weights in {path}, {cell.architecture} no longer gives the answers that it "
            "gave when it was trained. Its code has changed, or the file is damaged. Use the "
            "version that trained it, or run the study again."
        )
    return model
