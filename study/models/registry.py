"""Built-in architectures, found by name. Nothing here imports torch until a model is built."""

from __future__ import annotations

import ast
import hashlib
import importlib
from collections.abc import Mapping
from functools import cache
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


def source_hash(name: str) -> str:
    """A hash of the architecture's file and of every model module that it imports."""
    found: set[str] = set()
    pending = [_module(name)]
    while pending:
        module = pending.pop()
        if module not in found:
            found.add(module)
            pending += _read(module)[1]
    return hashlib.sha256("".join(_read(m)[0] for m in sorted(found)).encode()).hexdigest()


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """A module's source, and the modules under `study.models` that it imports."""
    path = _ROOT.joinpath(*module.split("."))
    files = [file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()]
    source = files[0].read_text(encoding="utf-8") if files else ""
    imported = [
        name
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.ImportFrom) and node.module
        for name in (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
    ]
    return source, [name for name in imported if name.startswith("study.models.")]
