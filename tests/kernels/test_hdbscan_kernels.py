"""HDBSCAN's spanning tree against a float64 oracle, repeated on each SIMD level."""

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from lowdim import HDBSCAN, AgglomerativeClustering


def make_samples(sample_count, feature_count):
    """Clusters of different densities, in which a tenth of the samples have duplicates."""
    rng = np.random.default_rng(sample_count + feature_count)
    clusters = rng.integers(6, size=sample_count)
    noise = rng.normal(size=(sample_count, feature_count)) * (0.2 + clusters[:, None] / 5)
    X = 4 * rng.normal(size=(6, feature_count))[clusters] + noise
    X[: sample_count // 10] = X[-1 - rng.geometric(0.2, sample_count // 10)]
    return X


def assert_exact_tree(model, distances):
    """Compares the merge height of every pair of samples, which does not depend on ties."""
    core_distances = np.sort(distances, axis=1)[:, model.min_samples - 1]
    reachability = np.maximum(
        distances / model.alpha, np.maximum.outer(core_distances, core_distances)
    )
    expected = hierarchy.linkage(squareform(reachability, checks=False), "single")
    assert_allclose(model.core_distances_, core_distances, rtol=1e-9, atol=1e-14)
    assert_allclose(
        hierarchy.cophenet(model.linkage_matrix_),
        hierarchy.cophenet(expected),
        rtol=1e-9,
        atol=1e-14,
    )


@pytest.mark.parametrize(
    ("min_samples", "alpha"), [(1, 1.0), (6, 1.0), (40, 1.0), (5, 1.7), (5, 0.6)]
)
@pytest.mark.parametrize("feature_count", [3, 30])
@pytest.mark.parametrize(
    "metric", ["euclidean", "manhattan", "chebyshev", "cosine", "correlation", "poincare"]
)
def test_tree_matches_oracle(metric, feature_count, min_samples, alpha):
    X = make_samples(450, feature_count)
    if metric == "poincare":
        X /= 1.001 * np.linalg.norm(X, axis=1).max()
    model = HDBSCAN(min_samples=min_samples, alpha=alpha, metric=metric).fit(X)
    assert_exact_tree(model, oracles.compute_distances(X, X, metric))


@pytest.mark.parametrize("feature_count", [1, 2, 7, 20])
def test_float32_tree_of_many_panels_matches_oracle(feature_count):
    X = make_samples(1500, feature_count).astype(np.float32)
    model = HDBSCAN(min_samples=10).fit(X)
    assert_exact_tree(model, oracles.compute_distances(X, X))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "poincare"])
@pytest.mark.parametrize("noise_count", [0, 60])
def test_tree_of_separate_clusters_matches_oracle(rng, metric, noise_count):
    """No kNN list leaves a cluster, so the search depends on the bounds on the clusters."""
    X = rng.uniform(-8, 8, (20, 16))[np.arange(1200) % 20] + rng.normal(size=(1200, 16))
    X[:noise_count] = rng.uniform(-8, 8, (noise_count, 16))
    X /= 1.001 * np.linalg.norm(X, axis=1).max()
    model = HDBSCAN(min_samples=5, metric=metric).fit(X)
    assert_exact_tree(model, oracles.compute_distances(X, X, metric))


@pytest.mark.parametrize("offset", [0, 1e6])
@pytest.mark.parametrize("min_samples", [1, 5])
def test_tree_of_elongated_and_concentric_clusters_matches_oracle(rng, min_samples, offset):
    """Centers say little about these clusters' distances, and two rings have the same one."""
    labels = np.arange(1000) % 10
    X = rng.uniform(-8, 8, (10, 16))[labels] + 0.1 * rng.normal(size=(1000, 16))
    X += rng.uniform(-3, 3, (1000, 1)) * rng.normal(size=(10, 16))[labels]
    angles = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    for label, radius in enumerate([1, 5]):
        X[labels == label] = 0
        X[labels == label, :2] = radius * np.c_[np.cos(angles), np.sin(angles)]
    X += offset
    model = HDBSCAN(min_samples=min_samples).fit(X)
    assert_exact_tree(model, oracles.compute_distances(X, X))


@pytest.mark.parametrize("sample_count", [2, 3, 32, 33, 65])
@pytest.mark.parametrize("feature_count", [2, 30])
def test_tree_of_few_samples_matches_oracle(rng, sample_count, feature_count):
    X = rng.normal(size=(sample_count, feature_count))
    for min_samples in (2, sample_count):
        model = HDBSCAN(min_samples=min_samples).fit(X)
        assert_exact_tree(model, oracles.compute_distances(X, X))


@pytest.mark.parametrize("feature_count", [2, 30])
def test_tree_with_tied_distances_matches_oracle(rng, feature_count):
    X = rng.integers(25 if feature_count == 2 else 2, size=(500, feature_count)).astype(float)
    assert_exact_tree(HDBSCAN(min_samples=4).fit(X), oracles.compute_distances(X, X))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize(("min_samples", "alpha"), [(1, 1.0), (6, 1.3), (50, 1.0)])
def test_tree_of_sparse_features_matches_oracle(metric, min_samples, alpha):
    X = np.pad(make_samples(450, 4), [(0, 0), (100, 100)])
    model = HDBSCAN(min_samples=min_samples, alpha=alpha, metric=metric).fit(sparse.csr_array(X))
    assert_exact_tree(model, oracles.compute_distances(X, X, metric))


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize(("min_samples", "alpha"), [(1, 1.0), (6, 1.3), (50, 1.0)])
def test_tree_of_precomputed_distances_matches_oracle(is_sparse, min_samples, alpha):
    X = make_samples(300, 4)
    matrix = distances = oracles.compute_distances(X, X)
    if is_sparse:
        matrix = sparse.csr_array(distances + 1)
        matrix.data = distances.ravel()  # with explicit zeros
    model = HDBSCAN(min_samples=min_samples, alpha=alpha, metric="precomputed").fit(matrix)
    assert_exact_tree(model, distances)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "poincare"])
def test_tree_with_dominant_feature_matches_oracle(rng, metric):
    """Bounding boxes exclude most samples, so the k-d tree is used despite the feature count."""
    X = rng.normal(size=(1500, 12))
    X[:, 0] = 1e6 * rng.random(len(X))
    X /= 1.001 * np.linalg.norm(X, axis=1).max()
    model = HDBSCAN(min_samples=10, metric=metric).fit(X)
    assert_exact_tree(model, oracles.compute_distances(X, X, metric))


def test_single_linkage_of_planar_clusters_matches_scipy(rng):
    """It shares HDBSCAN's edge search, which uses the k-d tree here."""
    X = (rng.random((150, 2)) * [1e3, 1]).repeat(20, axis=0) + 1e-3 * rng.normal(size=(3000, 2))
    model = AgglomerativeClustering(linkage="single", compute_distances=True).fit(X)
    expected = hierarchy.linkage(X, "single")
    assert_allclose(model.distances_, expected[:, 2], rtol=1e-12)
    assert_array_equal(model.children_, expected[:, :2])
