"""The scaler and each PCA solver against NumPy. test_simd.py repeats these on each level."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.linalg import svds
from scipy.stats import norm

from lowdim import PCA, StandardScaler


def assert_principal_components(model, points, tolerance):
    """Checks the variances against an SVD, and the components by their residuals."""
    centered = np.asarray(points, float) - np.mean(points, axis=0, dtype=float)
    variances = np.linalg.svd(centered, compute_uv=False) ** 2 / (len(points) - 1)
    axes = model.components_.astype(float)
    bound = tolerance * variances[0]
    assert_allclose(model.explained_variance_, variances[: len(axes)], rtol=0, atol=bound)
    assert_allclose(axes @ axes.T, np.eye(len(axes)), atol=100 * tolerance)
    images = axes @ centered.T @ centered / (len(points) - 1)
    assert_allclose(images, variances[: len(axes), None] * axes, rtol=0, atol=10 * bound)
    assert (axes.max(axis=1) >= -axes.min(axis=1) - 1e-6).all()


@given(
    sample_count=st.integers(2, 700),
    feature_count=st.integers(1, 330),
    fraction=st.floats(0, 1),
    kind=st.sampled_from(["float64", "float32", "pixels", "integers", "sparse"]),
)
def test_pca_matches_svd_for_any_shape(sample_count, feature_count, fraction, kind):
    rng = np.random.default_rng(sample_count * feature_count)
    points = rng.normal(size=(sample_count, feature_count)) * rng.lognormal(size=feature_count) + 3
    points[:, 1:] *= rng.random(feature_count - 1) < 0.9
    points = {
        "float64": points,
        "float32": points.astype(np.float32),
        "pixels": np.clip(np.round(200 * points), -512, 512),
        "integers": np.round(1e4 * points),
        "sparse": points * (rng.random((sample_count, feature_count)) < 0.3),
    }[kind]
    X = sparse.csr_array(points) if kind == "sparse" else points
    model = PCA(max(1, int(fraction * min(sample_count, feature_count))))
    scores = model.fit_transform(X)
    tolerance = 1e-6 if kind == "float32" else 1e-12
    assert_principal_components(model, points, tolerance)
    expected = (points.astype(float) - model.mean_) @ model.components_.T.astype(float)
    assert_allclose(scores, expected, atol=tolerance * abs(expected).max())


@given(
    feature_count=st.integers(2, 200),
    levels=st.lists(
        st.sampled_from([0, 1e-9, 1e-4, 1, 1 + 1e-15, 1 + 1e-12, 1 + 1e-7, 2]), min_size=1
    ),
    is_rotated=st.booleans(),
)
def test_pca_resolves_repeated_and_nearly_equal_variances(feature_count, levels, is_rotated):
    rng = np.random.default_rng(feature_count)
    axes = (
        np.linalg.qr(rng.normal(size=(feature_count, feature_count)))[0]
        if is_rotated
        else np.eye(feature_count)
    )
    half = np.append(1, rng.choice(levels, feature_count - 1))[:, None] * axes
    points = np.vstack([half, -half])
    assert_principal_components(PCA().fit(points), points, 1e-12)


@pytest.mark.parametrize("feature_count", [96, 97], ids=["Eigen", "bisection"])
@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_dense_eigensolvers_resolve_rank_and_variance_fraction(rng, feature_count, scale):
    points = scale * rng.normal(size=(300, 40)) @ rng.normal(size=(40, feature_count))
    model = PCA().fit(points)
    assert_principal_components(model, points, 1e-12)
    assert np.count_nonzero(model.explained_variance_) == 40
    expected_count = np.searchsorted(np.cumsum(model.explained_variance_ratio_), 0.99) + 1
    assert PCA(0.99).fit(points).n_components_ == expected_count


def test_components_of_rank_one_data_are_orthonormal():
    for feature_count in range(60, 140):
        sample = np.random.default_rng(feature_count).normal(size=feature_count)
        points = np.vstack([sample, -sample, np.zeros((2 * feature_count, feature_count))])
        axes = PCA().fit(points).components_
        assert_allclose(axes @ axes.T, np.eye(feature_count), rtol=0, atol=1e-12)


@pytest.mark.parametrize("gap", [0, 1e-11, 3e-10, 1e-6])
def test_full_pca_resolves_clustered_eigenvalues(rng, gap):
    axes = np.linalg.qr(rng.normal(size=(450, 450)))[0]
    half = (1 + gap * np.arange(450))[:, None] * axes
    points = np.vstack([half, -half])
    assert_principal_components(PCA().fit(points), points, 1e-12)


@pytest.mark.parametrize(("count", "noise"), [(3, 1), (3, 1e-6), (40, 1)])
def test_pca_score_samples_matches_gaussian_log_likelihood(rng, count, noise):
    points = rng.normal(size=(300, 3)) @ rng.normal(size=(3, 40))
    points += 5 + noise * rng.normal(size=points.shape)
    model = PCA(count).fit(points)
    axes = np.linalg.qr(model.components_.T, mode="complete")[0]
    variances = np.append(model.explained_variance_, [model.noise_variance_] * (40 - count))
    expected = norm.logpdf((points - model.mean_) @ axes, scale=np.sqrt(variances)).sum(axis=1)
    assert_allclose(model.score_samples(points), expected, atol=1e-6)
    assert_allclose(model.score_samples(sparse.csr_array(points)), expected, atol=1e-6)


def test_pca_matches_svd_for_balanced_one_hot_features():
    points = np.tile(np.eye(150), (3, 1))
    assert_principal_components(PCA(100).fit(points), points, 1e-12)


@pytest.mark.parametrize("shape", [(1500, 1300), (1300, 1500)])
def test_lanczos_on_gram_matrix_matches_svd(rng, shape):
    points = rng.normal(size=shape) / np.sqrt(1 + np.arange(shape[1]))
    assert_principal_components(PCA(10).fit(points), points, 1e-9)


def test_float32_lanczos_on_gram_matrix_matches_svd(rng):
    points = rng.standard_normal((1210, 1300), np.float32)
    assert_principal_components(PCA(10).fit(points), points, 1e-6)


@pytest.mark.parametrize(
    ("dtype", "scale", "offset", "tolerance"),
    [
        ("f8", 1e-100, 1e3, 1e-10),
        ("f4", 1, 0, 1e-6),
        ("f4", 1e-12, 1e5, 1e-6),
        ("f4", 1e35, 0, 1e-6),
    ],
)
def test_matrix_free_lanczos_finds_leading_components(rng, dtype, scale, offset, tolerance):
    points = rng.normal(size=(1801, 1811)) / np.sqrt(1 + np.arange(1811))[::-1] + offset
    points = (scale * points).astype(dtype)
    model = PCA(6).fit(points)
    centered = (points - points.mean(axis=0, dtype=float)) / scale
    _, values, axes = svds(centered, 6, rng=0)
    variances = model.explained_variance_.astype(float) / scale**2
    assert_allclose(variances, values[::-1] ** 2 / 1800, rtol=tolerance)
    assert_allclose(abs(model.components_), abs(axes[::-1]), rtol=0, atol=10 * tolerance)


@pytest.mark.parametrize("shape", [(1500, 900), (700, 2000)])
@pytest.mark.parametrize("kind", ["counts", "flat", "rank 3", "categories"])
@pytest.mark.parametrize("offset", [0, 100], ids=["plain", "a mean that needs Lanczos"])
def test_truncated_sparse_pca_matches_svd(rng, shape, kind, offset):
    sample_count, feature_count = shape
    points = {
        "counts": rng.poisson(0.5 / (1 + np.arange(feature_count)) ** 0.7, size=shape),
        "flat": rng.poisson(0.01, size=shape),
        "rank 3": rng.poisson(0.01, size=(3, feature_count))[np.arange(sample_count) % 3],
        "categories": np.eye(feature_count)[np.arange(sample_count) % 100],
    }[kind] + offset * np.eye(1, feature_count)
    assert_principal_components(PCA(20).fit(sparse.csr_array(points)), points, 1e-9)


@pytest.mark.parametrize("offset", [0, 0.5, 1e7])
@pytest.mark.parametrize("density", [0.01, 0.1])
def test_full_sparse_pca_matches_svd(rng, offset, density):
    points = rng.lognormal(size=(3000, 150)) * (rng.random((3000, 150)) < density)
    points[:, 70] = 0
    points[:, [3, 70]] += offset
    model = PCA().fit(sparse.csr_array(points))
    assert_principal_components(model, points, 1e-10 if offset > 1 else 1e-13)
    assert model.explained_variance_[-1] == 0


@pytest.mark.parametrize("offset", [0, 5, 1e4])
@pytest.mark.parametrize("shape", [(4500, 150), (300, 33)])
def test_float32_sparse_pca_of_moderate_density_matches_svd(rng, shape, offset):
    points = (rng.lognormal(size=shape) * (rng.random(shape) < 0.25)).astype(np.float32)
    points[:, 7] = 0
    points[:, 3] += offset
    assert_principal_components(PCA().fit(sparse.csr_array(points)), points, 3e-6)


@given(
    sample_count=st.integers(1, 5000),
    feature_count=st.integers(1, 40),
    dtype=st.sampled_from(["f4", "f8"]),
)
def test_scaler_matches_numpy_with_weights_and_nan(sample_count, feature_count, dtype):
    rng = np.random.default_rng(sample_count * feature_count)
    points = (100 + rng.normal(size=(sample_count, feature_count))).astype(dtype)
    points[:-1][rng.random((sample_count - 1, feature_count)) < 0.1] = np.nan
    weights = np.append(rng.integers(3, size=sample_count - 1), 1)
    repeated = np.repeat(points.astype(float), weights, axis=0)
    scaler = StandardScaler().fit(points, sample_weight=weights)
    assert_allclose(scaler.mean_, np.nanmean(repeated, axis=0), rtol=1e-13)
    assert_allclose(scaler.var_, np.nanvar(repeated, axis=0), rtol=1e-11)
    scaled = scaler.transform(points)
    assert scaled.dtype == dtype
    assert_allclose(scaled, (points - scaler.mean_) / scaler.scale_, rtol=1e-6)
    assert_allclose(scaler.inverse_transform(scaled), points, rtol=1e-6)
