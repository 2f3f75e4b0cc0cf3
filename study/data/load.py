"""The one way in: settings to a data set, whatever its source."""

from pathlib import Path

from study.config import Settings
from study.data.cwru import NotDownloaded, Say, downloaded, load_folder
from study.data.dataset import Dataset
from study.data.selection import select
from study.data.simulation import load_simulated
from study.errors import UserError

__all__ = ["NotDownloaded", "load"]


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
    raise UserError(
        f"There is no '{settings.data}'. --data takes a folder of CWRU records, a manifest "
        "(.csv or .xlsx), `cwru` or `simulated`."
    )
