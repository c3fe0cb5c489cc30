"""PCA of features whose scales differ by many orders of magnitude."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from lowdim import PCA


def compute_svd_variances(X):
    X = X.astype(float)
    return np.linalg.svd(X - X.mean(axis=0), compute_uv=False) ** 2 / (len(X) - 1)


def compute_exact_variances(X):
    """In 200-digit arithmetic, since an SVD is only accurate relative to the largest."""
    with mpmath.workdps(200):
        samples = mpmath.matrix(X.astype(float).tolist())
        centered = samples - mpmath.ones(len(X), 1) * (mpmath.ones(1, len(X)) * samples) / len(X)
        values = mpmath.eigsy(centered.T * centered / (len(X) - 1), eigvals_only=True)
    return np.sort([float(value) for value in values])[::-1]


def fit_in_batches(model, X):
    for batch in np.array_split(X, 3):
        model.partial_fit(batch)
    return model


FIT_FUNCTIONS = {
    "dense": PCA.fit,
    "sparse": lambda model, X: model.fit(sparse.csr_array(X)),
    "batches": fit_in_batches,
}
SCALES = {
    "one large": [5, 3, 1e9, 1, 2, 4],
    "one small": [5, 3, 1e-9, 1, 2, 4],
    "three large": [1, 1e12, 2, 3e12, 3, 2e12],
    "geometric": [1e-3, 1e12, 1, 1e6, 1e9, 1e3],
    "full float32 range": [1, 2, 1e18, 3, 1e36, 1e-10],
}


@pytest.mark.parametrize("fit", FIT_FUNCTIONS.values(), ids=FIT_FUNCTIONS)
@pytest.mark.parametrize("scales", SCALES.values(), ids=SCALES)
@pytest.mark.parametrize(("dtype", "tolerance"), [("f8", 1e-8), ("f4", 1e-4)])
def test_every_variance_has_relative_accuracy(rng, fit, scales, dtype, tolerance):
    X = (rng.normal(size=(90, 6)) @ (np.eye(6) + 0.2) * scales).astype(dtype)
    expected = compute_exact_variances(X)
    for count in (1, 2, 4, 6):
        model = fit(PCA(count, whiten=True), X)
        assert_allclose(model.explained_variance_, expected[:count], rtol=tolerance)
        assert_allclose(
            model.noise_variance_, expected[count:].sum() / max(6 - count, 1), rtol=1e-4
        )
        assert_allclose(model.components_ @ model.components_.T, np.eye(count), atol=tolerance)
        covariance = np.atleast_2d(np.cov(model.transform(X).T))
        assert_allclose(covariance, np.eye(count), atol=10 * tolerance)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("scale", [1e4, 1e9])
@pytest.mark.parametrize(
    ("shape", "count", "density"),
    [
        ((40, 600), 40, 1),
        ((40, 600), 3, 1),
        ((500, 300), 300, 1),
        ((1300, 1210), 4, 1),
        ((300, 4000), 4, 0.003),
    ],
)
def test_every_solver_resolves_small_variances(rng, dtype, scale, shape, count, density):
    X = rng.normal(size=shape) * (rng.random(shape) < density)
    X[:, :2] = scale * rng.normal(size=(len(X), 2))
    X = X.astype(dtype)
    expected = compute_svd_variances(X)
    rank = min(count, len(X) - 1)
    model = PCA(count).fit(X if density == 1 else sparse.csr_array(X))
    assert_allclose(model.explained_variance_[:rank], expected[:rank], rtol=1e-4)
    assert not model.explained_variance_[rank:].any()
    assert_allclose(model.transform(X).var(axis=0, ddof=1)[:rank], expected[:rank], rtol=1e-4)
    assert_allclose(model.components_ @ model.components_.T, np.eye(count), atol=1e-5)
    if count < min(shape):
        assert_allclose(model.noise_variance_, expected[count:].mean(), rtol=1e-4)


@pytest.mark.parametrize(("dtype", "scale"), [("f8", 1e9), ("f4", 1e4)])
@pytest.mark.parametrize("shape", [(300, 5), (30, 400)])
def test_pca_resolves_variances_with_dominant_shared_direction(rng, dtype, scale, shape):
    X = (rng.normal(size=shape) + scale * rng.normal(size=(shape[0], 1))).astype(dtype)
    assert_allclose(PCA(4).fit(X).explained_variance_, compute_svd_variances(X)[:4], rtol=1e-4)


def test_pca_resolves_difference_of_two_large_features(rng):
    start = 1e9 * rng.normal(size=200)
    X = np.column_stack([start, start + 7 * rng.normal(size=200), rng.normal(size=(200, 3))])
    assert_allclose(PCA().fit(X).explained_variance_, compute_exact_variances(X), rtol=1e-5)


@pytest.mark.parametrize("fit", FIT_FUNCTIONS.values(), ids=FIT_FUNCTIONS)
@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("scale", [1e9, 1e20])
def test_duplicate_and_constant_features_have_no_variance(rng, fit, dtype, scale):
    X = (rng.normal(size=(90, 4)) * [scale, 5, 3, 1])[:, [0, 1, 0, 2, 3, 3]]
    X = np.column_stack([X, np.full(90, 7)]).astype(dtype)
    expected = np.append(compute_exact_variances(X)[:4], [0, 0, 0])
    for count in (2, 7):
        assert_allclose(fit(PCA(count), X).explained_variance_, expected[:count], rtol=1e-4)


def test_sparse_pca_resolves_variances_with_large_means(rng):
    X = rng.normal(size=(400, 200)) * (rng.random((400, 200)) < 0.02)
    X[:, :3] = rng.normal(size=(400, 3)) * [1e9, 5, 3] + [0, 1e8, 1e8]
    variances = fit_in_batches(PCA(3), X).explained_variance_
    assert_allclose(PCA(3).partial_fit(sparse.csr_array(X)).explained_variance_, variances, 1e-6)
    assert_allclose(variances, compute_svd_variances(X)[:3], rtol=1e-6)


def test_pca_is_deterministic_across_thread_counts(rng):
    X = rng.normal(size=(100, 3000)) * np.append(1e9, np.ones(2999))
    assert_array_equal(PCA(5, n_jobs=1).fit_transform(X), PCA(5, n_jobs=2).fit_transform(X))


def test_lanczos_recovers_multiplicity_of_repeated_eigenvalue():

    values = np.r_[np.full(40, 1.2), np.linspace(1.1, 1, 30), np.linspace(0.1, 0.01, 6000)]
    X = sparse.vstack([sparse.diags_array(values), sparse.diags_array(-values)], "csr", "f4")
    expected = 2 * values[:42] ** 2 / (X.shape[0] - 1)
    assert_allclose(PCA(42).fit(X).explained_variance_, expected, rtol=1e-5)
