"""The architectures that a study compares, each with its search space."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path

from study.core.errors import UserError, suggestion
from study.models import registry
from study.search.spaces import Space, parse_space
from study.settings.files import read_yaml
from study.settings.sections import Settings
from study.store.files import digest
from study.training.spec import OPTIMISER_SPACE, Architecture


@dataclass(frozen=True)
class Contestant:
    architecture: Architecture
    space: Space
    description: str = ""
    needs: tuple[str, ...] = ()
    """The fields of a recording that the model cannot do without: `rpm`, `geometry`."""
    reference: bool = False
    designed_on: Mapping[str, str] = field(default_factory=dict)
    """For each data source that the model was designed on, the caveat on its scores there."""
    caveat: str | None = None
    """The sentence of `designed_on` that applies to the study's data."""

    @property
    def name(self) -> str:
        return self.architecture.name

    def dumped_space(self) -> dict[str, dict]:
        return {key: d.model_dump(exclude_defaults=True) for key, d in self.space.items()}

    def fingerprint(self) -> str:
        source = self.architecture.checksum or registry.source_hash(self.name)
        return digest([self.dumped_space(), source])


def built_in(name: str) -> Contestant:
    fields = read_yaml(Path(str(files("search_spaces") / f"{name}.yaml")))
    return Contestant(
        Architecture(name),
        parse_space(fields.get("space") or {}, f"The space of {name}"),
        fields.get("description", ""),
        tuple(fields.get("needs", ())),
        fields.get("reference", False),
        fields.get("designed_on", {}),
    )


def _own(path: Path) -> Contestant:
    from study.models.own import MAX_SOURCE_BYTES, declared

    if not path.is_file() or path.stat().st_size > MAX_SOURCE_BYTES:
        raise UserError(f"{path} is not a Python file of up to {MAX_SOURCE_BYTES} bytes.")
    if _built_in_name(path.stem) in registry.names():
        raise UserError(f"{path.stem} is the name of a built-in architecture. Rename {path}.")
    architecture = Architecture(path.stem, path.read_bytes())
    space, needs = declared(path.stem, path.read_bytes())
    beside = path.with_suffix(".yaml")
    if beside.is_file():
        if space:
            raise UserError(f"Both {path} and {beside.name} give a search space. Keep one.")
        fields = read_yaml(beside)
        space = fields.get("space", fields)
    return Contestant(architecture, parse_space(space, f"The space of {path.name}"), needs=needs)


def _built_in_name(word: str) -> str:
    return word.strip().lower().replace("_", "-")


def _entry(word: str) -> Contestant:
    if word.endswith(".py"):
        return _own(Path(word))
    if _built_in_name(word) not in registry.names():
        raise UserError(f"Unknown architecture '{word}'. {suggestion(word, registry.names())}")
    return built_in(_built_in_name(word))


def entries(settings: Settings) -> list[Contestant]:
    """The study's architectures and probes, with the config's changes to their spaces."""
    found: dict[str, Contestant] = {}
    for entry in map(_entry, settings.architectures):
        if found.setdefault(entry.name, entry) != entry:
            raise UserError(f"Two model files are named {entry.name}.py. Rename one.")
    if settings.references:
        found |= {e.name: e for e in map(built_in, registry.names()) if e.reference}
    for group, changes in (item for layer in settings.spaces for item in layer.items()):
        for name in _members(group, list(found)):
            entry = found[name]
            # The optimiser's settings can be given for any model, whatever its own space lists.
            base = parse_space(OPTIMISER_SPACE, "") | entry.space
            space = parse_space(changes, f"spaces.{name}", base)
            kept = {key: d for key, d in space.items() if key in entry.space or key in changes}
            found[name] = replace(entry, space=kept)
    for entry in found.values():
        _check_optimiser(entry)
    return list(found.values())


def _check_optimiser(entry: Contestant) -> None:
    for key in entry.space.keys() & OPTIMISER_SPACE.keys():
        dimension = entry.space[key]
        for value in (dimension.default, dimension.low or 0, *(dimension.choices or ())):
            if not isinstance(value, int | float) or value < 0:
                raise UserError(
                    f"The {key} of {entry.name} must be a number from 0, not {value!r}."
                )


def _members(group: str, present: Sequence[str]) -> list[str]:
    """The architectures of this study that a key of `spaces` names: one, or several with commas."""
    known = {_built_in_name(name): name for name in (*registry.names(), *present)}
    words = [_built_in_name(word) for word in group.split(",")]
    for word in words:
        if word not in known:
            raise UserError(f"spaces: unknown architecture '{word}'. {suggestion(word, known)}")
    return [known[word] for word in words if known[word] in present]
