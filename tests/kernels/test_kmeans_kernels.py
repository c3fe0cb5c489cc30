"""k-means' int16 and sparse kernels against float64 brute force."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from lowdim import KMeans


def make_model(centers):
    model = KMeans(len(centers))
    model.cluster_centers_ = centers
    return model


@pytest.mark.parametrize("perturbation", [1e-11, 1e-5, 1e-3, 1e-1])
@pytest.mark.parametrize(("feature_count", "k"), [(32, 2), (33, 9), (50, 100), (301, 150)])
def test_predict_resolves_near_ties(rng, feature_count, k, perturbation):
    centers = rng.normal(size=(k, feature_count)) * rng.lognormal(0, 0.3, (k, 1))
    midpoints = centers[rng.integers(k, size=(2, 300))].mean(axis=0)
    X = np.vstack([midpoints + perturbation * rng.normal(size=midpoints.shape), *[centers] * 3])
    assert_array_equal(make_model(centers).predict(X), cdist(X, centers).argmin(axis=1))


@pytest.mark.parametrize("factor", [0, 1e-30, 1e4, 1e12])
def test_predict_accepts_samples_of_another_magnitude(rng, factor):
    centers, X = rng.normal(size=(20, 40)), rng.normal(size=(200, 40))
    X[::9] *= factor
    assert_array_equal(make_model(centers).predict(X), cdist(X, centers).argmin(axis=1))


def test_predict_breaks_ties_by_index(rng):
    centers = np.tile(rng.normal(size=(90, 40)), (2, 1))
    assert_array_equal(make_model(centers).predict(centers), np.arange(180) % 90)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_predict_names_non_finite_value(rng, value):
    X = rng.normal(size=(200, 41))
    model = make_model(X[:5].copy())
    X[150, 40] = value
    with pytest.raises(ValueError, match="at row 150, column 40"):
        model.predict(X)


@pytest.mark.parametrize("separation", [0, 30, 1e4, 1e9])
@pytest.mark.parametrize(("feature_count", "k"), [(32, 5), (47, 20), (130, 75), (1030, 21)])
def test_fit_matches_lloyd_oracle_in_distant_groups(rng, feature_count, k, separation):
    """The groups' separation decides which of int16, float32 and float64 can order distances."""
    X = rng.normal(size=(1100, 4)) @ rng.normal(size=(4, feature_count))
    X += separation * rng.normal(size=(3, feature_count))[np.arange(len(X)) % 3]
    centers = X[:k]
    for _ in range(8):
        labels = cdist(X, centers).argmin(axis=1)
        centers = np.array([X[labels == label].mean(axis=0) for label in range(k)])
    model = KMeans(k, init=X[:k], max_iter=8, tol=0).fit(X)
    assert_allclose(model.cluster_centers_, centers, rtol=1e-12, atol=1e-10)
    assert_array_equal(model.labels_, cdist(X, model.cluster_centers_).argmin(axis=1))


@pytest.mark.parametrize("k", [7, 40])
def test_fit_of_wide_float32_noise_matches_lloyd_oracle(rng, k):
    """Noise has many near ties, and few centers move after the first iterations."""
    X = rng.normal(size=(300, 2050)).astype("f4")
    model = KMeans(k, init=X[:k], tol=0).fit(X)
    centers = X[:k]
    for _ in range(model.n_iter_):
        labels = cdist(X, centers).argmin(axis=1)
        centers = np.array([X[labels == label].mean(axis=0, dtype="f8") for label in range(k)])
    assert_array_equal(model.labels_, labels)
    assert_allclose(model.cluster_centers_, centers, rtol=1e-7)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("k", [1, 8, 9, 20, 32, 70])
def test_sparse_distances_match_oracle(rng, k, dtype):
    X = sparse.random_array((300, 2500), density=0.01, format="csr", dtype=dtype, rng=rng)
    centers = (X[:k] + 1e-4 * X[k : 2 * k]).toarray()
    expected = cdist(X.toarray(), centers)
    model = make_model(centers)
    assert_allclose(model.transform(X), expected, rtol=1e-6 if dtype == "f4" else 1e-11)
    assert_array_equal(model.predict(X), expected.argmin(axis=1))


@pytest.mark.parametrize("noise", [0.1, 1e-5])
@pytest.mark.parametrize("feature_count", [256, 601])
def test_seeding_of_wide_samples_finds_every_cluster(rng, feature_count, noise):
    """With little noise, each pair of clusters is closer than int16 can resolve."""
    centers = np.tile(rng.normal(size=(10, feature_count)), (2, 1))
    centers += 10 * noise * rng.normal(size=centers.shape)
    X = centers[np.arange(403) % 20] + noise / 10 * rng.normal(size=(403, feature_count))
    labels = KMeans(20, max_iter=1, random_state=0).fit_predict(X)
    assert sorted(labels[:20]) == list(range(20))
    assert_array_equal(labels, labels[np.arange(403) % 20])
