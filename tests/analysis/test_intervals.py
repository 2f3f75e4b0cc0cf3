import numpy as np
import pytest
from scipy import stats

from study.analysis.intervals import Estimate, holm
from study.analysis.metrics import measures, tally
from tests.analysis.calibration import SCENARIOS, rates
from tests.analysis.studies import leaderboard, make_study


def over_seeds(*scores, step=0):
    return Estimate(np.array(scores)[:, None], step=step)


def test_seed_intervals_and_tests_are_students():
    one, other = [0.8, 0.83, 0.81, 0.86], [0.78, 0.8, 0.82, 0.8]
    expected = stats.ttest_1samp(one, 0).confidence_interval()
    assert over_seeds(*one).interval() == pytest.approx(expected)
    difference = over_seeds(*one).minus(over_seeds(*other))
    assert difference.p_value() == pytest.approx(stats.ttest_rel(one, other).pvalue)


def test_one_seed_has_no_interval_and_no_test():
    assert np.isnan([*over_seeds(0.9).interval(), over_seeds(0.9).p_value()]).all()


def test_seeds_that_agree_exactly_are_not_taken_for_certainty():
    perfect, one_wrong = over_seeds(1, 1, step=0.01), over_seeds(0.99, 0.99, step=0.01)
    assert perfect.interval()[0] < 1
    assert perfect.minus(one_wrong).p_value() > 0.05


def test_a_perfect_score_on_ten_bearings_has_the_binomial_bound():
    perfect = Estimate(np.ones((1, 11)), kinds=np.arange(10) % 3)
    assert perfect.interval() == pytest.approx(stats.binomtest(10, 10).proportion_ci())


@pytest.mark.parametrize(
    "bearing", [np.arange(640) // 32, np.arange(640) % 20], ids=["on one", "on many"]
)
def test_on_bearings_each_wrong_window_lowers_the_bound(bearing):
    target = bearing % 4
    lows = []
    for wrong in range(33):
        answer = np.where(np.arange(640) < wrong, (target + 1) % 4, target)
        found = measures(tally(target, np.eye(4)[answer], bearing, 20), "abcd")
        lows.append(Estimate(found["balanced_accuracy"][None], np.arange(20) % 4).interval()[0])
    assert lows[0] == pytest.approx(0.832, abs=0.001)
    assert (np.diff(lows) < 0).all()


def test_a_labels_auroc_rests_on_the_bearings_of_its_smaller_side(tmp_path):
    options = {"protocol": "bearing", "labels": "flags", "finals": 1, "noise": []}
    (row,) = leaderboard(make_study(tmp_path, {"a": 4}, ["DE"], windows=60, **options)).itertuples()
    assert 0.99 < row.auroc_inner < 1
    assert row.auroc_inner_low == pytest.approx(0.025 ** (1 / 3), abs=0.01)
    assert row.auroc_low == pytest.approx(0.025 ** (1 / 12), abs=0.01)


def test_the_same_difference_on_four_bearings_is_no_more_than_a_sign_test():
    difference = Estimate(np.full((1, 5), 0.5), np.arange(4) % 2, fraction=False)
    assert difference.p_value() == pytest.approx(stats.binomtest(4, 4).pvalue)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert holm([np.nan, 0.01]) == pytest.approx([np.nan, 0.02], nan_ok=True)


@pytest.mark.parametrize(
    "name", ["2 seeds", "5 seeds", "2 seeds, near 100%", "11 bearings, 3 folds, accuracy"]
)
def test_coverage_and_false_alarms_hold(name):
    found = rates(SCENARIOS[name], 300)
    assert found["coverage"] > 0.93
    assert max(found["pair"], found["family"]) < 0.075


def test_they_hold_on_overlapping_splits_where_treating_them_as_independent_fails():
    found = rates(SCENARIOS["20 bearings, 20 splits, AUROC, weak"], 100)
    assert found["coverage"] > 0.93 > 0.5 > found["naive"]
    assert max(found["pair"], found["family"]) < 0.08


def test_picking_the_leader_afterwards_raises_the_false_alarms_as_documented():
    found = rates(SCENARIOS["5 seeds, 11 models"], 300)
    assert found["focus"] < 0.075 < found["leader"] < 0.2
    assert found["sole_leader"] < 0.01
