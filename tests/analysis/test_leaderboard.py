import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from study.analysis.comparisons import TIED
from study.core.errors import UserError
from study.report.reports import StudyReport
from study.store.folder import FINALS, Study
from study.store.writer import open_for_writing
from tests.analysis.studies import SKILLS, leaderboard, make_study


def rows(study):
    return leaderboard(study).set_index(["architecture", "sensor"])


def stored(study, architecture, sensor, kind):
    """The predictions of one row on every suite of one kind."""
    cells = [
        c for c in study.manifest.cells if (c.architecture, c.sensor) == (architecture, sensor)
    ]
    finals = [final for cell in cells for final in study.finals_of(cell)]
    return [study.predictions(f)[s.name] for f in finals for s in f.suites if s.group == kind]


def accuracy(suites):
    return np.mean([np.mean(one.probabilities.argmax(1) == one.target) for one in suites])


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    skills = SKILLS | {"probe": 9}
    return make_study(tmp_path_factory.mktemp("time"), skills, adabn=True, test_curve=True)


def test_scores_come_from_the_stored_predictions(study):
    row = rows(study).loc["weak", "DE"]
    assert row.accuracy == pytest.approx(accuracy(stored(study, "weak", "DE", "held-out")))
    assert row.noise == pytest.approx(accuracy(stored(study, "weak", "DE", "noise")))
    assert row.noise == pytest.approx(row[["noise_-4", "noise_0", "noise_4"]].mean())
    assert row.overall == pytest.approx(row[["accuracy", "unseen_load", "noise"]].mean())
    assert row.overall_low < row.overall < row.overall_high
    assert (row["rank"], row["size"][:5], row.data) == (3, "width", "simulated")
    assert (row.mean_accuracy, row.mean_loss) == (0.5, 2)


def test_unseen_load_uses_only_the_loads_that_all_sensors_have(study):
    table = rows(study)
    assert np.isnan(table.load_2["good", "FE"])
    assert (
        table.unseen_load["good", "DE"] == table.load_1["good", "DE"] != table.load_2["good", "DE"]
    )
    assert "a shorter copy" in table.remarks["good", "DE"]


def test_references_and_rows_that_used_target_data_are_not_ranked(study):
    table = rows(study)
    assert "probe" not in table.index
    adapted = table.loc["weak+adabn", "DE"]
    assert adapted.accuracy == 1 and adapted.target_data and pd.isna(adapted["rank"])
    assert not table.target_data["weak", "DE"]
    references = StudyReport(study).references().set_index(["architecture", "sensor"])
    assert references.accuracy["chance", "DE"] == pytest.approx(0.25)
    assert references.accuracy["probe", "DE"] > 0.99


def test_only_a_real_difference_is_separated(study):
    pairs = StudyReport(study).comparisons().query("sensor == 'DE' and score == 'overall'")
    verdicts = {frozenset((p.first, p.second)): p.verdict for p in pairs.itertuples()}
    assert verdicts[frozenset(("good", "twin"))] == TIED
    assert verdicts[frozenset(("good", "weak"))] == "first is better"
    assert (pairs.p_holm >= pairs.p).all()


def test_rank_by_chooses_the_ranking_score(tmp_path):
    table = leaderboard(make_study(tmp_path, rank_by="noise", finals=1, protocol="random"))
    assert table.overall.equals(table.noise)
    assert set(table.protocol) == {"random (optimistic)"}


def test_under_load_accuracy_is_the_mean_of_all_pairs(tmp_path):
    study = make_study(tmp_path, protocol="load", finals=2)
    row = rows(study).loc["weak", "DE"]
    assert row.accuracy == pytest.approx(accuracy(stored(study, "weak", "DE", "load")))
    assert row.unseen_load == pytest.approx((row.load_0_to_1 + row.load_1_to_0) / 2)
    assert row.overall == pytest.approx((row.unseen_load + row.noise) / 2)


def test_under_vieira_the_score_is_the_mean_over_splits_and_the_unit_the_bearing(tmp_path):
    options = {"protocol": "vieira", "labels": "flags", "finals": 1, "noise": []}
    study = make_study(tmp_path, sensors=["DE"], splits=list("0123456789"), **options)
    row = rows(study).loc["weak", "DE"]
    splits = [
        roc_auc_score(p.target, p.probabilities) for p in stored(study, "weak", "DE", "held-out")
    ]
    assert (row.auroc, row.auroc_sd) == pytest.approx((np.mean(splits), np.std(splits, ddof=1)))
    assert row.auroc_low < row.auroc == row.overall < row.auroc_high
    assert (row.interval_unit, row.protocol) == ("bearing", "vieira (not nested)")

    unfinished = make_study(tmp_path / "cut", splits=list("0123"), stop_after=3, **options)
    assert leaderboard(unfinished).auroc.isna().all()
    assert set(leaderboard(unfinished).status) == {"partial: 3 of 4 finals"}


def test_a_seed_counts_only_when_every_fold_has_it(tmp_path):
    make_study(tmp_path, {"good": 2}, ["DE"], protocol="bearing", labels="types", finals=2)
    log = tmp_path / FINALS
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:-1]))
    (row,) = leaderboard(Study(tmp_path)).itertuples()
    assert (row.finals, row.status) == (3, "partial: 5 of 6 finals")


def test_failed_cells_keep_their_rows_and_never_lead(tmp_path):
    study = make_study(tmp_path, sensors=["DE"], broken=["twin"], finals=2)
    failed = study.finals[0].model_copy(update={"status": "failed", "repeat": 2, "suites": ()})
    with open_for_writing(tmp_path, study.manifest) as writer:
        writer.add_final(failed, {})
    table = leaderboard(Study(tmp_path))
    assert list(table.architecture) == ["weak", "good", "twin"]
    assert list(table.status) == ["complete", "failed: 1 of 3 finals", "failed: every trial"]
    assert list(table.accuracy.isna()) == [False, False, True]


def test_damaged_predictions_are_named(tmp_path):
    study = make_study(tmp_path, {"good": 2}, finals=1)
    path = study.final_path(study.finals[0], ".npz")
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(UserError, match=path.name):
        leaderboard(study)
