"""Every metric and storage against SciPy's distances, through the neighbor search."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from lowdim import NearestNeighbors

METRICS = [
    *[(name, {}) for name in ("euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine")],
    *[(name, {}) for name in ("correlation", "hamming", "jaccard", "braycurtis", "canberra")],
    *[("minkowski", {"p": p}) for p in (0.5, 3, 2.5)],
]


def check_search(X, queries, expected, k=7, **parameters):
    """Returns the indices, after checking that they are the `k` nearest under `expected`."""
    distances, indices = NearestNeighbors(**parameters).fit(X).kneighbors(queries, k)
    np.testing.assert_allclose(distances, np.sort(expected)[:, :k], rtol=1e-10, atol=1e-14)
    selected = np.take_along_axis(expected, indices, axis=1)
    np.testing.assert_allclose(distances, selected, rtol=1e-10, atol=1e-14)
    assert (np.diff(np.sort(indices)) > 0).all()
    return indices


def draw_documents(rng, count, feature_count):
    """Positive values, with column frequencies that follow Zipf's law."""
    is_stored = rng.random((count, feature_count)) < 3 / np.arange(3, feature_count + 3)
    return is_stored * rng.lognormal(size=is_stored.shape)


@pytest.mark.parametrize(("metric", "params"), METRICS)
@pytest.mark.parametrize("density", [0.3, 1])
def test_distances_match_scipy_for_each_storage(rng, metric, params, density):
    X = rng.normal(size=(150, 37)).round(1) * (rng.random((150, 37)) < density)
    queries = np.vstack([X[:10], X[:10] * (1 + 1e-3), X[10:30] + X[30:50]])
    expected = cdist(queries, X, metric, **params)
    for convert_samples in (np.asarray, sparse.csr_array):
        for convert_queries in (np.asarray, sparse.csc_matrix):
            inputs = convert_samples(X), convert_queries(queries), expected
            check_search(*inputs, metric=metric, metric_params=params)
    check_search(sparse.coo_array(X), queries, expected, 150, metric=metric, metric_params=params)


@pytest.mark.parametrize(("metric", "params"), METRICS)
def test_columns_without_values_need_no_memory(rng, metric, params):
    compact = draw_documents(rng, 120, 40)
    compact[:100, 30:] = 0
    X = sparse.csr_array(compact)
    X = sparse.csr_array((X.data, X.indices * 50_000_000, X.indptr), (120, 2_000_000_000))
    if metric == "correlation":
        # The means are all but 0.
        distances, _ = NearestNeighbors(metric=metric).fit(X[:100]).kneighbors(X[100:], 100)
        expected = np.sort(cdist(compact[100:], compact[:100], "cosine"))
        np.testing.assert_allclose(distances, expected, atol=1e-6)
        return
    expected = cdist(compact[100:], compact[:100], metric, **params)
    expected *= 40 / X.shape[1] if metric == "hamming" else 1
    check_search(X[:100], X[100:], expected, metric=metric, metric_params=params)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_float32_filter_keeps_every_sparse_neighbor(rng, metric, scale):
    X = draw_documents(rng, 2500, 120)
    # Near-duplicates that float32 cannot order, an outlier, and a query that is too large for it.
    X[:40] = X[0] * (1 + 1e-5 * rng.normal(size=(40, 120)))
    X[40] *= 1e9
    queries = np.vstack([X[30:70], X[70] * 1e25])
    if metric == "cosine":
        units = [values / np.linalg.norm(values, axis=1)[:, None] for values in (queries, X)]
        expected = cdist(*units, "sqeuclidean") / 2
    else:
        expected = cdist(queries, X)
    index = NearestNeighbors(metric=metric).fit(sparse.csr_array(X * scale))
    distances, indices = index.kneighbors(sparse.csr_array(queries * scale), 20)
    np.testing.assert_array_equal(indices[:-1], np.argsort(expected[:-1])[:, :20])
    distances /= 1 if metric == "cosine" else scale
    np.testing.assert_allclose(distances, np.sort(expected)[:, :20], rtol=1e-8, atol=1e-25)


def test_sparse_samples_without_shared_features_are_tied():
    X = sparse.eye_array(3000, format="csr")
    distances, indices = NearestNeighbors(metric="cosine").fit(X).kneighbors(X[-2:], 3)
    assert indices.tolist() == [[2998, 0, 1], [2999, 0, 1]]
    assert distances.tolist() == [[0, 1, 1]] * 2


@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
@pytest.mark.parametrize(("feature_count", "max_density"), [(5, 0.5), (130, 0.2), (600, 1)])
def test_binary_search_breaks_ties_by_index(rng, metric, feature_count, max_density):
    X = rng.random((1300, feature_count)) < rng.uniform(0, max_density, (1300, 1))
    X[5] = X[900] = False
    expected = cdist(X[:60], X, metric)
    for samples in (X, sparse.csr_array(X)):
        indices = check_search(samples, X[:60], expected, 20, metric=metric)
        np.testing.assert_array_equal(indices, np.argsort(expected, kind="stable")[:, :20])
    queries = rng.integers(3, size=(20, feature_count))
    check_search(X, queries, cdist(queries, X.astype(int), metric), metric=metric)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_minkowski_with_a_large_power_neither_overflows_nor_underflows(rng, storage):
    X = rng.normal(size=(50, 4)) * 10.0 ** rng.integers(-20, 20, (50, 1))
    differences = abs(X[:, None] - X)
    maxima = differences.max(axis=2)
    ratios = differences / np.maximum(maxima, 1e-300)[..., None]
    check_search(storage(X), X, maxima * (ratios**200).sum(axis=2) ** (1 / 200), 50, p=200)


@pytest.mark.parametrize("metric", ["cosine", "correlation", "jaccard", "braycurtis"])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_zero_rows_are_at_zero_from_each_other_and_one_from_the_rest(metric, storage):
    X = np.array([[0, 0, 0], [1, 2, 0], [0, 0, 0.0]])
    graph = NearestNeighbors(metric=metric).fit(storage(X)).kneighbors_graph(X, 3, "distance")
    np.testing.assert_allclose(graph.toarray(), [[0, 1, 0], [1, 0, 1], [0, 1, 0]], atol=1e-15)
