import numpy as np
import pytest
from scipy import stats

from study.analysis.intervals import Estimate, holm
from tests.analysis.calibration import SCENARIOS, rates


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
