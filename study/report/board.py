"""The table of the page and the paper: a row per architecture, sensors and studies side by side."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from study.analysis.entries import CHANCE
from study.analysis.leaderboard import remarks
from study.analysis.metrics import BALANCED
from study.report.results import Results, Row
from study.report.words import amount, interval, listed, percent

COSTS = {"train_seconds": "Training, s", "parameters": "Parameters", "latency_ms": "Latency, ms"}
AT_CHANCE = "at chance"
PUBLISHED = ("Architecture", "Sensor", "Column", "Published", "Measured", "95% interval", "Source")


@dataclass(frozen=True)
class Group:
    """The columns of one study on one sensor."""

    study: int
    results: Results
    sensor: str
    columns: dict[str, str]
    """Headings, by column of the leaderboard. The first one ranks."""

    def row(self, name: str) -> Row:
        return self.results.rows.get((name, self.sensor), {})


def groups(studies: Sequence[Results]) -> list[Group]:
    return [
        Group(index, results, sensor, _columns(results))
        for index, results in enumerate(studies)
        for sensor in results.sensors
    ]


def _columns(results: Results) -> dict[str, str]:
    """The scores, less any that only repeat another, and the costs."""

    def values(column: str) -> list[float]:
        return [round(row.get(column, -1), 12) for row in results.rows.values()]

    scores = [results.metric, *(s for s in ("unseen_load", "noise") if s in results.scores)]
    if results.settings.protocol == "load" and values("unseen_load") == values(results.metric):
        scores = [score for score in scores if score != "unseen_load"]
    if len(scores) > 1:
        scores.insert(0, "overall")
    return {score: results.label(score) for score in scores} | COSTS


def names(studies: Sequence[Results], reference: bool = False) -> list[str]:
    return list(dict.fromkeys(name for results in studies for name in results.names(reference)))


def shown(row: Row, column: str) -> tuple[str, str]:
    """A value as it is printed, and the small print under it."""
    if column not in row:
        return "", ""
    if column == "parameters" and row.get("forest_nodes"):
        nodes = f"{amount(row['forest_nodes'])} nodes"
        return (amount(row[column]), f"+ {nodes}") if row[column] else ("0", nodes)
    if column in COSTS:
        return amount(row[column]), interval(row, column, fraction=False)
    small_print = [interval(row, column)]
    if _marked_at_chance(row) and _is_ranking_score(row, column):
        small_print.append(AT_CHANCE)
    return percent(row[column]), ", ".join(filter(None, small_print))


def _marked_at_chance(row: Row) -> bool:
    return bool(row.get("at_chance")) and row["architecture"] != CHANCE


def _is_ranking_score(row: Row, column: str) -> bool:
    """The held-out score stands in for `overall` in a table where the two are the same."""
    return column in ("overall", BALANCED, "auroc") and math.isclose(row[column], row["overall"])


def remarks_on(results: Results, sensors: Sequence[str], scores: Sequence[str]) -> list[str]:
    """The remarks of the recordings behind these scores."""
    scored = (next((e for e in results.on(sensor) if e.errors), None) for sensor in sensors)
    return remarks(results.study, list(filter(None, scored)), scores)


def published(results: Results) -> list[list[str]]:
    """Rows under the headings `PUBLISHED`."""
    rows = []
    for row in results.published():
        printed = _two_decimals if row["fraction"] else amount
        measured = printed(row["measured"]) if "measured" in row else "not run"
        figures = [printed(row["value"]), measured, interval(row, "measured", row["fraction"])]
        rows.append([row["architecture"], row["sensor"], row["column"], *figures, row["source"]])
    return rows


def _two_decimals(score: float) -> str:
    return f"{100 * score:.2f}"


def sizes(results: Results, name: str) -> list[str]:
    """The size that was trained; by sensor, where they differ."""
    rows = [results.rows.get((name, sensor), {}) for sensor in results.sensors]
    found = {row["sensor"]: row["size"] for row in rows if "size" in row}
    if len(set(found.values())) == 1:
        return list(found.values())[:1]
    return [f"{sensor}: {size}" for sensor, size in found.items()]


def notes(studies: Sequence[Results], marked: bool = True) -> list[str]:
    """What stands under the table."""
    found = []
    for results in studies:
        title = f"{results.title}: " if len(studies) > 1 else ""
        found += [title + note for note in _study_notes(results, marked)]
    if any(_marked_at_chance(row) for results in studies for row in results.rows.values()):
        found.append(f"A score marked '{AT_CHANCE}' cannot be told from guessing.")
    if references := names(studies, reference=True):
        note = "References are not ranked. Chance always gives the commonest answer."
        if references != [CHANCE]:
            note += " A probe sees one shortcut only: what it scores needs no diagnosis."
        found.append(note)
    return found


def _study_notes(results: Results, marked: bool) -> list[str]:
    found = []
    if known := " ".join(remarks_on(results, results.sensors, results.scores)):
        found.append(f"† {known}" if marked else known)
    # A caveat is among the warnings, which stand above the table.
    found += [note for note in results.manifest.notes if note not in results.caveats()]
    if lacking := _uneven_loads(results):
        found.append(
            f"Unseen loads and the overall score leave out {listed(lacking)}, "
            "which not all rows have."
        )
    if devices := results.devices():
        found.append(f"Training time and one window's latency are on {listed(devices)}.")
    return found


def _uneven_loads(results: Results) -> list[str]:
    loads = [score for score in results.scores if score.startswith("load_")]
    rows = [row for sensor in results.sensors for row in results.rows_on(sensor, "overall")]
    return [results.label(load).lower() for load in loads if any(load not in row for row in rows)]
