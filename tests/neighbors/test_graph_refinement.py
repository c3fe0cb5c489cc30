"""Approximate search of many wide samples among themselves, which ends with NN-descent."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from lowdim import NearestNeighbors


def test_refined_graph_meets_recall_and_is_deterministic(rng):
    # A mixture of topics has neighbors in many cells.
    topics = rng.normal(size=(3000, 200)) / np.sqrt(10 + np.arange(200))
    weights = rng.dirichlet([2, 2, 2], 20_000)
    X = np.einsum("nt,ntf->nf", weights, topics[rng.integers(3000, size=weights.shape)])
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    X[:5] *= 10  # too distant to have codes
    one, two = (
        NearestNeighbors(n_neighbors=9, algorithm="approximate", n_jobs=n_jobs).fit(X).kneighbors()
        for n_jobs in (1, 2)
    )
    assert_array_equal(one, two)
    distances, indices = one
    assert (np.diff(np.sort(indices)) > 0).all()
    assert (np.diff(distances) >= 0).all()
    assert_allclose(distances[::20], np.linalg.norm(X[indices[::20]] - X[::20, None], axis=2))
    exact_distances = NearestNeighbors(n_neighbors=10).fit(X).kneighbors(X[::20])[0]
    assert (distances[::20] <= exact_distances[:, -1:]).mean() > 0.95
