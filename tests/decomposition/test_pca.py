import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import decomposition, preprocessing

from lowdim import PCA, StandardScaler


@pytest.mark.parametrize("n_components", [5, 0.85, 0.99])
@pytest.mark.parametrize("whiten", [False, True])
def test_pca_matches_sklearn(digits, n_components, whiten):
    points = digits[0] / 3
    actual = PCA(n_components, whiten=whiten).fit(points)
    expected = decomposition.PCA(n_components, whiten=whiten, svd_solver="full").fit(points)
    for name in (name for name in vars(expected) if name.endswith("_")):
        assert_allclose(getattr(actual, name), getattr(expected, name), atol=1e-10, err_msg=name)
    scores = expected.transform(points)
    assert_allclose(actual.transform(points), scores, atol=1e-9)
    assert_allclose(actual.inverse_transform(scores), expected.inverse_transform(scores), atol=1e-9)


@pytest.mark.parametrize("n_components", [2, 6])
def test_pca_covariance_and_likelihood_match_sklearn(blobs, n_components):
    actual, expected = (
        estimator_class(n_components).fit(blobs) for estimator_class in (PCA, decomposition.PCA)
    )
    assert_allclose(actual.get_covariance(), expected.get_covariance())
    assert_allclose(actual.score_samples(blobs), expected.score_samples(blobs))


@pytest.mark.parametrize("make_estimator", [lambda: PCA(4), StandardScaler])
def test_partial_fit_matches_fit(blobs, make_estimator):
    points = blobs + 1e6
    batched = make_estimator().fit(points[:20])
    for batch in np.split(points[20:], [1, 40]):
        batched.partial_fit(batch)
    assert_allclose(batched.transform(points), make_estimator().fit_transform(points), atol=1e-8)


def test_partial_fit_raises_after_fit_without_covariance(rng):
    points = rng.normal(size=(20, 400))
    model = PCA(3).fit(points)
    with pytest.raises(ValueError, match="call partial_fit for every batch"):
        model.partial_fit(points)
    assert_allclose(PCA(3).partial_fit(points).components_, model.components_, atol=1e-10)


@pytest.mark.parametrize(
    ("factor", "shift", "dtype", "tolerance"),
    [
        (1e-20, 0, "f8", 1e-12),
        (1e20, 0, "f8", 1e-12),
        (1e-20, 0, "f4", 1e-5),
        (1e20, 0, "f4", 1e-5),
        (1, 1e9, "f8", 1e-7),
        (1, 1e4, "f4", 1e-3),
    ],
)
def test_variances_follow_scale_and_ignore_offset(blobs, factor, shift, dtype, tolerance):
    points = (blobs * factor + shift).astype(dtype)
    variances = PCA().fit(points).explained_variance_ / factor**2
    assert_allclose(variances, PCA().fit(blobs).explained_variance_, rtol=tolerance)
    assert_allclose(StandardScaler().fit(points).scale_ / factor, blobs.std(axis=0), rtol=tolerance)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_pca_whitening_is_bounded_for_low_rank_input(rng, dtype):
    points = (rng.normal(size=(200, 2)) @ rng.normal(size=(2, 8))).astype(dtype)
    model = PCA(whiten=True)
    scores = model.fit_transform(points)
    assert model.explained_variance_.min() >= 0
    assert abs(scores).max() < 5
    assert_allclose(scores[:, :2].std(axis=0, ddof=1), 1, rtol=1e-5)
    assert_allclose(model.inverse_transform(scores), points, atol=1e-5)


@pytest.mark.parametrize("shape", [(40, 4), (1, 4), (5, 300)])
@pytest.mark.parametrize("n_components", [None, 0.5])
def test_pca_returns_zeros_for_constant_input(shape, n_components):
    model = PCA(n_components, whiten=True)
    assert not model.fit_transform(np.full(shape, 2.5)).any()
    assert not model.explained_variance_ratio_.any()


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("n_components", [1, 6, 15, 16])
def test_transform_matches_matrix_product(rng, order, dtype, n_components):
    X = np.array(rng.normal(3, 2, (1101, 23)), dtype, order=order)
    model = PCA(n_components).fit(X)
    expected = (X.astype("f8") - model.mean_) @ model.components_.T.astype("f8")
    assert_allclose(model.transform(X), expected, rtol=np.finfo(dtype).eps, atol=1e-12)


@pytest.mark.parametrize("transposed", [False, True])
def test_lanczos_components_are_orthonormal_eigenvectors(rng, transposed):
    """A decaying spectrum makes the Lanczos basis lose orthogonality quickly."""
    X = sparse.random_array((5100, 5200), density=1e-3, rng=rng) * (1 / np.arange(1, 5201) ** 0.4)
    X = sparse.csr_array(X.T if transposed else X)
    model = PCA(30).fit(X)
    vectors = model.components_.T
    scores = X @ vectors - model.mean_ @ vectors
    residuals = X.T @ scores / (X.shape[0] - 1) - vectors * model.explained_variance_
    assert_allclose(vectors.T @ vectors, np.eye(30), atol=1e-12)
    assert np.linalg.norm(residuals, axis=0).max() < 1e-9 * model.explained_variance_[0]


def test_pca_does_not_densify_sparse_input():
    counts = sparse.random_array((60_000, 90_000), density=2e-5, format="csr", rng=0)
    tracemalloc.start()
    scores = PCA(2).fit_transform(counts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e7
    assert_allclose(scores.mean(axis=0), 0, atol=1e-12)


@pytest.mark.parametrize(
    "make_estimator", [lambda: PCA(3), lambda: StandardScaler(with_mean=False)]
)
def test_fit_transform_matches_across_sparse_and_dense_formats(rng, make_estimator):
    counts = rng.poisson(0.4, size=(80, 9))
    expected = make_estimator().fit_transform(counts)
    rows, columns = np.nonzero(counts[:, ::-1])
    repeats = counts[rows, 8 - columns]
    indptr = np.append(0, np.cumsum(counts.sum(axis=1)))
    unsorted = sparse.csr_matrix(
        (np.ones(indptr[-1]), np.repeat(8 - columns, repeats), indptr), (80, 9)
    )
    before = unsorted.indices.copy()
    for matrix in (
        sparse.csr_array(counts),
        sparse.csc_matrix(counts),
        sparse.coo_array(counts),
        unsorted,
    ):
        result = make_estimator().fit_transform(matrix)
        assert_allclose(
            result.toarray() if sparse.issparse(result) else result, expected, atol=1e-12
        )
    assert_array_equal(unsorted.indices, before)


def test_non_finite_error_reports_position(blobs):
    invalid = blobs.copy()
    invalid[70, 4] = np.inf
    calls = [PCA().fit, PCA(2).fit(blobs).transform, PCA().fit(blobs).inverse_transform]
    for call in [*calls, StandardScaler().fit, StandardScaler().fit(blobs).transform]:
        with pytest.raises(ValueError, match="infinity at row 70, column 4"):
            call(invalid)
    with pytest.raises(ValueError, match="NaN at row 70, column 4"):
        PCA(2).fit(sparse.csr_array(np.where(np.isinf(invalid), np.nan, invalid)))
    with pytest.raises(ValueError, match=r"variance of column 0 .* too large"):
        PCA().fit(blobs * 1e200)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 7}, r"min\(n_samples, n_features\) = 6, got 7"),
        ({"n_components": 1.5}, "a fraction between 0 and 1, got 1.5"),
        ({"n_components": -1}, "from 0 to min"),
        ({"n_components": "all"}, "must be an integer, a fraction, 'mle' or None, got 'all'"),
        ({"whiten": "yes"}, "whiten must be True or False"),
        ({"svd_solver": "fast"}, "svd_solver must be one of"),
    ],
)
def test_pca_rejects_invalid_parameters(blobs, options, message):
    with pytest.raises(ValueError, match=message):
        PCA(**options).fit(blobs)


@pytest.mark.parametrize("with_mean", [False, True])
@pytest.mark.parametrize("with_std", [False, True])
def test_scaler_matches_sklearn(digits, with_mean, with_std):
    actual, expected = (
        estimator_class(with_mean=with_mean, with_std=with_std).fit(digits[0])
        for estimator_class in (StandardScaler, preprocessing.StandardScaler)
    )
    for name in ("mean_", "var_", "scale_", "n_samples_seen_"):
        assert getattr(actual, name) == pytest.approx(getattr(expected, name))
    assert_allclose(actual.transform(digits[0]), expected.transform(digits[0]), atol=1e-10)


def test_scaler_handles_constant_and_all_nan_features():
    points = np.tile([0.37, 0.3, np.nan], (9000, 1))
    points[::2, 1] = 0.1 + 0.2
    scaler = StandardScaler().fit(points)
    assert_array_equal(scaler.scale_, [1, 1, np.nan])
    assert_array_equal(scaler.n_samples_seen_, [9000, 9000, 0])
    assert not scaler.transform(points)[:, 0].any()


def test_scaler_rejects_centering_sparse_input(blobs):
    for call in (StandardScaler().fit, StandardScaler().fit(blobs).transform):
        with pytest.raises(ValueError, match="with_mean=False"):
            call(sparse.csr_array(blobs))
