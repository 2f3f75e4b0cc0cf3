"""`comparisons.csv`: every pair of rows on one sensor, by one score, with Holm's correction."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from study.analysis.entries import Entry
from study.analysis.intervals import ALPHA, holm
from study.analysis.scoring import scored_entries
from study.core.errors import UserError, suggestion
from study.store.folder import Study

TIED = "cannot be separated"
_COLUMNS = [
    *("sensor", "score", "first", "second", "difference", "difference_low", "difference_high"),
    *("p", "p_holm", "verdict", "interval_unit", "protocol", "data"),
]


def score_columns(study: Study, entries: Sequence[Entry]) -> list[str]:
    """The columns that hold the study's metric: the summaries first, then suite by suite."""
    found = dict.fromkeys(name for entry in entries for name in entry.scores)
    summaries = ["overall", study.manifest.settings.metric, "unseen_load", "noise"]
    return [
        *(name for name in summaries if name in found),
        *sorted((name for name in found if name.startswith("load_")), key=lambda n: (len(n), n)),
        *sorted((name for name in found if name.startswith("noise_")), key=lambda n: float(n[6:])),
    ]


def checked_focus(study: Study, entries: Sequence[Entry], name: str | None) -> str | None:
    """The architecture to test against each of the others: `name`, or else the study's setting."""
    if name is None:
        return study.manifest.settings.focus
    known = {entry.architecture for entry in entries if not entry.reference}
    if name not in known:
        raise UserError(
            f"This study has no architecture '{name}' to focus on. {suggestion(name, known)}"
        )
    return name


def comparisons(study: Study, entries: Sequence[Entry] | None = None) -> pd.DataFrame:
    entries = scored_entries(study) if entries is None else entries
    manifest = study.manifest
    rows = [
        {"sensor": sensor, "score": score, **pair}
        for sensor in dict.fromkeys(entry.sensor for entry in entries)
        for score in score_columns(study, entries)
        for pair in _family([e for e in entries if e.sensor == sensor and not e.reference], score)
    ]
    return pd.DataFrame(rows, columns=_COLUMNS).assign(
        interval_unit="bearing" if manifest.settings.by_bearing else "seed",
        protocol=manifest.settings.protocol_label,
        data=manifest.data.source,
    )


def _family(entries: Sequence[Entry], score: str) -> list[dict[str, Any]]:
    scored = [e for e in entries if score in e.scores and np.isfinite(e.scores[score].mean)]
    pairs = [_pair(first, second, score) for first, second in combinations(scored, 2)]
    for pair, adjusted in zip(pairs, holm([pair["p"] for pair in pairs]), strict=True):
        ahead = "first" if pair["difference"] > 0 else "second"
        pair |= {"p_holm": adjusted, "verdict": f"{ahead} is better" if adjusted < ALPHA else TIED}
    return pairs


def _pair(first: Entry, second: Entry, score: str) -> dict[str, Any]:
    pair = {"first": first.architecture, "second": second.architecture}
    common = [repeat for repeat in first.seeds if repeat in second.seeds]
    if not common:
        gap = first.scores[score].mean - second.scores[score].mean
        return pair | {"difference": gap, "p": np.nan}
    one, other = (
        replace(e.scores[score], values=e.scores[score].values[[r in common for r in e.seeds]])
        for e in (first, second)
    )
    difference = one.minus(other)
    low, high = difference.symmetric_interval()
    return pair | {
        "difference": difference.mean,
        "difference_low": max(low, -1.0),
        "difference_high": min(high, 1.0),
        "p": difference.p_value(),
    }
