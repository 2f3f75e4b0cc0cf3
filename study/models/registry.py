"""Built-in architectures, found by name. Nothing here imports torch until a model is built."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from study.store.records import Value

if TYPE_CHECKING:
    from study.models.base import Network, Task

_ROOT = Path(__file__).parents[2]
_PACKAGE = "study.models.architectures"


def names() -> list[str]:
    folder = _ROOT.joinpath(*_PACKAGE.split("."))
    return sorted(path.stem.replace("_", "-") for path in folder.glob("[a-z]*.py"))


def _module(name: str) -> str:
    return f"{_PACKAGE}.{name.replace('-', '_')}"


def build(name: str, task: Task, settings: Mapping[str, Value]) -> Network:
    network: Network = importlib.import_module(_module(name)).build(task, **settings)
    return network
