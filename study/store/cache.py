"""The user's cache, which all studies share."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    root = os.environ.get("BEARING_STUDY_CACHE") or user_cache_path("bearing-study")
    return Path(root).expanduser().absolute() / name


def model_file(checksum: str) -> Path:
    """Where the source of a model that this user has trained is kept."""
    return cache_folder("architectures") / f"{checksum}.py"
