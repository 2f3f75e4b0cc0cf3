import numpy as np
import pytest

from study.analysis.comparisons import TIED
from study.analysis.intervals import holm
from study.core.errors import UserError
from study.report import board, words
from study.report.charts.scores import comparisons
from study.report.figures import figures
from study.report.results import Results
from study.store.folder import FINALS, Study
from study.store.writer import open_for_writing
from tests.analysis.studies import make_study


@pytest.fixture(scope="module")
def eleven(tmp_path_factory):
    skills = {"top": 9} | {f"m{index}": 3.6 - 0.2 * index for index in range(10)}
    return make_study(tmp_path_factory.mktemp("eleven"), skills, ["DE"], finals=4, noise=[])


def pairs_of(results, name):
    pairs = results.comparisons.query("score == 'overall'")
    return pairs[(pairs["first"] == name) | (pairs["second"] == name)]


def test_the_leader_is_tested_against_the_others_as_one_family(eleven):
    results = Results(eleven)
    own = pairs_of(results, "top")
    assert list(own.p_holm) == pytest.approx(holm(own.p))
    assert set(own.family) == {"leader"}
    assert own.p_holm.max() < 0.05 < own.p_all_pairs.max()
    assert "ahead of every other architecture" in words.verdict(results, "DE")[1]
    (drawn,) = comparisons(results, {}, "DE", "overall")["data"]
    assert all(cell.endswith("*") for cell in drawn["text"][0][1:])
    rest = results.comparisons.query("family == 'all pairs'")
    assert rest.p_holm.equals(rest.p_all_pairs)


def test_so_is_the_focus_and_its_words_agree_with_the_table(eleven):
    results = Results(eleven, focus="m4")
    own = pairs_of(results, "m4")
    assert list(own.family) == ["leader and focus"] + ["focus"] * 9
    assert list(own.p_holm[1:]) == pytest.approx(holm(own.p)[1:])
    said = words.verdict(results, "DE")[1].partition("The focus, m4, scores")[2]
    _, behind, tied, ahead = said.split(" It ")
    assert behind.startswith("is behind") and ahead.startswith("is ahead of")
    for pair in own.itertuples():
        other, separated = (pair.second, ahead) if pair.first == "m4" else (pair.first, behind)
        assert other in (tied if pair.verdict == TIED else separated)


def test_the_focus_comes_from_the_settings_unless_another_is_named(tmp_path):
    study = make_study(tmp_path, sensors=["DE"], focus="weak", finals=2)
    assert "The focus, weak, scores" in words.verdict(Results(study), "DE")[1]
    assert Results(study, focus="twin").focus == "twin"
    with pytest.raises(UserError, match="Did you mean 'twin'"):
        Results(study, focus="twim")


def test_a_lower_row_that_cannot_be_separated_is_explained(tmp_path):
    results = Results(make_study(tmp_path, {"top": 9, "steady": 2, "erratic": 1}, ["DE"]))
    results.entry("DE", "erratic").scores["overall"].values[:, 0] = [1, 1, 0.1, 0.1, 0.1]
    assert words.verdict(results, "DE")[1].startswith(
        "erratic cannot be separated from it. The gap to erratic is wider than that to steady, "
    )


def test_rows_that_failed_are_named_beside_the_leader(tmp_path):
    skills = {"best": 9, "good": 3, "weak": 1, "broken": 1}
    study = make_study(tmp_path, skills, ["DE"], broken=["broken"])
    failed = study.finals[0].model_copy(update={"status": "failed", "repeat": 5, "suites": ()})
    with open_for_writing(tmp_path, study.manifest) as writer:
        writer.add_final(failed, {})
    lead, rest = words.verdict(Results(Study(tmp_path)), "DE")
    assert lead.startswith("good leads")
    assert rest.startswith("It is ahead of weak by more than chance. This leaves out best (")
    assert "but 1 final failed) and broken (failed)." in rest


def test_so_are_rows_that_have_not_finished(tmp_path):
    make_study(tmp_path, {"good": 3, "weak": 1, "late": 9}, ["DE"])
    log = tmp_path / FINALS
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:10]))
    _, rest = words.verdict(Results(Study(tmp_path)), "DE")
    assert "every other" not in rest and "This leaves out late (not finished)." in rest


@pytest.mark.parametrize("finals", [0, 2])
def test_a_seed_that_lacks_a_split_is_not_ranked_whatever_finals_becomes(finals, tmp_path):
    options = {"protocol": "vieira", "labels": "flags", "finals": 1, "noise": []}
    study = make_study(tmp_path, {"a": 3}, ["DE"], splits=list("0123"), stop_after=3, **options)
    manifest = study.manifest
    cells = tuple(cell.model_copy(update={"finals": 4 * finals}) for cell in manifest.cells)
    settings = manifest.settings.model_copy(update={"finals": finals})
    study.manifest = manifest.model_copy(update={"cells": cells, "settings": settings})
    (row,) = Results(study).table().itertuples()
    assert np.isnan(row.overall) and row.status.startswith("partial")
    assert words.verdict(Results(study), "DE")[0] == "No ranking:"


def test_a_caveat_stands_in_the_csv_and_among_the_warnings(tmp_path):
    study = make_study(tmp_path, {"a": 3, "b": 1}, ["DE"], finals=1)
    caveat = "ANet was designed on these data."
    first, second = study.manifest.cells
    cells = (first.model_copy(update={"caveat": caveat}), second)
    study.manifest = study.manifest.model_copy(update={"cells": cells, "notes": (caveat,)})
    results = Results(study)
    assert list(results.table().caveat.fillna("")) == [caveat, ""]
    assert ("Caveat", caveat) in words.warnings(results)
    assert caveat not in board.notes([results])
    assert words.methods(results).count(caveat) == 1


def test_trials_that_raised_are_counted_and_warned_of(tmp_path):
    study = make_study(tmp_path, {"a": 3, "b": 1}, ["DE"], finals=1)
    with open_for_writing(tmp_path, study.manifest) as writer:
        for index, trial in enumerate(study.trials[:2]):
            failure = {"status": "failed", "diverged": index == 1, "number": 9, "trial": 90 + index}
            writer.add_trial(trial.model_copy(update=failure))
    results = Results(Study(tmp_path))
    assert list(results.table().failed_trials) == [1, 0]
    assert dict(words.warnings(results))["Failures"].endswith("failed for a.")


def test_the_setting_that_matters_is_drawn(tmp_path):
    study = make_study(tmp_path, {"a": 1}, ["DE"], trials=80, finals=0)
    assert figures(study)["importance"].data[0].y[-1] == "lr"
