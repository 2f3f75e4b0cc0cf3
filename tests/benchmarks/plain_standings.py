"""Baseline: a study's standings from its stored answers, with scikit-learn, pandas and SciPy."""

import json
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import balanced_accuracy_score


def scores(folder):
    """A line for each final. `files.json` lists them, since the layout is not what is timed."""
    lines = json.loads((folder / "files.json").read_text())
    for line in lines:
        with np.load(line["file"]) as file:
            answers = file["0.probabilities"].argmax(1)
            line["score"] = balanced_accuracy_score(file["0.target"], answers)
    return pd.DataFrame(lines)


def standings(folder):
    by_seed = scores(folder).pivot(index=["task", "seed"], columns="model", values="score")
    by_task = by_seed.groupby("task").mean()
    ranks = by_task.round(12).rank(axis=1, ascending=False)
    table = pd.DataFrame({"mean_rank": ranks.mean(), "mean_score": by_task.mean()})
    leader = table["mean_rank"].idxmin()
    p_values = [
        stats.ttest_rel(seeds[[leader]], seeds.drop(columns=leader), alternative="greater").pvalue
        for _, seeds in by_seed.groupby("task")
    ]
    combined = stats.combine_pvalues(p_values, "stouffer").pvalue
    table["p"] = pd.Series(combined, by_seed.columns.drop(leader))
    return table.sort_values("mean_rank"), by_seed


def comparisons(by_seed):
    """Each task's paired tests of all pairs, with Holm's correction."""
    first, second = map(list, zip(*combinations(by_seed.columns, 2), strict=True))
    tables = []
    for task, seeds in by_seed.groupby("task"):
        test = stats.ttest_rel(seeds[first].to_numpy(), seeds[second].to_numpy())
        low, high = test.confidence_interval()
        columns = {"first": first, "second": second, "low": low, "high": high, "p": test.pvalue}
        table = pd.DataFrame(columns).assign(task=task).sort_values("p")
        tables.append(
            table.assign(holm=(table["p"] * range(len(table), 0, -1)).cummax().clip(0, 1))
        )
    return pd.concat(tables)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    table, by_seed = standings(folder)
    table.to_csv(folder / "plain-standings.csv")
    comparisons(by_seed).to_csv(folder / "plain-comparisons.csv")
