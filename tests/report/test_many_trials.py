"""A page of more trials than it can show."""

import pandas as pd
import pytest

from study.report import page_runs
from study.report.build import write_report
from study.report.charts import timeline
from study.report.charts.spec import row_styles
from tests.analysis.studies import make_study, report_of


@pytest.fixture(scope="module")
def long_study(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("long"), {"good": 3.5}, sensors=("DE",), trials=60)


def test_the_page_says_which_trials_it_leaves_to_the_table(long_study, visit, monkeypatch):
    monkeypatch.setattr(page_runs, "MOST_TRIALS", 25)
    page = visit(write_report(long_study, quick=True))
    assert "25 of 25" in page.inner_text("#matching")
    assert "35 more are only in trials.csv" in page.inner_text("#matching")
    shown = set(map(int, page.locator("#trials tbody button").all_inner_texts()))
    (cell,) = long_study.manifest.cells
    assert shown >= {long_study.best(cell).trial, long_study.default(cell).trial}
    assert len(pd.read_csv(long_study.path / "trials.csv")) == 60


def test_a_crowded_timeline_shows_the_same_work_as_busy_workers(long_study, monkeypatch):
    monkeypatch.setattr(timeline, "MOST_RUNS", 10)
    report = report_of(long_study)
    (trace,) = timeline.timeline(report, row_styles([report]))["data"]
    runs = (*report.trials, *report.finals)
    worked = sum(run.finished - run.started for run in runs if run.started)
    assert sum(trace["y"]) * 2 * trace["x"][0] == pytest.approx(worked, rel=0.02)
