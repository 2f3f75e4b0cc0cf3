"""`scores.csv`: the long table of every metric on every suite."""

from collections.abc import Sequence

import pandas as pd

from study.analysis.scoring import ScoredTask

_NAMES = ["task", "architecture", "method", "sensor", "suite", "metric"]
_NUMBERS = ["value", "low", "high"]


def scores_table(tasks: Sequence[ScoredTask]) -> pd.DataFrame:
    """The rows of the leaderboard only. The references are in `references.csv`."""
    lines = [
        (scored.task.name, row.name, row.method.name, row.sensor, scope.name, metric, *score)
        for scored in tasks
        for row in scored.rows
        if row.method and not row.reference
        for (scope, metric), score in row.scores.items()
    ]
    return pd.DataFrame(lines, columns=[*_NAMES, *_NUMBERS]).astype(dict.fromkeys(_NUMBERS, float))
