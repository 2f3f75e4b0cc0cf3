"""Getting a stored study's models back, without running anything from its folder."""

from pathlib import Path

from study.core.errors import UserError, suggestion
from study.models import registry
from study.models.base import Network
from study.store.cache import model_file
from study.store.folder import Study
from study.store.records import Cell, Final
from study.training.models import build, from_bytes
from study.training.spec import Architecture, task_of


def architecture_of(cell: Cell, file: Path | None = None) -> Architecture:
    """A user's model comes from `file`, or from the copy kept when this user trained it."""
    if cell.source is None:
        if cell.architecture not in registry.names():
            raise UserError(f"This version has no architecture {cell.architecture}.")
        return Architecture(cell.architecture)
    path = file or model_file(cell.source)
    if path.is_file():
        architecture = Architecture(cell.architecture, path.read_bytes())
        if architecture.checksum == cell.source:
            return architecture
    raise UserError(
        f"This needs {cell.architecture}.py exactly as it was trained, and "
        f"{f'{file} differs or is missing' if file else 'code is never run from a study folder'}. "
        f"Give that file with --arch path/to/{cell.architecture}.py."
    )


def _among(word: str | None, known: list[str], what: str) -> list[str]:
    matches = [name for name in known if word is None or name.lower() == word.lower()]
    if not matches:
        raise UserError(f"The study has no trained {what} '{word}'. {suggestion(str(word), known)}")
    return matches


def best_model(study: Study, arch: str | None, sensor: str | None) -> tuple[Cell, Final, Network]:
    """The first final of the cell that is best on validation. No test score has a say."""
    file = Path(arch) if arch and arch.endswith(".py") else None
    trained = [
        (best.objective, cell, final)
        for cell in study.manifest.cells
        if (best := study.best(cell)) and (arch or not cell.reference)
        for final in study.finals_of(cell)
        if final.has_weights
    ]
    if not trained:
        raise UserError(f"{study.path} has no trained final yet. Run the study to its end.")
    names = _among(file.stem if file else arch, [c.architecture for _, c, _ in trained], "model")
    trained = [row for row in trained if row[1].architecture in names]
    sensors = _among(sensor, [cell.sensor for _, cell, _ in trained], "sensor")
    _, cell, final = max((r for r in trained if r[1].sensor in sensors), key=lambda r: r[0] or 0)
    model = build(architecture_of(cell, file), task_of(study.manifest, cell.sensor), final.settings)
    try:
        model.load_state_dict(from_bytes(study.weights(final)))
    except UserError:
        raise
    except Exception as error:
        path = study.final_path(final, ".safetensors")
        raise UserError(f"Cannot load {path}: {' '.join(str(error).split())[:300]}") from error
    return cell, final, model.eval()
