"""Preparing a study: from settings and data to its identity, splits and cells."""

import platform
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import numpy as np

from study.core.dataset import Dataset
from study.data.audit import audit
from study.data.splits import divide
from study.search.cell import CellPlan
from study.search.contestants import entries
from study.search.planning import planned_cell, try_models, usable_entries
from study.settings.sections import Settings
from study.store.files import digest
from study.store.records import DataInfo, Manifest
from study.store.writer import Spans, Writer
from study.training.spec import task_of

IDENTITY = (
    *("labels", "exclude", "protocol", "conditions", "train_conditions", "fractions", "folds"),
    *("window", "windows", "noise", "validation_noise", "shift", "augment_noise", "adabn"),
    *("epochs", "batch_size", "schedule", "refit", "test_curve", "seed", "objective"),
)
"""The settings that make results incomparable. Any other may change between two runs."""

VERSIONED = ("bearing-study", "torch", "ray", "optuna", "numpy", "scipy", "scikit-learn")


@dataclass(frozen=True)
class Plan:
    dataset: Dataset
    manifest: Manifest
    cells: tuple[CellPlan, ...]
    spans: Spans

    @property
    def settings(self) -> Settings:
        return self.manifest.settings

    def excerpts(self) -> dict[int, np.ndarray]:
        """For the report's view of the data: the first second of training signal of each class."""
        info = self.dataset.info
        chosen: dict[tuple[str, str], tuple[int, np.ndarray]] = {}
        for parts in self.spans.values():
            for index, first, end in parts["train"].tolist():
                recording = info.recordings[index]
                if (recording.label, recording.sensor) not in chosen:
                    signal = self.dataset.signal(index)[first : min(end, first + info.sample_rate)]
                    chosen[recording.label, recording.sensor] = index, np.asarray(signal)
        return dict(chosen.values())

    def store_in(self, study: Writer) -> None:
        """Write what the report, `predict` and `replay` need besides the results."""
        for architecture in {cell.entry.architecture for cell in self.cells}:
            architecture.keep()
        study.add_spans(self.spans)
        study.add_excerpts(self.excerpts())

    def default_folder(self) -> Path:
        name = re.sub(r"[^\w.-]+", "-", self.settings.name).strip("-.")[:80] or "study"
        return Path("results") / f"{name}-{digest(self.manifest.identity)}"


def identity(info: DataInfo, settings: Settings) -> dict:
    """Data counts by content, so moving or renaming CWRU files changes nothing."""
    content = [r.model_dump(exclude={"remarks", "offset"}) for r in info.recordings]
    return {
        "data": f"{info.source} ({len(content)} signals, {digest(content)})",
        "sample_rate": info.sample_rate,
        "low_pass": info.low_pass,
        **settings.model_dump(mode="json", include=set(IDENTITY)),
    }


def make_plan(settings: Settings, load: Callable[[], Dataset]) -> Plan:
    # A misspelt architecture is refused before anything is downloaded.
    listed = entries(settings)
    dataset = load()
    info = dataset.info
    division = divide(info, settings)
    usable, notes = usable_entries(listed, info, settings.skip_unfit, settings.window)
    overlaps, spans = audit(info, division.folds, settings.window)
    pairs = [(entry, fold) for entry in usable for fold in division.folds]
    manifest = Manifest(
        identity=identity(info, settings),
        settings=settings,
        data=info,
        labels=division.labels,
        cells=tuple(
            planned_cell(entry, fold, settings).model_copy(update={"splits": len(fold.finals)})
            for entry, fold in pairs
        ),
        audit=overlaps,
        notes=(*division.notes, *notes),
        versions=_versions(),
    )
    cells = tuple(
        CellPlan(cell, entry, fold, task_of(manifest, fold.sensor))
        for cell, (entry, fold) in zip(manifest.cells, pairs, strict=True)
    )
    try_models(cells)
    return Plan(dataset, manifest, cells, spans)


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in VERSIONED:
        for distribution in metadata.distributions(name=name):
            versions.setdefault(name, distribution.version)
    return versions
