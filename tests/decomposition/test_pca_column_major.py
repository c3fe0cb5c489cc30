import numpy as np
import pytest
from numpy.testing import assert_array_equal

from lowdim import PCA
from lowdim._validation.arrays import validate_pca_input


def make_samples(shape, kind):
    X = np.random.default_rng(0).normal(5, 3, shape)
    if kind == "integers":
        return X.round()
    if kind == "correlated":  # requires refinement from the data
        X[:, :2] += 1e7 * X[:, -1:]
    X[:, 2] = 7
    return X


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", ["normal", "integers", "correlated"])
@pytest.mark.parametrize("shape", [(5, 4), (9001, 19), (1101, 301)])
def test_column_major_results_are_bitwise_equal(shape, kind, dtype):
    X = make_samples(shape, kind).astype(dtype)
    expected, actual = PCA(3, whiten=True), PCA(3, whiten=True)
    assert_array_equal(actual.fit_transform(np.asfortranarray(X)), expected.fit_transform(X))
    for name in ("components_", "mean_", "explained_variance_", "noise_variance_"):
        assert_array_equal(getattr(actual, name), getattr(expected, name), err_msg=name)


@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_column_major_error_names_the_first_invalid_cell(value, name):
    X = np.asfortranarray(make_samples((300, 20), "normal"))
    model = PCA(2).fit(X)
    X[200, 11] = X[250, 1] = value
    for method in (model.transform, model.fit):
        with pytest.raises(ValueError, match=f"{name} at row 200, column 11"):
            method(X)


def test_column_major_variance_overflow_names_the_column():
    X = np.asfortranarray(make_samples((300, 20), "normal"))
    X[:, 9] *= 1e200
    with pytest.raises(ValueError, match="column 9 of X is too large"):
        PCA(2).fit(X)


def test_tall_column_major_input_is_not_copied():
    X = np.asfortranarray(make_samples((300, 20), "normal"))
    assert np.shares_memory(validate_pca_input(PCA(), X), X)
