import os
import subprocess
import sys
import time

import pandas as pd
import pytest
from click.testing import CliRunner

from study.core.errors import UserError
from study.report.__main__ import main
from study.report.build import write_report
from study.report.charts.spec import log_axis
from study.report.figures import figures
from study.report.reports import StudyReport
from study.store.folder import Study
from tests.analysis.studies import leaderboard, make_study


def test_the_csv_is_the_leaderboard(study):
    written, expected = pd.read_csv(study.path / "leaderboard.csv"), leaderboard(study)
    assert list(written.columns) == list(expected.columns)
    assert list(written.overall) == pytest.approx(list(expected.overall))
    assert set(pd.read_csv(study.path / "references.csv").architecture) == {"chance", "probe"}
    assert len(pd.read_csv(study.path / "trials.csv")) == 96


@pytest.mark.parametrize("name", ["leaderboard", "scores", "trials", "comparisons"])
def test_no_csv_cell_is_a_formula(awkward, name):
    cells = set(pd.read_csv(awkward.path / f"{name}.csv", dtype=str).fillna("").to_numpy().ravel())
    assert {"'=1+1", "50%_a&b"} <= cells
    assert not [cell for cell in cells if cell.startswith("=")]


def test_the_command_needs_the_store_alone(study, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "study.report", study.path, "--quick"]
    run = subprocess.run([*command, "--out", tmp_path], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == str(tmp_path / "report.html")
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "pandas" in imported
    assert not imported & {"ray", "optuna", "torch", "sklearn", "matplotlib"}


def test_mistakes_get_one_message(study, tmp_path):
    run = CliRunner().invoke(main, [str(tmp_path)])
    assert (run.exit_code, "is not a study folder" in run.output) == (2, True)
    (tmp_path / "file").touch()
    run = CliRunner().invoke(main, [str(study.path), "--quick", "--out", f"{tmp_path}/file/out"])
    assert (run.exit_code, "change --out" in run.output) == (2, True)


def test_python_gets_the_same_figures(study):
    found = figures(StudyReport(study), sensor="FE", score="accuracy")
    row = leaderboard(study).set_index(["architecture", "sensor"]).loc["weak", "FE"]
    (weak,) = found["cost"].select_traces({"name": "weak"})
    assert (weak.x[0], weak.y[0]) == pytest.approx(
        (row.train_seconds, 100 * row.accuracy), abs=0.01
    )
    assert all("simulated" in figure.layout.title.text for figure in found.values())
    assert {"embedding", "timeline", "envelopes"} <= set(found)
    with pytest.raises(UserError, match="Did you mean 'FE'"):
        figures(StudyReport(study), sensor="fe")


def test_5000_trials_build_quickly_into_a_small_page(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    make_study(tmp_path, {f"model-{i}": i / 2 for i in range(10)}, trials=250, epochs=30)
    start = time.process_time()
    path = write_report(Study(tmp_path))
    assert time.process_time() - start < 10
    assert path.stat().st_size < 15e6


def test_the_focus_is_tested_against_each_other_architecture(study, tmp_path):
    arguments = [str(study.path), "--quick", "--out", str(tmp_path), "--focus"]
    assert CliRunner().invoke(main, [*arguments, "weak"]).exit_code == 0
    pairs = pd.read_csv(tmp_path / "comparisons.csv")
    assert set(pairs.family.str.contains("focus") == (pairs.second == "weak")) == {True}
    run = CliRunner().invoke(main, [*arguments, "wek"])
    assert (run.exit_code, "Did you mean 'weak'" in run.output) == (2, True)


@pytest.mark.parametrize("prices", [(10.1, 10.2), (0.031, 0.031), (0.002, 0.9), (700, 3e6)])
def test_a_logarithmic_axis_has_ticks_whatever_its_values(prices):
    axis = log_axis("Cost", *prices)
    low, high = (10**exponent for exponent in axis["range"])
    assert low < prices[0] <= prices[1] < high
    assert 2 <= sum(low <= tick <= high for tick in axis["tickvals"]) <= 9


def test_the_setting_that_decides_the_score_has_the_longest_bar(tmp_path):
    made = make_study(tmp_path, {"only": 2}, ["DE"], trials=80, finals=0)
    (bars,) = figures(StudyReport(made))["importance"].data
    assert bars.y[-1] == "lr" and bars.x[-1] > 2 * bars.x[-2]
