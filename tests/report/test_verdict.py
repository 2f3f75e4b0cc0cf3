import numpy as np
import pandas as pd
import pytest

from study.analysis.comparisons import TIED
from study.analysis.intervals import holm
from study.analysis.scopes import OVERALL
from study.core.errors import UserError
from study.report import board
from study.report.build import analysed
from study.report.charts.scores import comparisons
from study.report.methods import methods
from study.report.reports import StudyReport
from study.report.verdict import verdict
from study.report.warnings import warnings
from study.store.folder import FINALS, Study
from study.store.writer import open_for_writing
from tests.analysis.studies import leaderboard, make_study, report_of


@pytest.fixture(scope="module")
def eleven(tmp_path_factory):
    skills = {"top": 9} | {f"m{index}": 3.6 - 0.2 * index for index in range(10)}
    return make_study(tmp_path_factory.mktemp("eleven"), skills, ["DE"], finals=4, noise=[])


def pairs_of(report, name):
    pairs = pd.DataFrame(report.pairs["DE", OVERALL])
    return pairs[(pairs["first"] == name) | (pairs["second"] == name)]


def test_the_leader_is_tested_against_the_others_as_one_family(eleven):
    report = report_of(eleven)
    own = pairs_of(report, "top")
    assert list(own.p_holm) == pytest.approx(holm(own.p))
    assert set(own.family) == {"leader"}
    assert own.p_holm.max() < 0.05 < own.p_all_pairs.max()
    assert "ahead of every other architecture" in verdict(report, "DE")[1]
    (drawn,) = comparisons(report, {}, "DE", OVERALL)["data"]
    assert all(cell.endswith("*") for cell in drawn["text"][0][1:])
    rest = StudyReport(eleven).comparisons().query("family == 'all pairs'")
    assert rest.p_holm.equals(rest.p_all_pairs)


def test_so_is_the_focus_and_its_words_agree_with_the_table(eleven):
    report = analysed([eleven.path], focus="m4")[0].task()
    own = pairs_of(report, "m4")
    assert list(own.family) == ["leader and focus"] + ["focus"] * 9
    assert list(own.p_holm[1:]) == pytest.approx(holm(own.p)[1:])
    said = verdict(report, "DE")[1].partition("The focus, m4, scores")[2]
    _, behind, tied, ahead = said.split(" It ")
    assert behind.startswith("is behind") and ahead.startswith("is ahead of")
    for pair in own.itertuples():
        other, separated = (pair.second, ahead) if pair.first == "m4" else (pair.first, behind)
        assert other in (tied if pair.verdict == TIED else separated)


def test_the_focus_comes_from_the_settings_unless_another_is_named(tmp_path):
    study = make_study(tmp_path, sensors=["DE"], focus="Weak", finals=2)
    assert "The focus, weak, scores" in verdict(report_of(study), "DE")[1]
    assert analysed([tmp_path], focus="twin")[0].task().focus == "twin"
    with pytest.raises(UserError, match="Did you mean 'twin'"):
        analysed([tmp_path], focus="twim")


def test_a_lower_row_that_cannot_be_separated_is_explained(tmp_path):
    report = report_of(make_study(tmp_path, {"top": 9, "steady": 2, "erratic": 1}, ["DE"]))
    report.row("erratic", "DE").estimates[OVERALL].values[:, 0] = [1, 1, 0.1, 0.1, 0.1]
    assert verdict(report, "DE")[1].startswith(
        "erratic cannot be separated from it. The gap to erratic is wider than that to steady, "
    )


def test_rows_that_failed_are_named_beside_the_leader(tmp_path):
    skills = {"best": 9, "good": 3, "weak": 1, "broken": 1}
    study = make_study(tmp_path, skills, ["DE"], broken=["broken"])
    failed = study.finals[0].model_copy(update={"status": "failed", "repeat": 5, "suites": ()})
    with open_for_writing(tmp_path, study.manifest) as writer:
        writer.add_final(failed, {})
    lead, rest = verdict(report_of(Study(tmp_path)), "DE")
    assert lead.startswith("good leads")
    assert rest.startswith("It is ahead of weak by more than chance. This leaves out best (")
    assert "but 1 final failed) and broken (failed)." in rest


def test_so_are_rows_that_have_not_finished(tmp_path):
    make_study(tmp_path, {"good": 3, "weak": 1, "late": 9}, ["DE"])
    log = tmp_path / FINALS
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:10]))
    _, rest = verdict(report_of(Study(tmp_path)), "DE")
    assert "every other" not in rest and "This leaves out late (not finished)." in rest


@pytest.mark.parametrize("finals", [0, 2])
def test_a_seed_that_lacks_a_split_is_not_ranked_whatever_finals_becomes(finals, tmp_path):
    options = {"protocol": "vieira", "labels": "flags", "finals": 1, "noise": []}
    study = make_study(tmp_path, {"a": 3}, ["DE"], splits=list("0123"), stop_after=3, **options)
    manifest = study.manifest
    cells = tuple(cell.model_copy(update={"finals": 4 * finals}) for cell in manifest.cells)
    study.manifest = manifest.model_copy(update={"cells": cells})
    (row,) = leaderboard(study).itertuples()
    assert np.isnan(row.overall) and row.status.startswith("partial")
    assert verdict(report_of(study), "DE")[0] == "No ranking:"


def test_a_caveat_stands_in_the_csv_and_among_the_warnings(tmp_path):
    study = make_study(tmp_path, {"a": 3, "b": 1}, ["DE"], finals=1)
    caveat = "ANet was designed on these data."
    first, second = study.manifest.cells
    cells = (first.model_copy(update={"caveat": caveat}), second)
    task = study.manifest.tasks[0].model_copy(update={"notes": (caveat,)})
    study.manifest = study.manifest.model_copy(update={"cells": cells, "tasks": (task,)})
    report = report_of(study)
    assert list(leaderboard(report.study).caveat.fillna("")) == [caveat, ""]
    assert ("Caveat", caveat) in warnings(report)
    assert caveat not in board.notes([report])
    assert methods(report).count(caveat) == 1


def test_trials_that_raised_are_counted_and_warned_of(tmp_path):
    study = make_study(tmp_path, {"a": 3, "b": 1}, ["DE"], finals=1)
    with open_for_writing(tmp_path, study.manifest) as writer:
        for index, trial in enumerate(study.trials[:2]):
            failure = {"status": "failed", "diverged": index == 1, "number": 9, "trial": 90 + index}
            writer.add_trial(trial.model_copy(update=failure))
    report = report_of(Study(tmp_path))
    assert list(leaderboard(report.study).failed_trials) == [1, 0]
    assert dict(warnings(report))["Failures"].endswith("failed for a.")
