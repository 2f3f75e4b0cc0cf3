"""The forest's tensors answer as the scikit-learn forest that they were taken from."""

import numpy as np
import pytest
import torch
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from study.models.forest import Forest


def points(count, seed):
    """Neighbouring float32 values in one column, where a rounded threshold would show."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, 5)).astype(np.float32)
    x[:, 0] = 1000 + rng.integers(40, size=count) * np.spacing(np.float32(1000))
    return x, np.column_stack([x[:, 0] > np.median(x[:, 0]), x[:, 1] + rng.normal(size=count) > 0])


@pytest.mark.parametrize("depth", [1, 4, None])
def test_classes_with_one_absent_from_training(depth):
    (x, labels), (unseen, _) = points(300, 0), points(200, 1)
    target = np.array([0, 1, 3, 4])[labels @ [1, 2]]
    forest = Forest(12, depth)
    forest.fit(torch.from_numpy(x), torch.from_numpy(target), 5, 7)
    stock = RandomForestClassifier(12, max_depth=depth, random_state=7).fit(x, target)
    expected = np.insert(stock.predict_proba(unseen), 2, 0, axis=1)
    np.testing.assert_allclose(forest(torch.from_numpy(unseen)), expected, atol=1e-6)
    assert forest.nodes == sum(tree.tree_.node_count for tree in stock.estimators_)


def test_yes_no_labels_and_restoring():
    (x, labels), (unseen, _) = points(300, 0), points(200, 1)
    forest, restored = Forest(12, None, leaf=2), Forest(12, None, leaf=2)
    forest.fit(torch.from_numpy(x), torch.from_numpy(labels).float(), 2, 7)
    restored.load_state_dict(forest.state_dict())
    stock = RandomForestRegressor(12, min_samples_leaf=2, max_features="sqrt", random_state=7)
    expected = stock.fit(x, labels).predict(unseen)
    np.testing.assert_allclose(restored(torch.from_numpy(unseen)), expected, atol=1e-6)
