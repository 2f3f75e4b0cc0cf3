"""The order of one sensor's rows."""

from typing import NamedTuple

from study.analysis.rows import Row


class _Standing(NamedTuple):
    """Sorts the better row first."""

    reference: bool
    unscored: bool
    target_data: bool
    failed: bool
    negated_score: float


def _standing(row: Row) -> _Standing:
    score = round(row.score().value, 12) if row.has() else 0
    return _Standing(row.reference, not row.has(), row.target_data, row.failures > 0, -score)


def ranked(rows: list[Row]) -> list[Row]:
    """Give the rows their ranks. Equal rows share one, and the quicker to train stands first."""
    standings = sorted(map(_standing, rows))
    for row in rows:
        if row.has() and not row.reference and not row.target_data:
            row.rank = 1 + standings.index(_standing(row))
    return sorted(rows, key=lambda row: (_standing(row), sum(f.train_seconds for f in row.finals)))
