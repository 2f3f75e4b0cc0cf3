"""The one way in: settings to a data set, whatever its source."""

from pathlib import Path

from study.core.dataset import Dataset
from study.core.errors import UserError
from study.data.problems import protocol_problems, refuse
from study.settings.sections import Settings
from study.sources.cwru.folder import NotDownloaded, Say, downloaded, load_folder
from study.sources.cwru.selection import select
from study.sources.own.arrays import from_arrays
from study.sources.own.files import load_manifest
from study.sources.simulated import load_simulated

__all__ = ["NotDownloaded", "from_arrays", "load"]
MANIFEST_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")


def _quiet(_: str) -> None:
    pass


def load(settings: Settings, say: Say = _quiet, download: bool = True) -> Dataset:
    """Every sensor's signals of `settings.data`, at one rate. `say` gets lines of progress."""
    word, path = settings.data.strip().lower(), Path(settings.data).expanduser()
    if word == "simulated":
        return load_simulated(select(settings))
    if word == "cwru":
        selection = select(settings)
        folder = downloaded(selection.entries, settings.mirror, say, download)
        return load_folder(folder, selection, say)
    if word and path.is_dir():
        return load_folder(path, select(settings), say)
    if path.is_file() and path.suffix.lower() in MANIFEST_SUFFIXES:
        dataset = load_manifest(path, settings, say)
        refuse(str(path), protocol_problems(dataset.info, settings))
        return dataset
    cause = f"'{path}' is not a manifest" if path.is_file() else f"There is no '{settings.data}'"
    raise UserError(
        f"{cause}. --data takes a folder of CWRU records, a manifest "
        "(.csv or .xlsx), `cwru` or `simulated`."
    )
