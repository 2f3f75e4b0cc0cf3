"""A study with its analysis done once, for the page, the figures and the paper."""

from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from study.analysis.comparisons import TIED, checked_focus, comparisons, score_columns
from study.analysis.entries import Entry
from study.analysis.leaderboard import row, table
from study.analysis.scoring import metric_column, scored_entries
from study.store.folder import Study

Row = dict[str, Any]
"""A row of the leaderboard, without its empty values."""


class Standing(NamedTuple):
    """The architectures that are worse than one row, cannot be separated from it, or are better."""

    worse: list[str]
    tied: list[str]
    better: list[str]


class Results:
    def __init__(self, study: Study, focus: str | None = None) -> None:
        """`focus` overrides the study's setting of that name."""
        self.study, self.manifest = study, study.manifest
        self.settings = study.manifest.settings
        self.title = self.settings.name
        self.entries = scored_entries(study)
        self.sensors = list(dict.fromkeys(entry.sensor for entry in self.entries))
        self.focus = checked_focus(study, self.entries, focus)
        self.scores = score_columns(study, self.entries)
        self.metric = metric_column(study)
        """The column of the score on the protocol's own test."""
        self.metric_name = "macro AUROC" if self.metric == "auroc" else "balanced accuracy"
        self.rows: dict[tuple[str, str], Row] = {
            (entry.architecture, entry.sensor): {
                name: value for name, value in row(study, entry).items() if not pd.isna(value)
            }
            for entry in self.entries
        }

    def table(self, reference: bool = False) -> pd.DataFrame:
        chosen = (entry for entry in self.entries if entry.reference == reference)
        return table([self.rows[entry.architecture, entry.sensor] for entry in chosen])

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return comparisons(self.study, self.entries, self.focus)

    @cached_property
    def pairs(self) -> dict[tuple[str, str], list[Row]]:
        """The comparisons by sensor and score."""
        found: dict[tuple[str, str], list[Row]] = {}
        for pair in self.comparisons.to_dict("records"):
            found.setdefault((pair["sensor"], pair["score"]), []).append(pair)
        return found

    def against_others(self, entry: Entry) -> Standing:
        """How a row fares overall against each contender on its sensor."""
        contenders = {other.architecture for other in self.on(entry.sensor) if other.contends}
        standing = Standing([], [], [])
        for pair in self.pairs.get((entry.sensor, "overall"), []):
            if entry.architecture == pair["first"]:
                other, lead = pair["second"], pair["difference"]
            elif entry.architecture == pair["second"]:
                other, lead = pair["first"], -pair["difference"]
            else:
                continue
            if other not in contenders:
                continue
            if pair["verdict"] == TIED:
                standing.tied.append(other)
            elif lead > 0:
                standing.worse.append(other)
            else:
                standing.better.append(other)
        return standing

    def caveats(self) -> list[str]:
        return list(dict.fromkeys(entry.caveat for entry in self.entries if entry.caveat))

    def entry(self, sensor: str, architecture: str) -> Entry:
        return next(entry for entry in self.on(sensor) if entry.architecture == architecture)

    def on(self, sensor: str) -> list[Entry]:
        """A sensor's entries in the order of the ranking, without the references."""
        return [e for e in self.entries if e.sensor == sensor and not e.reference]

    def trained_on(self, sensor: str) -> list[Entry]:
        """The same without the adapted twins, which have no trials or weights of their own."""
        return [entry for entry in self.on(sensor) if not entry.target_data]

    def rows_on(self, sensor: str, having: str) -> list[Row]:
        rows = (self.rows[entry.architecture, sensor] for entry in self.on(sensor))
        return [row for row in rows if having in row]

    def names(self, reference: bool = False) -> list[str]:
        return list(dict.fromkeys(e.architecture for e in self.entries if e.reference == reference))

    def devices(self) -> list[str]:
        return sorted({row["device"] for row in self.rows.values() if row.get("device")})

    def label(self, score: str) -> str:
        """A score column in words."""
        if score in (self.metric, self.settings.metric):
            if self.settings.by_bearing:
                return "Unseen bearings"
            return {"load": "All load pairs", "random": "Shuffled windows"}.get(
                self.settings.protocol, "Held-out time"
            )
        if score.startswith("load_"):
            return f"Load {score.removeprefix('load_').replace('_to_', ' → ')}"
        if score.startswith("noise_"):
            return f"{score.removeprefix('noise_')} dB"
        return {"overall": "Overall", "unseen_load": "Unseen loads", "noise": "Noise"}[score]

    def published(self) -> list[Row]:
        """Each published figure, with the measured one as `measured` where the study has it."""
        found = []
        for figure in self.settings.published:
            own = self.rows.get((figure.architecture, figure.sensor), {})
            measured = {
                f"measured{end}": own[figure.column + end]
                for end in ("", "_low", "_high")
                if figure.column + end in own
            }
            costs = ("seconds", "loss", "parameters", "latency_ms", "nodes")
            fraction = not figure.column.endswith(costs)
            found.append(figure.model_dump() | measured | {"fraction": fraction})
        return found
