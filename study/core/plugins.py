"""Finding a source, protocol or method: by name in its package, or as a file of the user's."""

import hashlib
import importlib
import linecache
import pkgutil
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import ModuleType

from pydantic import ValidationError

from study.core.errors import UserError, suggestion

MAX_SOURCE_BYTES = 1_000_000


@dataclass(frozen=True)
class Plugin:
    """One file of code. It can be sent to a worker, which then needs no copy of the file."""

    package: str
    name: str
    source: bytes | None = None
    """The user's file; `None` for a file of the package."""
    path: str = field(default="", compare=False)
    """Where the user's file was read from, which its code knows as `__file__`."""

    @property
    def module(self) -> ModuleType:
        if self.source is None:
            return importlib.import_module(f"{self.package}.{self.name.replace('-', '_')}")
        return _executed(self.name, self.source, self.path)

    @property
    def summary(self) -> str:
        """The first line of the file's docstring."""
        return (self.module.__doc__ or "").strip().partition("\n")[0]

    @property
    def checksum(self) -> str | None:
        return None if self.source is None else hashlib.sha256(self.source).hexdigest()


@dataclass(frozen=True)
class Plugins:
    """The files of one package that define everything in `members`."""

    package: str
    kind: str
    members: tuple[str, ...]

    def built_in(self) -> list[Plugin]:
        found = (Plugin(self.package, name) for name in self._file_names())
        return [plugin for plugin in found if not self._lacking(plugin)]

    def find(self, word: str) -> Plugin:
        if word.endswith(".py"):
            return self._from_file(Path(word))
        plugin = Plugin(self.package, word.strip().lower().replace("_", "-"))
        if plugin.name not in self._file_names():
            known = [plugin.name for plugin in self.built_in()]
            raise UserError(f"Unknown {self.kind} '{word}'. {suggestion(word, known)}")
        return self._complete(plugin)

    def _complete(self, plugin: Plugin) -> Plugin:
        if lacking := self._lacking(plugin):
            raise UserError(
                f"{plugin.module.__file__} is not a {self.kind}: it must define "
                f"{' and '.join(lacking)}."
            )
        return plugin

    def _file_names(self) -> list[str]:
        files = pkgutil.iter_modules(importlib.import_module(self.package).__path__)
        return sorted(file.name.replace("_", "-") for file in files)

    def _lacking(self, plugin: Plugin) -> list[str]:
        return [member for member in self.members if not hasattr(plugin.module, member)]

    def _from_file(self, path: Path) -> Plugin:
        source = read_source(path)
        if path.stem.lower() in (plugin.name for plugin in self.built_in()):
            raise UserError(f"{path.stem} is the name of a built-in {self.kind}. Rename {path}.")
        return self._complete(Plugin(self.package, path.stem, source, str(path.absolute())))


def read_source(path: Path) -> bytes:
    if not path.exists():
        raise UserError(f"There is no file {path}.")
    if not path.is_file() or path.stat().st_size > MAX_SOURCE_BYTES:
        raise UserError(f"{path} is not a Python file of up to {MAX_SOURCE_BYTES} bytes.")
    return path.read_bytes()


@contextmanager
def blaming(plugin: Plugin) -> Iterator[None]:
    """An error in a user's file becomes one message, with its line."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        if plugin.source is None:
            raise
        failure = describe_failure(plugin.name, error)
        raise UserError(f"{plugin.name}.py fails. {failure}") from error


def describe_failure(name: str, error: BaseException) -> str:
    """The error in one line, with the place in the user's file where it arose."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == f"{name}.py"]
    place = f" (line {lines[-1]})" if lines else ""
    reason = str(error)
    if isinstance(error, ValidationError):
        found = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors())
        reason = f"{error.title}, {'; '.join(found)}"
    return f"{type(error).__name__}: {reason}{place}"


def run_source(source: str | bytes, filename: str, module: ModuleType) -> None:
    """Run source that has no file here, so that tracebacks still show its lines."""
    text = source if isinstance(source, str) else source.decode(errors="replace")
    linecache.cache[filename] = (len(source), None, text.splitlines(keepends=True), filename)
    exec(compile(source, filename, "exec"), vars(module))


def run_user_file(name: str, source: bytes, module: ModuleType) -> None:
    try:
        run_source(source, f"{name}.py", module)
    except (Exception, SystemExit) as error:
        raise UserError(f"{name}.py cannot be loaded. {describe_failure(name, error)}") from error


@cache
def _executed(name: str, source: bytes, path: str) -> ModuleType:
    module = ModuleType(f"_own_{hashlib.sha256(source).hexdigest()[:16]}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    run_user_file(name, source, module)
    return module
