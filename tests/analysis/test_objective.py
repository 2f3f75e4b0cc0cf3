"""The score that the search maximises."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score

from study.training.scores import scores


@given(st.integers(0, 1000))
def test_on_equal_classes_it_is_accuracy_to_the_last_bit(seed):
    target = np.arange(70) % 7
    probabilities = np.random.default_rng(seed).dirichlet(np.ones(8), 70)
    found = scores(probabilities, target)
    assert found.score == np.mean(probabilities.argmax(1) == target)
    assert found.objective == found.score + np.expm1(-found.loss) / 70


def test_on_unequal_classes_it_is_the_mean_recall():
    target = np.repeat([0, 1, 3], [250, 4, 7])
    assert scores(np.eye(4)[0 * target], target).score == pytest.approx(1 / 3)
    guesses = np.random.default_rng(0).choice([0, 1, 3], len(target))
    expected = balanced_accuracy_score(target, guesses)
    assert scores(np.eye(4)[guesses], target).score == pytest.approx(expected)


def test_the_loss_never_overturns_a_better_mean_recall():
    target = np.repeat([0, 1], [50, 51])
    better, worse = 0.49 + 0.02 * np.eye(2)[target], np.eye(2)[target]
    better[-1], worse[0] = (1, 0), (0.49, 0.51)
    assert scores(better, target).objective > scores(worse, target).objective


def test_the_loss_orders_equal_aurocs_and_never_overturns_a_better_one():
    target = np.repeat([0.0, 1.0], 50)[:, None]
    sure, unsure = 0.01 + 0.98 * target, 0.49 + 0.02 * target
    one_pair_swapped = sure.copy()
    one_pair_swapped[[0, -1], 0] = 0.6, 0.5
    first, second, third = (scores(p, target).objective for p in (sure, unsure, one_pair_swapped))
    assert first > second > third
