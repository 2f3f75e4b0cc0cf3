"""`comparisons.csv`: every pair of rows on one sensor, by one score, with Holm's correction.

The leader against each of the others is one family of tests, and so is the focus against each of
the others. Any other pair is corrected for all pairs.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from study.analysis.entries import Entry
from study.analysis.intervals import ALPHA, Estimate, holm
from study.analysis.scoring import metric_column, scored_entries
from study.core.errors import UserError, suggestion
from study.store.folder import Study

TIED = "cannot be separated"
_COLUMNS = [
    *("sensor", "score", "first", "second", "difference", "difference_low", "difference_high"),
    *("p", "p_holm", "verdict", "interval_unit", "protocol", "data"),
    *("family", "p_all_pairs"),
]


def score_columns(study: Study, entries: Sequence[Entry]) -> list[str]:
    """The columns that hold the study's metric: the summaries first, then suite by suite."""
    found = dict.fromkeys(name for entry in entries for name in entry.scores)
    summaries = ["overall", metric_column(study), "unseen_load", "noise"]
    loads = [name for name in found if name.startswith("load_")]
    noises = [name for name in found if name.startswith("noise_")]
    return [
        *(name for name in summaries if name in found),
        *sorted(loads, key=lambda name: (len(name), name)),
        *sorted(noises, key=lambda name: float(name.removeprefix("noise_"))),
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


def comparisons(
    study: Study, entries: Sequence[Entry] | None = None, focus: str | None = None
) -> pd.DataFrame:
    entries = scored_entries(study) if entries is None else entries
    focus = focus or study.manifest.settings.focus
    manifest = study.manifest
    rows = []
    for sensor in dict.fromkeys(entry.sensor for entry in entries):
        on_sensor = [entry for entry in entries if entry.sensor == sensor and not entry.reference]
        for score in score_columns(study, entries):
            pairs = _tested_pairs(on_sensor, score, focus)
            rows += [{"sensor": sensor, "score": score, **pair} for pair in pairs]
    return pd.DataFrame(rows, columns=_COLUMNS).assign(
        interval_unit="bearing" if manifest.settings.by_bearing else "seed",
        protocol=manifest.settings.protocol_label,
        data=manifest.data.source,
    )


def _tested_pairs(entries: Sequence[Entry], score: str, focus: str | None) -> list[dict[str, Any]]:
    """The pairs of one sensor's entries, which come in the order of the ranking."""
    scored = [e for e in entries if score in e.scores and np.isfinite(e.scores[score].mean)]
    pairs = [_pair(first, second, score) for first, second in combinations(scored, 2)]
    contenders = [entry.architecture for entry in entries if entry.contends]
    leader = contenders[0] if contenders else None
    families = {"leader": _against_others(leader, contenders, pairs)}
    if focus != leader:
        families["focus"] = _against_others(focus, contenders, pairs)
    over_all_pairs = holm([pair["p"] for pair in pairs])
    for index, pair in enumerate(pairs):
        own = {name: family[index] for name, family in families.items() if index in family}
        pair["p_all_pairs"] = over_all_pairs[index]
        pair["family"] = " and ".join(own) or "all pairs"
        # The leader against the focus is in both families, and has to pass in both.
        pair["p_holm"] = max(own.values(), default=over_all_pairs[index])
        pair["verdict"] = TIED
        if pair["p_holm"] < ALPHA:
            pair["verdict"] = "first is better" if pair["difference"] > 0 else "second is better"
    return pairs


def _against_others(
    name: str | None, contenders: Sequence[str], pairs: Sequence[dict[str, Any]]
) -> dict[int, float]:
    """Holm's p-values of one row against each contender, by the index of their pair."""
    wanted = [{name, other} for other in contenders]
    members = [i for i, pair in enumerate(pairs) if {pair["first"], pair["second"]} in wanted]
    return dict(zip(members, holm([pairs[index]["p"] for index in members]), strict=True))


def _pair(first: Entry, second: Entry, score: str) -> dict[str, Any]:
    pair = {"first": first.architecture, "second": second.architecture}
    common = [repeat for repeat in first.seeds if repeat in second.seeds]
    if not common:
        gap = first.scores[score].mean - second.scores[score].mean
        return pair | {"difference": gap, "p": np.nan}
    difference = _on_seeds(first, score, common).minus(_on_seeds(second, score, common))
    low, high = difference.symmetric_interval()
    return pair | {
        "difference": difference.mean,
        "difference_low": max(low, -1.0),
        "difference_high": min(high, 1.0),
        "p": difference.p_value(),
    }


def _on_seeds(entry: Entry, score: str, repeats: Sequence[int]) -> Estimate:
    estimate = entry.scores[score]
    return replace(estimate, values=estimate.values[[repeat in repeats for repeat in entry.seeds]])
