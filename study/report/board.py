"""The table of the page and the paper: a row per architecture, sensors and studies side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

from study.analysis.entries import CHANCE
from study.analysis.leaderboard import remarks
from study.report.results import Results, Row
from study.report.words import amount, interval, listed, percent

COSTS = {"train_seconds": "Training, s", "parameters": "Parameters", "latency_ms": "Latency, ms"}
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

    metric = results.settings.metric
    scores: list[str] = [
        s for s in (metric, "unseen_load", "noise") if s == metric or s in results.scores
    ]
    if results.settings.protocol == "load" and values("unseen_load") == values(metric):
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
    return percent(row[column]), interval(row, column)


def remarks_on(results: Results, sensors: Sequence[str], scores: Sequence[str]) -> list[str]:
    """The remarks of the recordings behind these scores."""
    scored = (next((e for e in results.on(sensor) if e.errors), None) for sensor in sensors)
    return remarks(results.study, list(filter(None, scored)), scores)


def published(results: Results) -> list[list[str]]:
    """Rows under the headings `PUBLISHED`."""
    rows = []
    for row in results.published():
        printed = (lambda value: f"{100 * value:.2f}") if row["fraction"] else amount
        measured = printed(row["measured"]) if "measured" in row else "not run"
        figures = [printed(row["value"]), measured, interval(row, "measured", row["fraction"])]
        rows.append([row["architecture"], row["sensor"], row["column"], *figures, row["source"]])
    return rows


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
        devices = results.devices()
        known = " ".join(remarks_on(results, results.sensors, results.scores))
        own = [
            *["† " * marked + known] * bool(known),
            *results.manifest.notes,
            *_uneven_loads(results),
            *[f"Training time and one window's latency are on {listed(devices)}."] * bool(devices),
        ]
        found += [f"{results.title}: " * (len(studies) > 1) + note for note in own]
    if references := names(studies, reference=True):
        probes = " A probe sees one shortcut only: what it scores needs no diagnosis."
        found.append(
            "References are not ranked. Chance always gives the commonest answer."
            + probes * (references != [CHANCE])
        )
    return found


def _uneven_loads(results: Results) -> list[str]:
    loads = [score for score in results.scores if score.startswith("load_")]
    rows = [row for sensor in results.sensors for row in results.rows_on(sensor, "overall")]
    lacking = [results.label(load).lower() for load in loads if any(load not in r for r in rows)]
    note = (
        f"Unseen loads and the overall score leave out {listed(lacking)}, which not all rows have."
    )
    return [note] * bool(lacking)
