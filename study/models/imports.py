"""The user's own Python files that a model file imports: finding them, and importing copies.

The copies travel with the model and count for its checksum. They are imported under a private
name, so two models, or two versions of one, never see each other's modules.
"""

import ast
import builtins
import hashlib
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import decode_source, resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

from study.core.errors import UserError
from study.core.plugins import run_source

MAX_IMPORTED_BYTES = 20_000_000
_THIS_PROJECT = ("study", "search_spaces")
_IMPORT_FUNCTIONS = ("import_module", "__import__")


@dataclass(frozen=True)
class ImportedModule:
    name: str
    source: str
    file: str | None
    """Where it was found, for code that reads a file beside itself. A bare folder has none."""
    folders: tuple[str, ...] | None
    """Where a package's modules were found. It is `None` for a module that is no package."""


def checksum_of(source: bytes, imports: Sequence[ImportedModule]) -> str:
    """The SHA-256 of a model file with its imports. Where the files lie does not count."""
    if imports:
        source += json.dumps([(module.name, module.source) for module in imports]).encode()
    return hashlib.sha256(source).hexdigest()


def imported_by(model: Path) -> tuple[ImportedModule, ...]:
    """Every module of the user's that the file imports, directly or not, anywhere in its text."""
    found: dict[str, ImportedModule] = {}
    size = 0
    pending = list(_names_in(model.read_bytes(), package=None))
    tried = set()
    while pending:
        name = pending.pop()
        if name in tried:
            continue
        tried.add(name)
        spec = _locate(name, model.absolute().parent)
        if spec is None or (spec.origin and not spec.origin.endswith(".py")):
            continue
        if spec.origin:
            size += Path(spec.origin).stat().st_size
        if size > MAX_IMPORTED_BYTES:
            raise UserError(
                f"{model} imports more than {MAX_IMPORTED_BYTES} bytes of your own Python files. "
                "Install the larger packages with pip, without --editable."
            )
        found[name] = module = _read(name, spec)
        package = name.rpartition(".")[0] if module.folders is None else name
        pending += _names_in(module.source, package)
    # A bare folder counts only if a file was found in it: it may be data that shares a name.
    tops = {name.partition(".")[0] for name, module in found.items() if module.file}
    return tuple(found[name] for name in sorted(found) if name.partition(".")[0] in tops)


def _read(name: str, spec: ModuleSpec) -> ImportedModule:
    try:
        source = decode_source(Path(spec.origin).read_bytes()) if spec.origin else ""
    except (OSError, SyntaxError, UnicodeError) as error:
        raise UserError(f"{spec.origin} cannot be read: {error}") from error
    folders = spec.submodule_search_locations
    return ImportedModule(name, source, spec.origin, None if folders is None else tuple(folders))


def _names_in(source: str | bytes, package: str | None) -> Iterator[str]:
    """Each name that may be a module which this source imports, and the packages above it."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return  # Importing the file reports this, with its line.
    for node in ast.walk(tree):
        for name in _named_by(node):
            with suppress(ImportError):  # A relative import that leads nowhere.
                parts = resolve_name(name, package).split(".")
                yield from (".".join(parts[: count + 1]) for count in range(len(parts)))


def _named_by(node: ast.AST) -> list[str]:
    match node:
        case ast.Import(names=aliases):
            return [alias.name for alias in aliases]
        case ast.ImportFrom(module=None, names=aliases, level=level):
            return ["." * level + alias.name for alias in aliases]
        case ast.ImportFrom(module=module, names=aliases, level=level):
            return [f"{'.' * level}{module}.{alias.name}" for alias in aliases]
        case ast.Call(
            func=ast.Name(id=function) | ast.Attribute(attr=function),
            args=[ast.Constant(value=str(name)), *_],
        ) if function in _IMPORT_FUNCTIONS:
            return [name]
    return []


def _locate(name: str, beside: Path) -> ModuleSpec | None:
    """Where a module of the user's is, found without running anything."""
    top, *rest = name.split(".")
    if top in sys.stdlib_module_names or top in _THIS_PROJECT:
        return None
    folders = [str(Path(entry).absolute()) for entry in sys.path]
    own_folders = [folder for folder in folders if not _holds_installed_packages(folder)]
    usual = PathFinder.find_spec(top, folders)
    if usual and usual.origin and usual != PathFinder.find_spec(top, own_folders):
        return None  # An installed package wins over a file of its name beside the model.
    search = [str(beside), *own_folders]
    for part in (top, *rest):
        spec = PathFinder.find_spec(part, search)
        if spec is None:
            return None
        # A bare folder's list would be worked out again from `sys.path`, so it is built here.
        if spec.origin is None:
            inside = [Path(folder, part) for folder in search]
            spec.submodule_search_locations = [str(path) for path in inside if path.is_dir()]
        search = list(spec.submodule_search_locations or ())
    return spec


@cache
def _holds_installed_packages(folder: str) -> bool:
    path = Path(folder)
    return path.name in ("site-packages", "dist-packages") or any(path.glob("*.dist-info"))


class Importer(MetaPathFinder, Loader):
    """Serves one model's copies as the modules of a private package."""

    def __init__(self, package: str, modules: Sequence[ImportedModule]) -> None:
        self._package = package
        self._modules = {f"{package}.{module.name}": module for module in modules}
        self._modules[package] = ImportedModule(package, "", None, ())
        self._tops = {module.name.partition(".")[0] for module in modules}
        self.builtins = vars(builtins) | {"__import__": self._import}
        """With these as its `__builtins__`, a module's import statements find the copies."""

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level or top not in self._tops:
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self._package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self._package}.{top}"]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._modules:
            return None
        spec, folders = ModuleSpec(name, self), self._modules[name].folders
        if folders is not None:
            spec.submodule_search_locations = list(folders)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        copy = self._modules[module.__name__]
        vars(module)["__builtins__"] = self.builtins
        module.__file__ = copy.file
        stem = copy.name.replace(".", "/")
        run_source(
            copy.source, f"{stem}.py" if copy.folders is None else f"{stem}/__init__.py", module
        )
