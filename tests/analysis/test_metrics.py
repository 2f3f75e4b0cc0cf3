import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from study.analysis.metrics import added, measures, tally


def draw(seed, flags, count=90):
    """Scores with ties, on bearings that each have several labels."""
    rng = np.random.default_rng(seed)
    target = rng.permutation(np.arange(count) % 3)
    scores = rng.integers(1, 5, (count, 3)) + np.eye(3)[target]
    bearing = rng.integers(5, size=count)
    if flags:
        return np.eye(3, dtype=int)[target], scores / 6, bearing
    return target, scores / scores.sum(1, keepdims=True), bearing


@given(st.integers(0, 1000))
def test_class_metrics_equal_scikit_learns(seed):
    target, scores, _ = draw(seed, flags=False)
    found, answer = measures(tally(target, scores), "abc"), scores.argmax(1)
    assert found["accuracy"] == pytest.approx([reference.accuracy_score(target, answer)])
    kept = (target > 0) | (np.arange(len(target)) > 40)
    balanced = measures(tally(target[kept], scores[kept]), "abc")["balanced_accuracy"]
    assert balanced == pytest.approx(
        [reference.balanced_accuracy_score(target[kept], answer[kept])]
    )
    assert found["macro_f1"] == pytest.approx([reference.f1_score(target, answer, average="macro")])
    assert found["loss"] == pytest.approx([reference.log_loss(target, scores)])
    recalls = [found[f"recall_{label}"][0] for label in "abc"]
    assert recalls == pytest.approx(reference.recall_score(target, answer, average=None))


@given(st.integers(0, 1000))
def test_auroc_of_two_splits_is_the_mean_of_scikit_learns(seed):
    splits = [draw(seed, True)[:2], draw(seed + 1, True, 30)[:2]]
    found = measures(added([tally(*split) for split in splits]), "abc")
    assert found["auroc"][0] == pytest.approx(
        np.mean([reference.roc_auc_score(*s) for s in splits])
    )


@given(st.integers(0, 1000), st.booleans())
def test_leaving_a_bearing_out_equals_scoring_without_its_windows(seed, flags):
    target, scores, bearing = draw(seed, flags)
    found = measures(tally(target, scores, bearing, 5), "abc")
    for left_out in range(5):
        kept = bearing != left_out
        for name, value in measures(tally(target[kept], scores[kept]), "abc").items():
            assert found[name][1 + left_out] == pytest.approx(value[0]), name


def test_a_label_without_positives_has_no_auroc_and_stays_out_of_the_mean():
    target = np.array([[1, 0], [0, 0]])
    found = measures(tally(target, np.array([[0.9, 0.9], [0.1, 0.1]])), "ab")
    assert np.isnan(found["auroc_b"][0])
    assert found["auroc"][0] == 1
