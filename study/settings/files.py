"""From a preset or a YAML file, plus overrides, to validated settings."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from study.core.errors import UserError, suggestion
from study.settings.sections import IN_MEMORY, Published, Section, Settings, WindowCounts

PRESETS = Path(__file__).parents[1] / "presets"
DEFAULT_PRESET = "quick"
MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 20


class _Loader(yaml.SafeLoader):
    """Reads `1e-3` as a number, and refuses a key that is given twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if _key(key.value) in seen:
                    problem = f"'{key.value}' is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(_key(key.value))
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


def _key(word: Any) -> str:
    return str(word).strip().lower().replace("-", "_").replace(" ", "_")


def parse_yaml(source: str | bytes, where: str) -> Any:
    try:
        loader = _Loader(source)
        root = loader.get_single_node()
        # Aliases can nest into billions of values, so count before building anything.
        pending, count = [(root, 0)], 0
        while pending:
            node, depth = pending.pop()
            count += 1
            if count > MAX_VALUES or depth > MAX_DEPTH:
                raise RecursionError
            if isinstance(node, yaml.SequenceNode):
                pending += [(child, depth + 1) for child in node.value]
            elif isinstance(node, yaml.MappingNode):
                pending += [(child, depth + 1) for pair in node.value for child in pair]
        return root and loader.construct_document(root)
    except RecursionError:
        raise UserError(
            f"{where} has more than {MAX_VALUES} values or {MAX_DEPTH} levels of nesting."
        ) from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{where}{line} is not valid YAML: {error.problem}.") from error
    except (yaml.YAMLError, ValueError) as error:
        raise UserError(f"{where} is not YAML in UTF-8: {str(error).splitlines()[0]}.") from error


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is larger than {MAX_BYTES} bytes: is it a config file?")
        content = parse_yaml(path.read_bytes(), str(path))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    if not isinstance(content, dict):
        raise UserError(f"{path} should hold lines of the form `setting: value`.")
    return {_key(key): value for key, value in content.items()}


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
    fields = _read_config(str(config or DEFAULT_PRESET), Path(), 0)
    for override in overrides:
        fields = _merged(fields, _normalised(override, Path()))
    try:
        return Settings.model_validate(fields)
    except ValidationError as error:
        raise UserError(" ".join(map(_explain, error.errors()))) from None


def with_data(settings: Settings, data: str | None) -> Settings:
    return settings.model_copy(update=_normalised({"data": data}, Path())) if data else settings


def _read_config(name: str, base: Path, depth: int) -> dict[str, Any]:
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
    inherited = _read_config(str(parent), path.parent, depth + 1) if parent else {}
    return _merged(inherited, _normalised(fields, path.parent))


def _normalised(given: Mapping[str, Any], base: Path) -> dict[str, Any]:
    """Paths are relative to where they were written, and must outlast a change of directory."""

    def absolute(path: Any) -> str:
        return str((base / Path(path).expanduser()).resolve())

    fields = {_key(key): value for key, value in given.items()}
    data = fields.get("data")
    if isinstance(data, str) and data.strip().lower() in ("cwru", "simulated", IN_MEMORY):
        fields["data"] = data.strip().lower()
    elif isinstance(data, str | Path):
        fields["data"] = absolute(data)
    names = fields.get("architectures")
    if isinstance(names, str | Path):
        names = [word.strip() for word in str(names).split(",") if word.strip()]
    if isinstance(names, list | tuple):
        fields["architectures"] = [absolute(n) if str(n).endswith(".py") else n for n in names]
        fields.setdefault("skip_unfit", False)
    return fields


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
