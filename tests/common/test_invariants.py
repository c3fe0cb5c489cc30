"""Invariance and equivariance under translation, scaling, rotation and sample permutation."""

import numpy as np
import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import cophenet
from scipy.spatial.distance import squareform

import lowdim
from lowdim import metrics


@st.composite
def draw_transformed_samples(draw):
    """Returns the samples, their transformed and permuted copy, the permutation and the scale."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    sample_count, feature_count = draw(st.integers(12, 700)), draw(st.integers(1, 40))
    X = rng.standard_t(draw(st.sampled_from([2, 5, 50])), (sample_count, feature_count))
    X += (
        draw(st.sampled_from([0, 10]))
        * rng.normal(size=(4, feature_count))[np.arange(sample_count) % 4]
    )
    rotation = (
        np.linalg.qr(rng.normal(size=(feature_count, feature_count)))[0]
        if draw(st.booleans())
        else np.eye(feature_count)
    )
    shift = draw(st.sampled_from([0, 1, 1e3])) * rng.normal(size=feature_count)
    scale = 10.0 ** draw(st.integers(-30, 30))
    order = rng.permutation(sample_count) if draw(st.booleans()) else np.arange(sample_count)
    return X, ((X @ rotation + shift) * scale)[order], order, scale


def with_random_transforms(test):
    return settings(max_examples=30)(given(case=draw_transformed_samples())(test))


@pytest.mark.parametrize("algorithm", ["brute", "vp_tree"])
@with_random_transforms
def test_kneighbors_is_equivariant(algorithm, case):
    X, transformed, order, scale = case
    search = lowdim.NearestNeighbors(n_neighbors=7, algorithm=algorithm)
    (distances, indices), after = search.fit(X).kneighbors(), search.fit(transformed).kneighbors()
    assert_array_equal(order[after[1]], indices[order])
    assert_allclose(after[0] / scale, distances[order], rtol=1e-7, atol=1e-11)


@with_random_transforms
def test_affinities_are_equivariant(case):
    X, transformed, order, _ = case
    before, after = (oracles.compute_core_affinities(x, perplexity=3) for x in (X, transformed))
    assert_allclose(after, before[np.ix_(order, order)], atol=1e-3 * before.max())


@with_random_transforms
def test_fuzzy_graph_is_equivariant(case):
    X, transformed, order, _ = case
    before, after = (lowdim.UMAP(8, n_epochs=0).fit(x).graph_.toarray() for x in (X, transformed))
    assert_allclose(after, before[np.ix_(order, order)], atol=1e-3)


@pytest.mark.parametrize("linkage", ["ward", "single", "average", "complete"])
@with_random_transforms
def test_linkage_is_equivariant(linkage, case):
    X, transformed, order, scale = case
    before, after = (
        squareform(cophenet(lowdim.AgglomerativeClustering(linkage=linkage).fit(x).linkage_matrix_))
        for x in (X, transformed)
    )
    assert_allclose(after / scale, before[np.ix_(order, order)], rtol=1e-6, atol=1e-11)


@with_random_transforms
def test_kmeans_is_equivariant(case):
    X, transformed, order, scale = case
    before = lowdim.KMeans(4, init=X[:4], tol=0).fit(X)
    after = lowdim.KMeans(4, init=transformed[np.argsort(order)[:4]], tol=0).fit(transformed)
    assert_array_equal(after.labels_, before.labels_[order])
    assert after.inertia_ / scale**2 == pytest.approx(before.inertia_)


@with_random_transforms
def test_pca_is_equivariant(case):
    X, transformed, order, scale = case
    before, after = (lowdim.PCA(1).fit_transform(x) for x in (X, transformed))
    after = after / scale * np.sign(np.vdot(after, before[order]))
    assert_allclose(after, before[order], atol=1e-7 * abs(before).max())


@with_random_transforms
def test_metrics_are_invariant(case):
    X, transformed, order, _ = case
    labels, embedding = np.arange(len(X)) % 4, np.sin(X[:, :2])
    for score in (
        metrics.silhouette_score,
        metrics.calinski_harabasz_score,
        metrics.davies_bouldin_score,
    ):
        assert score(transformed, labels[order]) == pytest.approx(
            score(X, labels), rel=1e-6, abs=1e-6
        )
    for score in (metrics.trustworthiness, metrics.neighbor_recall):
        assert score(transformed, embedding[order]) == pytest.approx(score(X, embedding))
