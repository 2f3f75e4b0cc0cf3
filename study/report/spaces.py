"""A row's search space beside the settings that were chosen from it."""

from typing import Any, NamedTuple

from study.analysis.rows import Row
from study.report.formatting import setting


class SettingLine(NamedTuple):
    name: str
    chosen: list[str]
    """One value for each fold that has a best trial."""
    default: str
    searched: str


def setting_lines(row: Row) -> list[SettingLine]:
    """No line at all if no trial has completed."""
    lines = []
    for name in dict.fromkeys(name for _, trial in row.best for name in trial.settings):
        dimension = row.cells[0].space.get(name, {})
        chosen = [setting(trial.settings.get(name, "unused")) for _, trial in row.best]
        default = setting(dimension.get("default", ""))
        lines.append(
            SettingLine(name, chosen, default, _searched(dimension) + _condition(dimension))
        )
    return lines


def _searched(dimension: dict[str, Any]) -> str:
    if dimension.get("choices"):
        return ", ".join(map(setting, dimension["choices"]))
    if dimension.get("low") is None:
        return "fixed"
    span = f"{setting(dimension['low'])} to {setting(dimension['high'])}"
    return f"{span}, log" if dimension.get("log") else span


def _condition(dimension: dict[str, Any]) -> str:
    conditions = (dimension.get("when") or {}).items()
    return "".join(
        f", if {name} is {' or '.join(map(setting, values))}" for name, values in conditions
    )
