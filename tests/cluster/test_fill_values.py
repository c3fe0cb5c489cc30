"""Clustering and scores with the large fill values that file formats use for missing data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.metrics import silhouette_samples

from lowdim import AgglomerativeClustering, KMeans, metrics, sweep_clusters

FILL_VALUES = [("f4", 9.96921e36), ("f4", -3.4028235e38), ("f4", 1e20), ("f8", 9.96921e36)]
FILL_REGIONS = {"rows": np.s_[:30], "most rows": np.s_[:500], "one feature": np.s_[:30, 2]}


@pytest.fixture(params=FILL_VALUES, ids=str)
def fill_value(request):
    return np.array(request.param[1], request.param[0])


@pytest.fixture(params=FILL_REGIONS)
def dataset(request, rng, fill_value):
    """Four clusters, plus a fifth cluster of the samples that contain the fill value."""
    labels = np.arange(800) % 4
    X = (30 * np.eye(4, 5)[labels] + rng.normal(size=(800, 5))).astype(fill_value.dtype)
    region = FILL_REGIONS[request.param]
    X[np.index_exp[region][0]] /= 30
    X[region] = fill_value
    return X, np.where((fill_value == X).any(axis=1), 4, labels)


def compute_cluster_means(X, labels):
    groups = [X[labels == label].astype(float) for label in range(labels.max() + 1)]
    return np.array([group[0] + (group - group[0]).mean(axis=0) for group in groups])


def test_kmeans_recovers_clusters_with_fill_values(dataset):
    X, labels = dataset
    model = KMeans(5, random_state=0).fit(X)
    assert metrics.adjusted_rand_score(labels, model.labels_) == 1
    means = compute_cluster_means(X, model.labels_)
    assert_allclose(model.cluster_centers_, means, rtol=1e-6)
    assert_allclose(model.inertia_, np.square(X - means[model.labels_]).sum(), rtol=1e-6)
    assert_allclose(model.score(X), -model.inertia_)
    assert_array_equal(model.predict(X), model.labels_)
    expected = cdist(X, model.cluster_centers_)
    representable = expected < 3e38
    assert_allclose(model.transform(X)[representable], expected[representable], rtol=1e-5)


@pytest.mark.parametrize("distant_value", [-9999, 1e12, 9.96921e36])
def test_kmeans_converges_with_distant_outliers(rng, distant_value):
    X = rng.normal(size=(2000, 3))
    expected = KMeans(6, init=X[:6]).fit(X)
    distant = np.full((20, 3), distant_value)
    model = KMeans(7, init=np.vstack([X[:6], distant[0]])).fit(np.vstack([X, distant]))
    assert model.n_iter_ >= expected.n_iter_ > 10
    assert model.inertia_ <= expected.inertia_ * (1 + 1e-9)


def test_kmeans_mean_stays_accurate_after_fill_value_is_reassigned(blobs, fill_value):
    """The last center starts empty, and takes the fill value from another cluster."""
    X = np.vstack([np.full(6, fill_value), blobs]).astype(fill_value.dtype)
    init = np.vstack([X[[1, 31, 61]], -np.sign(fill_value) * np.full(6, 1e3)])
    model = KMeans(4, init=init).fit(X)
    assert_array_equal(model.labels_, np.repeat([3, 0, 1, 2], [1, 30, 30, 30]))


@pytest.mark.parametrize("method", ["ward", "single", "average", "complete"])
def test_linkage_matches_scipy(dataset, method):
    X, _ = dataset
    expected = linkage(X.astype(float), method)[:, 2]
    assert_allclose(AgglomerativeClustering(linkage=method).fit(X).distances_, expected, rtol=1e-9)


def test_cluster_scores_match_definitions(dataset):
    X, labels = dataset
    expected = silhouette_samples(squareform(pdist(X)), labels, metric="precomputed")
    assert_allclose(metrics.silhouette_samples(X, labels), expected, atol=1e-6)

    means, sizes = compute_cluster_means(X, labels), np.bincount(labels)
    radii = np.linalg.norm(X - means[labels], axis=1)
    between = sizes @ np.square(means - sizes @ means / len(X)).sum(axis=1)
    expected = between / np.square(radii).sum() * (len(X) - 5) / 4
    assert_allclose(metrics.calinski_harabasz_score(X, labels), expected)

    dispersions = np.bincount(labels, radii) / sizes
    ratios = (dispersions[:, None] + dispersions) / (
        cdist(means, means) + np.diag(np.full(5, np.inf))
    )
    assert_allclose(metrics.davies_bouldin_score(X, labels), ratios.max(axis=1).mean())


def test_sweep_clusters_recovers_clusters(dataset):
    X, labels = dataset
    estimators = [KMeans(random_state=0), AgglomerativeClustering()]
    for sweep in sweep_clusters(estimators, X, [3, 5], labels):
        assert sweep.scores["adjusted_rand"][1] == 1
        assert sweep.best_k["silhouette"] == 5
