"""No file that the product did not write is replaced."""

import shutil

import pytest

from study.core.errors import UserError
from study.store.ownership import REPORT_FILES, check_study_folder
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
