"""From a preset or a YAML file, plus overrides, to validated settings."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from study.core.errors import UserError, suggestion
from study.settings.sections import (
    Location,
    Published,
    Section,
    Settings,
    TaskSettings,
    WindowCounts,
)
from study.settings.yaml_text import MAX_DEPTH, parse_yaml, read_yaml, setting_name

PRESETS = Path(__file__).parents[1] / "presets"
DEFAULT_PRESET = "quick"

PER_TASK = frozenset({"name", "sensors", *TaskSettings.model_fields, *Location.model_fields})
"""The settings that an entry of `tasks` may hold."""


class _Layer(NamedTuple):
    fields: dict[str, Any]
    given: bool
    """Whether the user wrote it. A preset's setting that cannot apply is dropped, not refused."""


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.yaml"))


def parse_assignment(text: str) -> dict[str, Any]:
    """`windows.train=640` as nested settings."""
    key, equals, source = text.partition("=")
    if not equals or not key.strip():
        raise UserError(f"--set takes KEY=VALUE, not '{text}'.")
    value = parse_yaml(source, f"--set {key}")
    for word in reversed(key.strip().split(".")):
        value = {word: value}
    return value


def resolve(config: str | Path | None, *overrides: Mapping[str, Any]) -> Settings:
    """A preset or a file with all that it extends, then each override. The later wins."""
    layers = _read_config(str(config or DEFAULT_PRESET), Path(), 0)
    layers += [_Layer(_normalised(override, Path()), given=True) for override in overrides]
    fields: dict[str, Any] = {}
    given: set[str] = set()
    for layer in layers:
        fields = _merged(fields, layer.fields)
        if layer.given:
            given |= _names(layer.fields)
    settings = _validated(fields).given_as(given)
    settings_by_task(settings)
    return settings


def settings_by_task(settings: Settings) -> list[tuple[str | None, Settings]]:
    """The name that the user gave each task, if any, and its whole settings."""
    shared = settings.model_dump(exclude_unset=True, exclude={"tasks"})
    found = []
    for own in settings.tasks or [{}]:
        for key in own.keys() - PER_TASK:
            raise UserError(f"A task cannot set '{key}'. {suggestion(key, PER_TASK)}")
        changes = {key: value for key, value in own.items() if key != "name"}
        whole = _validated(_merged(shared, changes)).given_as(settings.given | _names(changes))
        found.append((str(own["name"]) if own.get("name") else None, whole))
    return found


def with_data(settings: Settings, data: str | None) -> Settings:
    return settings.model_copy(update=_normalised({"data": data}, Path())) if data else settings


def _validated(fields: Mapping[str, Any]) -> Settings:
    try:
        return Settings.model_validate(fields)
    except ValidationError as error:
        raise UserError(" ".join(map(_explain, error.errors()))) from None


def _names(fields: Mapping[str, Any]) -> set[str]:
    counts = fields["windows"] if isinstance(fields.get("windows"), Mapping) else ()
    return {*fields, *(f"windows.{part}" for part in counts)}


def _read_config(name: str, base: Path, depth: int) -> list[_Layer]:
    is_preset = name.lower() in preset_names()
    path = PRESETS / f"{name.lower()}.yaml" if is_preset else base / Path(name).expanduser()
    if not path.is_file():
        raise UserError(
            f"'{name}' is neither a file nor a preset. {suggestion(name, preset_names())}"
        )
    if depth > MAX_DEPTH:
        raise UserError(f"{path} extends itself, or more than {MAX_DEPTH} other files.")
    fields = {"name": path.stem, "description": ""} | read_yaml(path)
    parent = fields.pop("extends", None if is_preset else DEFAULT_PRESET)
    inherited = _read_config(str(parent), path.parent, depth + 1) if parent else []
    return [*inherited, _Layer(_normalised(fields, path.parent), given=not is_preset)]


def _normalised(given: Mapping[str, Any], base: Path) -> dict[str, Any]:
    """Paths are relative to where they were written, and must outlast a change of directory."""
    fields = {setting_name(key): value for key, value in given.items()}
    if isinstance(fields.get("data"), list | tuple):
        sources = list(fields.pop("data"))
        if len(sources) == 1:
            fields["data"] = sources[0]
        else:
            fields["tasks"] = [{"data": source} for source in sources]
    if isinstance(fields.get("data"), str | Path):
        fields["data"] = _source(fields["data"], base)
    if isinstance(fields.get("protocol"), str | Path):
        fields["protocol"] = _plugin(str(fields["protocol"]), base, fold_case=True)
    for key in ("architectures", "methods"):
        names = fields.get(key)
        if isinstance(names, str | Path):
            names = [word.strip() for word in str(names).split(",") if word.strip()]
        if isinstance(names, list | tuple):
            fields[key] = [_plugin(str(name), base) for name in names]
    if "architectures" in fields:
        fields.setdefault("skip_unfit", False)
    if isinstance(fields.get("tasks"), list):
        tasks = fields["tasks"]
        fields["tasks"] = [_normalised(t, base) if isinstance(t, Mapping) else t for t in tasks]
    return fields


def _plugin(word: str, base: Path, fold_case: bool = False) -> str:
    if word.endswith(".py"):
        return str((base / Path(word).expanduser()).resolve())
    return word.strip().lower() if fold_case else word


def _source(word: str | Path, base: Path) -> str:
    """A path as an absolute one, or else a source's name. An existing path wins over a name."""
    path = base / Path(word).expanduser()
    is_word = isinstance(word, str) and re.fullmatch(r"\s*[\w-]+\s*", word)
    # The study's own folder may well be named after its data.
    if is_word and (not path.exists() or (path / "study.json").exists()):
        return str(word).strip().lower()
    return str(path.resolve())


def _merged(base: Mapping[str, Any], update: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**base, **update}
    if all(isinstance(fields.get("windows"), Mapping) for fields in (base, update)):
        merged["windows"] = {**base["windows"], **update["windows"]}
    if spaces := update.get("spaces"):
        layers = spaces if isinstance(spaces, list) else [spaces]
        merged["spaces"] = [*(base.get("spaces") or ()), *layers]
    return merged


def _explain(error: Any) -> str:
    where = ".".join(str(word) for word in error["loc"] if re.fullmatch(r"[\w -]+", str(word)))
    if error["type"] == "extra_forbidden":
        sections: dict[str, type[Section]] = {"windows": WindowCounts, "published": Published}
        section = sections.get(error["loc"][0], Settings)
        return (
            f"Unknown setting '{where}'. {suggestion(str(error['loc'][-1]), section.model_fields)}"
        )
    reason = error["msg"].removeprefix("Value error, ")
    return (
        f"Setting {where}={str(error['input'])[:80]}: {reason}."
        if where
        else f"Settings: {reason}."
    )
