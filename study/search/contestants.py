"""The architectures that a study compares, each with its search space."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from study.core.errors import UserError, suggestion
from study.core.plugins import read_source
from study.models import registry
from study.models.imports import imported_by
from study.search.spaces import Space, parse_space
from study.search.window_limits import ShortestWindow
from study.settings.sections import Settings
from study.settings.yaml_text import read_yaml
from study.store.files import digest
from study.training import behaviour
from study.training.spec import OPTIMISER_SPACE, Architecture


@dataclass(frozen=True)
class Contestant:
    """An architecture as it enters a study."""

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
    shortest_window: ShortestWindow = field(default_factory=ShortestWindow)

    @property
    def name(self) -> str:
        return self.architecture.name

    @property
    def descends(self) -> bool:
        """Whether it may take gradient steps. A user's file is taken to, until it is built."""
        return "learning_rate" in self.space or self.architecture.source is not None

    def dumped_space(self) -> dict[str, dict]:
        return {key: d.model_dump(exclude_defaults=True) for key, d in self.space.items()}

    def fingerprint(self) -> str:
        """A hash that changes with the space, a user's files, or the behaviour of our code."""
        checksum = self.architecture.checksum
        if checksum is None:
            model = behaviour.version(self.name)
        else:
            model = checksum + behaviour.version(behaviour.OWN)
        return digest([self.dumped_space(), model])


def built_in(name: str) -> Contestant:
    fields = read_yaml(Path(str(files("search_spaces") / f"{name}.yaml")))
    return Contestant(
        Architecture(name),
        parse_space(fields.get("space") or {}, f"The space of {name}"),
        description=fields.get("description", ""),
        needs=tuple(fields.get("needs", ())),
        reference=fields.get("reference", False),
        designed_on=fields.get("designed_on", {}),
        shortest_window=ShortestWindow(**fields.get("shortest_window", {})),
    )


def _own(path: Path) -> Contestant:
    from study.models.own import declared

    if _built_in_name(path.stem) in registry.names():
        raise UserError(f"{path.stem} is the name of a built-in architecture. Rename {path}.")
    source = read_source(path)
    space, needs = declared(path.stem, source, imported_by(path))
    # The imports are sought again, since running the file may have added to `sys.path`.
    architecture = Architecture(path.stem, source, imported_by(path))
    beside = path.with_suffix(".yaml")
    if beside.is_file():
        if space:
            raise UserError(f"Both {path} and {beside.name} give a search space. Keep one.")
        fields = read_yaml(beside)
        space = fields.get("space", fields)
    return Contestant(architecture, parse_space(space, f"The space of {path.name}"), needs=needs)


def _built_in_name(word: str) -> str:
    return word.strip().lower().replace("_", "-")


def _contestant(word: str) -> Contestant:
    if word.endswith(".py"):
        return _own(Path(word))
    if _built_in_name(word) not in registry.names():
        raise UserError(f"Unknown architecture '{word}'. {suggestion(word, registry.names())}")
    return built_in(_built_in_name(word))


def contestants_of(settings: Settings) -> list[Contestant]:
    """The study's architectures and probes, with the config's changes to their spaces."""
    found: dict[str, Contestant] = {}
    for contestant in map(_contestant, settings.architectures):
        if found.setdefault(contestant.name, contestant) != contestant:
            raise UserError(f"Two model files are named {contestant.name}.py. Rename one.")
    if settings.references:
        for contestant in map(built_in, registry.names()):
            if contestant.reference:
                found[contestant.name] = contestant
    for layer in settings.spaces:
        for group, changes in layer.items():
            for name in _members(group, list(found)):
                found[name] = _with_changes(found[name], changes)
    for contestant in found.values():
        _check_optimiser(contestant)
    return list(found.values())


def _with_changes(contestant: Contestant, changes: Mapping[str, Any]) -> Contestant:
    # The optimiser's settings can be given for any model, whatever its own space lists.
    base = parse_space(OPTIMISER_SPACE, "") | contestant.space
    space = parse_space(changes, f"spaces.{contestant.name}", base)
    wanted = {*contestant.space, *changes}
    return replace(contestant, space={key: space[key] for key in space if key in wanted})


def _check_optimiser(contestant: Contestant) -> None:
    for key in contestant.space.keys() & OPTIMISER_SPACE.keys():
        dimension = contestant.space[key]
        for value in (dimension.default, dimension.low or 0, *(dimension.choices or ())):
            if not isinstance(value, int | float) or value < 0:
                raise UserError(
                    f"The {key} of {contestant.name} must be a number from 0, not {value!r}."
                )


def _members(group: str, present: Sequence[str]) -> list[str]:
    """The architectures of this study that a key of `spaces` names: one, or several with commas."""
    known = {_built_in_name(name): name for name in (*registry.names(), *present)}
    words = [_built_in_name(word) for word in group.split(",")]
    for word in words:
        if word not in known:
            raise UserError(f"spaces: unknown architecture '{word}'. {suggestion(word, known)}")
    return [known[word] for word in words if known[word] in present]
