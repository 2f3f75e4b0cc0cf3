"""Default beside tuned, in the tables, the page, the paper and the terminal."""

import numpy as np
import pytest
from scipy import stats

from study.report.paper import write_paper
from study.report.reports import StudyReport
from study.store.folder import Study
from study.terminal.console import Terminal
from study.terminal.ranking import show_ranking
from tests.studies import leaderboard
from tests.tiny import tiny_plan

SEARCHED = {"tune_for": "ranking", "search_recipe": True, "noise": [-8], "epochs": 12}


def overall(study, final):
    suites = [study.predictions(final)[name] for name in ("held-out", "-8 dB")]
    return np.mean([np.mean(one.probabilities.argmax(1) == one.target) for one in suites])


def test_the_gain_is_the_paired_difference_on_test_data(tmp_path, capsys):
    plan = tiny_plan(out=tmp_path, **SEARCHED, finals=3, other_noise="hum")
    row, study = leaderboard(plan).iloc[0], Study(tmp_path)
    tuned, default = (
        np.array([overall(study, final) for final in study.finals_of_trial(trial)])
        for trial in study.finalists(study.manifest.cells[0])
    )
    assert (row["overall"], row["overall_default"]) == pytest.approx((tuned.mean(), default.mean()))
    assert row["gain"] == pytest.approx((tuned - default).mean())
    low, high = stats.ttest_rel(tuned, default).confidence_interval()
    assert row["gain_low"] <= low + 1e-9 and row["gain_high"] >= high - 1e-9
    assert (row["prepared_for"], row["trials_tied"]) == ("noise", False)
    assert row["train_seconds_default"] > 0 and 0 < row["held_out_default"] <= 1

    report = StudyReport(study)
    show_ranking(Terminal(), report)
    paper = write_paper(report.tasks, tmp_path)
    texts = [
        capsys.readouterr().out,
        (tmp_path / "report.html").read_text(),
        (paper / "tables.md").read_text(),
    ]
    for text in texts:
        assert f"{100 * row['gain']:+.1f}" in text
        assert "None was prepared for other noise." in text
    assert "and so were the defaults" in (paper / "methods.md").read_text()


def test_a_search_whose_trials_all_score_alike_says_so(tmp_path):
    row = leaderboard(tiny_plan(out=tmp_path, epochs=12, prune=False)).iloc[0]
    assert row["validation"] == row["validation_default"] == 1
    assert row["trials_tied"]
    assert "could not tell its trials apart for swdcnn" in (tmp_path / "report.html").read_text()
