"""k-means and the centroid scores on sparse input, and callable initialization."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning

import lowdim
from lowdim import KMeans, metrics

parametrize_metric = pytest.mark.parametrize("metric", ["euclidean", "cosine"])
SCORES = [metrics.calinski_harabasz_score, metrics.davies_bouldin_score]


@pytest.fixture
def documents(rng):
    """Five topics, each with its own word frequencies. The last samples have no stored value."""
    rates = 0.02 + 0.4 * (rng.random((5, 120)) < 0.15)
    values = rng.lognormal(0, 0.3, (600, 120)) * (
        rng.random((600, 120)) < rates[np.arange(600) % 5]
    )
    values[-7:] = 0
    return values


@parametrize_metric
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("init", ["k-means++", "random", "array"])
def test_sparse_fit_matches_dense_fit(documents, rng, metric, dtype, init):
    X = documents[:-7].astype(dtype)
    X[:, 0] = 1 + rng.random(len(X))
    weights = rng.uniform(0, 2, len(X)) * (rng.random(len(X)) < 0.9)
    options = {"init": X[:12] if init == "array" else init, "metric": metric, "random_state": 0}
    actual, expected = (
        KMeans(12, n_init=2, **options).fit(values, None, weights)
        for values in (sparse.csr_array(X), X)
    )
    assert_array_equal(actual.labels_, expected.labels_)
    assert actual.cluster_centers_.dtype == dtype
    assert_allclose(actual.cluster_centers_, expected.cluster_centers_, atol=1e-6)
    assert actual.n_iter_ == expected.n_iter_
    assert actual.inertia_ == pytest.approx(expected.inertia_)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("feature_count", "k"), [(6, 5), (50, 40), (600, 7)])
def test_cosine_ties_go_to_lowest_label(rng, dtype, container, feature_count, k):
    """Zero samples, and those on the last axis, are orthogonal to every centroid."""
    X = rng.normal(size=(400, feature_count)).astype(dtype)
    X[:, -1] = 0
    X[-6:] = 0
    X[-3:, -1] = [1, -2, 0.3]
    weights = np.r_[np.ones(len(X) - 3), np.zeros(3)]
    model = KMeans(k, init=X[:k], metric="cosine").fit(container(X), None, weights)
    assert_array_equal(model.labels_[-6:], 0)
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(model.predict(sparse.csr_array(X)), model.labels_)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_cosine_labels_follow_float32_centroids(rng, container):
    """Samples on the bisector of two centroids are decided by the centroids' rounding."""
    seeds = rng.normal(size=(2, 20)).astype("f4")
    first, second = seeds / np.linalg.norm(seeds.astype("f8"), axis=1, keepdims=True)
    normal = (first - second) / np.linalg.norm(first - second)
    samples = rng.normal(size=(200, 20))
    X = container(np.r_[seeds, samples - np.outer(samples @ normal, normal)].astype("f4"))
    model = KMeans(2, init=seeds, metric="cosine").fit(X, None, np.arange(202) < 2)
    assert_array_equal(model.predict(X), model.labels_)


@parametrize_metric
@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_queries_match_dense_queries(documents, rng, metric, container):
    init = documents[[0, 1, 2, 3, 4, -1]]
    model = KMeans(6, init=container(init), metric=metric).fit(container(documents))
    assert_array_equal(model.predict(container(documents)), model.labels_)
    assert_array_equal(model.predict(documents), model.labels_)
    assert_allclose(model.transform(container(documents)), model.transform(documents), atol=1e-12)
    weights = rng.random(len(documents))
    assert model.score(container(documents), None, weights) == pytest.approx(
        model.score(documents, None, weights)
    )


@pytest.mark.parametrize(
    ("factor", "offset", "fill_value"),
    [(1e-200, 0, 0), (1e140, 0, 0), (1, 1e9, 0), (1, 0, 9.96921e36)],
)
def test_sparse_input_has_no_cancellation(documents, factor, offset, fill_value):
    X = documents * factor
    X[:, 3] += offset
    if fill_value:
        X[5:35, [7, 90]] = fill_value
    actual, expected = (KMeans(6, init=X[:6]).fit(values) for values in (sparse.csr_array(X), X))
    assert_array_equal(actual.labels_, expected.labels_)
    assert_allclose(actual.inertia_, expected.inertia_)
    distances = cdist(X / factor, actual.cluster_centers_ / factor) * factor
    assert_allclose(actual.transform(sparse.csr_array(X)), distances, rtol=1e-9)
    for score in SCORES:
        assert_allclose(score(sparse.csr_array(X), actual.labels_), score(X, actual.labels_), 1e-6)


def test_sparse_fit_relocates_empty_cluster(blobs):
    model = KMeans(3, init=[blobs[0], blobs[30], np.full(6, 1e3)]).fit(sparse.csr_array(blobs))
    assert metrics.adjusted_rand_score(model.labels_, np.arange(90) // 30) == 1


@parametrize_metric
@pytest.mark.parametrize("distinct_count", [1, 3])
def test_sparse_fit_warns_on_too_few_distinct_samples(documents, metric, distinct_count):
    X = sparse.csr_array(np.tile(documents[[-1, 0, 1][:distinct_count]], (10, 1)))
    with pytest.warns(ConvergenceWarning, match=f"only {distinct_count} of the 5 clusters"):
        model = KMeans(5, metric=metric, random_state=0).fit(X)
    assert model.inertia_ < 1e-25


def test_sparse_fit_names_non_finite_value(documents):
    documents[4, 17] = np.nan
    with pytest.raises(ValueError, match="NaN at row 4, column 17"):
        KMeans().fit(sparse.csr_array(documents))


@parametrize_metric
def test_wide_sparse_fit_is_deterministic_and_can_be_saved(rng, tmp_path, metric):
    """The dense form would take 96 GB."""
    X = sparse.random_array((40_000, 300_000), density=1e-5, format="csr", rng=rng)
    first, second = (
        KMeans(3, max_iter=3, metric=metric, random_state=0, n_jobs=n_jobs).fit(X)
        for n_jobs in (1, 3)
    )
    assert_array_equal(first.cluster_centers_, second.cluster_centers_)
    lowdim.save(first, tmp_path / "model.lowdim")
    assert_array_equal(lowdim.load(tmp_path / "model.lowdim").predict(X), first.labels_)
    assert all(score(X, np.arange(40_000) % 50) > 0 for score in SCORES)


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("label_count", [2, 70, 590])
def test_sparse_scores_match_dense_scores(documents, score, label_count):
    labels = np.arange(len(documents)) % label_count
    assert_allclose(score(sparse.csr_array(documents), labels), score(documents, labels))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n_init", "call_count"), [("auto", 10), (3, 3)])
def test_callable_init_keeps_best_restart(documents, container, n_init, call_count):
    drawn = []

    def draw_samples(X, n_clusters, random_state):
        drawn.append(random_state.permutation(X.shape[0] - 7)[:n_clusters])
        return X[drawn[-1]]

    model = KMeans(9, init=draw_samples, n_init=n_init, random_state=0).fit(container(documents))
    inertias = [KMeans(9, init=documents[rows]).fit(documents).inertia_ for rows in drawn]
    assert len(set(inertias)) == call_count
    assert model.inertia_ == pytest.approx(min(inertias))


def test_model_with_callable_init_can_be_saved(blobs, tmp_path):
    model = KMeans(3, init=lambda X, k, random_state: X[::30]).fit(blobs)
    lowdim.save(model, tmp_path / "model.lowdim")
    assert_array_equal(lowdim.load(tmp_path / "model.lowdim").predict(blobs), model.labels_)


@pytest.mark.parametrize("method", ["fit_predict", "fit_transform"])
def test_sample_weight_is_positional(blobs, rng, method):
    weights = rng.random(len(blobs))
    actual, expected = (
        getattr(estimator_class(5, init=blobs[::18]), method)(blobs, None, weights)
        for estimator_class in (KMeans, cluster.KMeans)
    )
    assert_allclose(actual, expected, atol=1e-6)
