"""No file that the product did not write is replaced."""

import shutil

import pytest
from click.testing import CliRunner

from study.core.errors import UserError
from study.refresh import running_page
from study.report.__main__ import main
from study.store.ownership import REPORT_FILES, check_replaceable, check_study_folder
from tests.analysis.studies import make_study
from tests.tiny import ROOT

RELEASED = ROOT / "tests" / "fixtures" / "format-1" / "time"


@pytest.mark.parametrize("name", [*REPORT_FILES, "splits.npz", "excerpts.npz", "optuna.journal"])
def test_a_new_study_is_refused_where_it_would_replace_a_file(tmp_path, name):
    (tmp_path / "notes.txt").write_text("mine")
    check_study_folder(tmp_path)
    (tmp_path / name).write_text("trial,path,label,sensor\n1,a.csv,inner,DE\n")
    with pytest.raises(UserError, match=f"already has {name}, which"):
        check_study_folder(tmp_path)


def test_a_folder_that_is_missing_or_holds_a_study_is_accepted(tmp_path, study):
    check_study_folder(tmp_path / "new")
    check_study_folder(study.path)
    check_study_folder(RELEASED)
    copy = shutil.copytree(RELEASED, tmp_path / "copy")
    (copy / "report.html").write_text("<!doctype html><title>Notes: bearing-study</title>")
    with pytest.raises(UserError, match=r"report\.html"):
        check_study_folder(copy)


def test_the_page_of_a_runs_first_seconds_is_ours(tmp_path):
    with running_page(tmp_path, "<b>name", has_results=False) as page:
        assert page.path.exists()
        check_study_folder(tmp_path)


def report(*arguments):
    return CliRunner().invoke(main, ["--quick", *map(str, arguments)])


@pytest.mark.parametrize("name", ["trials.csv", "report.html", "combined.csv", "combined.html"])
def test_a_report_writes_nothing_where_it_would_replace_a_file(study, tmp_path, name):
    (tmp_path / name).write_text("mine")
    folders = [study.path, RELEASED] if name.startswith("combined") else [study.path]
    run = report(*folders, "--out", tmp_path)
    assert run.exit_code == 2 and f"already has {name}, which" in run.output
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}


def test_a_report_and_a_paper_replace_their_own_files_only(tmp_path):
    folder = make_study(tmp_path, {"only": 2}, ["DE"], noise=[], finals=1).path
    assert report(folder, "--paper").exit_code == 0
    (folder / "paper" / "cost-mine.pdf").write_text("mine")
    assert report(folder, "--paper").exit_code == 0
    for name in ("methods.tex", "cost-DE.pdf"):
        (folder / "paper" / name).write_text("mine")
    run = report(folder, "--paper")
    assert run.exit_code == 2 and "paper/cost-DE.pdf, paper/methods.tex, which" in run.output
    assert (folder / "paper" / "methods.tex").read_text() == "mine"


def test_the_first_releases_page_and_paper_are_known():
    """The fixture has the first lines of each file, and of the figure its title too."""
    folder = ROOT / "tests" / "report" / "first-release"
    names = [path.relative_to(folder).as_posix() for path in folder.rglob("*.*")]
    assert len(names) == 7
    check_replaceable(folder, names)
