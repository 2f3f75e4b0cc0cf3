"""`comparisons.csv`: every pair of rows on one sensor, by one score, with Holm's correction.

The leader against each of the others is one family of tests. So is the focus against each of its
baselines, and a model against each of its variants. Any other pair is corrected for all pairs.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from study.analysis.intervals import ALPHA, holm
from study.analysis.rows import Row
from study.analysis.scopes import Scope
from study.analysis.scoring import ScoredTask

TIED = "cannot be separated"
_COLUMNS = [
    *("sensor", "score", "first", "second", "difference", "difference_low", "difference_high"),
    *("p", "p_holm", "verdict", "interval_unit", "protocol", "data"),
    *("family", "p_all_pairs", "task", "first_method", "second_method"),
]

Pair = dict[str, Any]
"""The test of two rows against each other, by column of `comparisons.csv`."""


def compared(scored: ScoredTask, focus: str | None) -> dict[tuple[str, Scope], list[Pair]]:
    """The pairs of one task by sensor and scope."""
    task, found = scored.task, {}
    about = {
        "task": task.name,
        "interval_unit": task.protocol.unit,
        "protocol": task.protocol.label,
        "data": task.data.source,
    }
    for sensor in scored.sensors:
        rows = [row for row in scored.rows if row.sensor == sensor and not row.reference]
        for column, scope in scored.columns.items():
            place = about | {"sensor": sensor, "score": column}
            found[sensor, scope] = [place | pair for pair in _tested_pairs(rows, scope, focus)]
    return found


def comparisons_table(pairs: Iterable[Pair]) -> pd.DataFrame:
    return pd.DataFrame(list(pairs), columns=_COLUMNS)


def is_baseline(row: Row, focus: Row) -> bool:
    """Whether the focus is tested against this row. Its own model's variants do not count."""
    if row is focus or row.reference or not row.has() or row.failures:
        return False
    if row.target_data and not focus.target_data:
        return False
    same_model = (row.variant_of or row.architecture) == (focus.variant_of or focus.architecture)
    return not same_model or row.architecture == focus.architecture


def _tested_pairs(rows: Sequence[Row], scope: Scope, focus: str | None) -> list[Pair]:
    """The pairs of one sensor's rows, which come in the order of the ranking."""
    scored = [row for row in rows if row.has(scope)]
    pairs = [_pair(first, second, scope) for first, second in combinations(scored, 2)]
    families = _families(rows, focus, pairs)
    variants: dict[int, float] = {}
    for base in dict.fromkeys(row.base for row in rows if row.base):
        variants |= _against_others(base, [row for row in rows if row.base == base], pairs)
    over_all_pairs = holm([pair["p"] for pair in pairs])
    for index, pair in enumerate(pairs):
        own = {name: family[index] for name, family in families.items() if index in family}
        if index in variants:
            # These tests were named before the study ran, whichever of the two rows leads.
            own = {"variants": variants[index]}
        pair["p_all_pairs"] = over_all_pairs[index]
        pair["family"] = " and ".join(own) or "all pairs"
        # The leader against the focus is in both families, and has to pass in both.
        pair["p_holm"] = max(own.values(), default=over_all_pairs[index])
        pair["verdict"] = TIED
        if pair["p_holm"] < ALPHA:
            pair["verdict"] = "first is better" if pair["difference"] > 0 else "second is better"
    return pairs


def _families(
    rows: Sequence[Row], focus: str | None, pairs: Sequence[Pair]
) -> dict[str, dict[int, float]]:
    """Those of the leader and of the focus. A focus that leads has only its own."""
    contenders = [row for row in rows if row.contends]
    leader = contenders[0].name if contenders else None
    families = {"leader": _against_others(leader, contenders, pairs)}
    if focused := next((row for row in rows if row.name == focus), None):
        baselines = [row for row in rows if is_baseline(row, focused)]
        families["leader" if focus == leader else "focus"] = _against_others(
            focus, baselines, pairs
        )
    return families


def _against_others(
    name: str | None, others: Sequence[Row], pairs: Sequence[Pair]
) -> dict[int, float]:
    """Holm's p-values of one row against each of some others, by the index of their pair."""
    wanted = {(name, other.name) for other in others} | {(other.name, name) for other in others}
    members = [i for i, pair in enumerate(pairs) if (pair["first"], pair["second"]) in wanted]
    return dict(zip(members, holm([pairs[index]["p"] for index in members]), strict=True))


def _pair(first: Row, second: Row, scope: Scope) -> Pair:
    pair: Pair = {}
    for side, row in (("first", first), ("second", second)):
        pair[side] = row.name
        pair[f"{side}_method"] = row.method.name if row.method else None
    difference = first.minus(second, scope)
    if difference is None:
        gap = first.score(scope).value - second.score(scope).value
        return pair | {"difference": gap, "p": np.nan}
    low, high = difference.symmetric_interval()
    return pair | {
        "difference": difference.mean,
        "difference_low": max(low, -1.0),
        "difference_high": min(high, 1.0),
        "p": difference.p_value(),
    }
