"""Reading YAML as people write it, within limits."""

import re
from pathlib import Path
from typing import Any

import yaml

from study.core.errors import UserError

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 20


class _Loader(yaml.SafeLoader):
    """Reads `1e-3` as a number, and refuses a key that is given twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if setting_name(key.value) in seen:
                    problem = f"'{key.value}' is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(setting_name(key.value))
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


def setting_name(word: Any) -> str:
    """`Batch-Size` is `batch_size`."""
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
    return {setting_name(key): value for key, value in content.items()}
