"""PCA with Minka's estimate of the component count, and with no components."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.stats import norm
from sklearn import decomposition

from lowdim import PCA


@pytest.mark.parametrize("seed", range(30))
def test_mle_matches_sklearn(seed):
    rng = np.random.default_rng(seed)
    feature_count = rng.integers(2, 30)
    shape = (feature_count + rng.integers(1, 100), feature_count)
    X = rng.normal(size=shape) * rng.lognormal(sigma=0.5, size=feature_count)
    actual, expected = PCA("mle").fit(X), decomposition.PCA("mle").fit(X)
    assert actual.n_components_ == expected.n_components_
    assert_allclose(actual.components_, expected.components_, atol=1e-9)
    assert_allclose(actual.noise_variance_, expected.noise_variance_)


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
@pytest.mark.parametrize("noise", [0, 1e-9, 0.1])
def test_mle_finds_the_rank_at_any_scale(rng, noise, scale):
    X = rng.normal(size=(500, 4)) @ rng.normal(size=(4, 20)) + noise * rng.normal(size=(500, 20))
    assert PCA("mle").fit(scale * X).n_components_ == 4


def test_mle_supports_batches_and_sparse_input(blobs):
    batched = PCA("mle").partial_fit(blobs[::2]).partial_fit(blobs[1::2])
    assert batched.n_components_ == PCA("mle").fit(sparse.csr_array(blobs)).n_components_ == 2


@pytest.mark.parametrize(
    "X", [np.ones((5, 3)), np.arange(5.0)[:, None], np.vstack([np.eye(4), -np.eye(4)])]
)
def test_mle_keeps_one_component_of_a_degenerate_spectrum(X):
    assert PCA("mle").fit_transform(X).shape == (len(X), 1)


def test_mle_rejects_wide_input(blobs):
    with pytest.raises(ValueError, match="n_samples >= n_features, got 6 samples and 90 features"):
        PCA("mle").fit(blobs.T)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_pca_with_no_components_is_an_isotropic_gaussian(blobs, convert):
    model = PCA(0)
    assert model.fit_transform(convert(blobs)).shape == (90, 0)
    variance = blobs.var(axis=0, ddof=1).mean()
    assert_allclose(model.get_covariance(), variance * np.eye(6))
    expected = norm.logpdf(blobs, blobs.mean(axis=0), np.sqrt(variance)).sum(axis=1)
    assert_allclose(model.score_samples(convert(blobs)), expected)
    blobs[3, 4] = np.nan
    with pytest.raises(ValueError, match="NaN at row 3, column 4"):
        model.transform(convert(blobs))
