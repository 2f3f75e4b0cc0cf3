import numpy as np
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE, trustworthiness
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from study.analysis.embedding import tsne


def test_neighbours_are_kept_as_well_as_by_scikit_learn():
    features = scale(load_digits().data[:160])
    with threadpool_limits(1):
        theirs = TSNE(perplexity=15, random_state=0).fit_transform(features)
    assert trustworthiness(features, tsne(features)) > trustworthiness(features, theirs) - 0.02


def test_dead_features_still_give_coordinates():
    assert np.isfinite(tsne(np.zeros((4, 3)))).all()
    assert np.isfinite(tsne(np.array([[np.nan], [np.inf], [0], [1], [1]]))).all()
