"""The input formats that every estimator accepts or rejects."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from lowdim import (
    PCA,
    TSNE,
    UMAP,
    AgglomerativeClustering,
    HyperbolicTSNE,
    KMeans,
    KNeighborsTransformer,
    NearestNeighbors,
    StandardScaler,
)
from lowdim.metrics import silhouette_samples


def run_tsne(points):
    return TSNE(perplexity=5, max_iter=20, random_state=0).fit_transform(points)


def run_umap(points):
    return UMAP(n_neighbors=5, n_epochs=5, random_state=0).fit_transform(points)


def run_kneighbors(points):
    return np.hstack(NearestNeighbors().fit(points).kneighbors(points))


def run_linkage(points):
    return AgglomerativeClustering().fit(points).linkage_matrix_


def run_silhouette(points):
    return silhouette_samples(points, np.arange(len(points)) % 2)


def run_kmeans(points):
    return KMeans(random_state=0).fit_predict(points)


def run_pca(points):
    return PCA(2).fit_transform(points)


parametrize_operation = pytest.mark.parametrize(
    "operation",
    [run_tsne, run_umap, run_kneighbors, run_linkage, run_silhouette, run_kmeans, run_pca],
)


def generate_input_formats(array, directory):
    np.save(directory / "rows.npy", array)
    unaligned = np.zeros(array.nbytes + 1, np.uint8)[1:].view(float).reshape(array.shape)
    unaligned[:] = array
    yield from (array.astype(dtype) for dtype in ("u1", "i4", "i8", "f2", "f4", ">f8", object))
    yield from (array.tolist(), pd.DataFrame(array), pd.DataFrame(array.astype(int), dtype="Int64"))
    yield from (np.asfortranarray(array), np.repeat(array, 2, axis=1)[:, ::2], unaligned)
    yield from (pd.DataFrame(array.astype(int)), array[::-1, ::-1].astype(int)[::-1, ::-1])
    yield np.load(directory / "rows.npy", mmap_mode="r")


@parametrize_operation
@pytest.mark.parametrize("shape", [(60, 3), (60, 20), (2500, 20), (4500, 3)])
def test_result_is_independent_of_input_format(operation, shape, rng, tmp_path):
    array = rng.integers(200, size=shape).astype(float)
    expected = operation(array)
    for input_format in generate_input_formats(array, tmp_path):
        result = operation(input_format)
        # PCA scores have the dtype of the input.
        assert_allclose(
            result, expected, rtol=0, atol=1e-4 if result.dtype != expected.dtype else 0
        )


@parametrize_operation
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_contiguous_input_is_not_modified_or_copied(operation, dtype, rng):
    points = rng.normal(size=(200, 5000)).astype(dtype)
    before = points.copy()
    tracemalloc.start()
    operation(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < points.nbytes / 4
    assert_array_equal(points, before)


@pytest.mark.parametrize("input_format", [np.array, np.asfortranarray, pd.DataFrame])
@pytest.mark.parametrize("dtype", ["u1", "i2", "i8", "f4", "f8"])
def test_scaler_does_not_modify_input(input_format, dtype, rng):
    array = rng.integers(100, size=(700, 21))
    X = input_format(array.astype(dtype))
    scaler = StandardScaler()
    for result in (scaler.fit_transform(X), scaler.transform(X)):
        assert result.dtype == (np.float32 if dtype == "f4" else np.float64)
        assert_allclose(result, (array - array.mean(axis=0)) / array.std(axis=0), atol=1e-6)
    assert_array_equal(X, array)


def make_input_with_value(value):
    points = np.ones((3000, 40))
    points[2500, 3] = value
    return points


@parametrize_operation
@pytest.mark.parametrize(
    ("points", "message"),
    [
        (make_input_with_value(np.nan), "NaN at row 2500, column 3"),
        (make_input_with_value(-np.inf).astype(np.float32), "infinity at row 2500, column 3"),
        (np.ma.masked_equal(make_input_with_value(7), 7), "masked value at row 2500, column 3"),
        (np.zeros((0, 3)), r"0 sample\(s\)"),
        (np.zeros(9), "Expected 2D array"),
        (pd.DataFrame({"size": [1, 2], "kind": ["a", "b"]}), "row 0, column 'kind' is 'a'"),
        ([[1, 2], [3, "x"]], "row 1, column 1 is 'x'"),
        ([[1, 2], [3, 4], [5]], "1 values in row 2, but 2 in row 0"),
    ],
)
def test_invalid_input_error_reports_cause(operation, points, message):
    with pytest.raises(ValueError, match=message):
        operation(points)


ONE_COMPONENT_CHECKS = """dont_overwrite_parameters methods_sample_order_invariance
methods_subset_invariance fit2d_1sample fit2d_1feature fit2d_predict1d"""
EXPECTED_FAILED_CHECKS = {
    # scikit-learn's own KMeans also fails these checks: repeating samples changes the random draws.
    KMeans: {
        f"check_sample_weight_equivalence_on_{layout}_data": "random initialization"
        for layout in ("dense", "sparse")
    },
    TSNE: {"check_estimators_nan_inf": "gives transform distances of the wrong shape"},
    UMAP: {"check_estimators_nan_inf": "gives transform distances of the wrong shape"},
    HyperbolicTSNE: {
        f"check_{name}": "sets n_components to 1" for name in ONE_COMPONENT_CHECKS.split()
    },
}


@pytest.mark.filterwarnings("ignore:perplexity 30 is too large")
@pytest.mark.filterwarnings(r"ignore:n_neighbors \d+ is more than")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [
        TSNE(),
        TSNE(metric="precomputed"),
        UMAP(),
        UMAP(metric="precomputed"),
        HyperbolicTSNE(metric="euclidean"),
        NearestNeighbors(),
        KNeighborsTransformer(),
        PCA(),
        StandardScaler(),
        StandardScaler(with_mean=False),
        KMeans(),
        AgglomerativeClustering(),
        AgglomerativeClustering(linkage="average", metric="cosine"),
    ],
    expected_failed_checks=lambda model: (
        {} if repr(model) in ("TSNE()", "UMAP()") else EXPECTED_FAILED_CHECKS.get(type(model), {})
    ),
)
def test_estimator_passes_sklearn_checks(estimator, check):
    check(estimator)
