"""The user's own recordings, from a manifest or from arrays."""

from pathlib import Path

from study.core.dataset import Dataset
from study.core.errors import UserError
from study.sources.request import Request

NEEDS_PATH = True
MANIFEST_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")


def reads(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() in MANIFEST_SUFFIXES


def load(request: Request) -> Dataset:
    from study.sources.own.files import load_manifest

    if request.path is None:
        raise UserError("For your own recordings, give --data the path of their manifest.")
    return load_manifest(request.path, request)
