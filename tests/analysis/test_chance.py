"""Unequal classes, and rows that only guess."""

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from study.analysis.intervals import Estimate
from study.report.reports import StudyReport
from study.report.verdict import verdict
from study.store.predictions import Predictions
from study.terminal.console import Terminal
from study.terminal.ranking import show_ranking
from tests.analysis import studies
from tests.analysis.studies import leaderboard, make_study, report_of
from tests.analysis.test_leaderboard import stored


def with_rare_faults(monkeypatch, answer=None):
    """Made-up tests keep one window in 24 of each fault. `answer` replaces the unskilled's."""
    usual = studies.make_predictions

    def rare(manifest, chosen, skill, rng, windows):
        seen = usual(manifest, chosen, skill, rng, 48)
        kept = (seen.target == 0) | (np.arange(len(seen.target)) % 24 == 0)
        target, probabilities = seen.target[kept], seen.probabilities[kept]
        if answer and not skill:
            probabilities = np.eye(4)[answer(target)]
        return Predictions(
            recording=seen.recording[kept],
            position=seen.position[kept],
            target=target,
            probabilities=probabilities,
        )

    monkeypatch.setattr(studies, "make_predictions", rare)


def test_always_answering_the_commonest_class_is_at_chance(tmp_path, monkeypatch, capsys):
    with_rare_faults(monkeypatch, np.zeros_like)
    whole = StudyReport(make_study(tmp_path, {"lazy": 0, "fair": 2.2}, ["DE"]))
    report = whole.task()
    (_, fair), (_, lazy) = whole.leaderboard().iterrows()
    ((_, chance),) = whole.references().iterrows()
    assert lazy["accuracy"] == pytest.approx(8 / 9)
    assert lazy["accuracy"] > fair["accuracy"]
    for column in ("balanced_accuracy", "overall", "unseen_load", "noise", "load_1", "noise_0"):
        assert lazy[column] == chance[column] == pytest.approx(0.25)
    assert (fair["rank"], lazy["rank"]) == (1, 2)
    assert list(whole.leaderboard().at_chance) == [False, True]
    assert "lazy cannot be told from chance (25.0%)." in verdict(report, "DE")[1]

    show_ranking(Terminal(), whole)
    printed = capsys.readouterr().out
    assert "lazy (at chance)" in printed and "88.9" not in printed
    assert "DE: fair leads with" in printed and "Simulated: The signals" in printed


def test_seeds_that_share_one_lucky_window_are_still_at_chance(tmp_path, monkeypatch):
    def lucky(target):
        return np.where(np.arange(len(target)) == len(target) - 1, target, 0)

    with_rare_faults(monkeypatch, lucky)
    report = report_of(make_study(tmp_path, {"lucky": 0}, ["DE"]))
    assert report.row("lucky", "DE").score().low > 0.25
    assert verdict(report, "DE")[0] == "No score can be told from chance (25.0%)."


@pytest.mark.parametrize("labels", ["types", "flags"])
@pytest.mark.parametrize("protocol", ["time", "bearing"])
def test_guessing_is_told_from_skill_on_one_seed(protocol, labels, tmp_path):
    options = {"protocol": protocol, "labels": labels, "finals": 1}
    table = leaderboard(make_study(tmp_path, {"good": 4, "blind": 0}, ["DE"], **options))
    assert list(table.at_chance) == [False, True]


@pytest.mark.parametrize("protocol", ["time", "bearing"])
def test_scores_and_confusion_weigh_classes_and_parts_alike(protocol, tmp_path, monkeypatch):
    with_rare_faults(monkeypatch)
    study = make_study(tmp_path, {"a": 2}, ["DE"], protocol=protocol, labels="types", finals=2)
    report = report_of(study)
    line, row = leaderboard(study).iloc[0], report.row("a", "DE")
    for column, kind in (("balanced_accuracy", "held-out"), ("noise", "noise")):
        tests = stored(study, "a", "DE", kind)
        expected = [balanced_accuracy_score(t.target, t.probabilities.argmax(1)) for t in tests]
        assert line[column] == pytest.approx(np.mean(expected))
    for column, scope in report.columns.items():
        assert row.confusion_shares[scope].diagonal().mean() == pytest.approx(line[column])
    windows = sum(len(test.target) for test in stored(study, "a", "DE", "held-out"))
    assert row.confusion[report.scopes.headline][:, -1].sum() == windows


@pytest.mark.parametrize(("bearings", "is_above"), [(20, True), (4, False)])
def test_a_high_score_that_varies_with_two_bearings_needs_many_to_beat_chance(bearings, is_above):
    without = np.r_[0.945, 0.975, np.full(bearings - 2, 0.96)]
    kinds = np.r_[0, 0, np.ones(bearings - 2, int)]
    estimate = Estimate(np.r_[0.96, without][None], kinds)
    assert estimate.interval()[0] < 0.5
    assert estimate.is_above(0.5) == is_above
    assert not estimate.is_above(0.9)
