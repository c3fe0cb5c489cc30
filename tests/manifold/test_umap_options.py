"""UMAP's errors and warnings."""

import numpy as np
import oracles
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from lowdim import UMAP
from lowdim.errors import InputError

INVALID_VALUES = {
    "n_neighbors": [1, -3, 2.5, None],
    "n_components": [0, 101, "2"],
    "metric": ["jacard", 2],
    "n_epochs": [-1, [10, 20]],
    "learning_rate": [-1, np.inf, "auto"],
    "init": ["tsne", np.zeros((90, 3)), np.full((90, 2), np.nan)],
    "min_dist": [-0.1, 1.5, np.nan],
    "spread": [0, np.inf],
    "set_op_mix_ratio": [-0.1, 1.1, np.nan],
    "local_connectivity": [-1, np.nan],
    "repulsion_strength": [-1, np.inf],
    "negative_sample_rate": [-1, 10_001, 0.5],
    "target_weight": [-0.1, 1.1],
    "densmap": ["yes"],
    "dens_lambda": [-1, np.inf],
    "dens_frac": [-0.1, 1.1],
    "dens_var_shift": [-1, np.nan],
    "disconnection_distance": [0, np.nan, "1"],
    "n_jobs": [0],
}


def assert_rejects(parameter, message, X, y=None, **options):
    with pytest.raises(InputError, match=message) as caught:
        UMAP(**options).fit(X, y)
    assert caught.value.parameter == parameter


@pytest.mark.parametrize("name", INVALID_VALUES)
def test_invalid_value_error_names_parameter(blobs, name):
    for value in INVALID_VALUES[name]:
        assert_rejects(name, f"^{name} ", blobs, **{name: value})


@pytest.mark.parametrize(
    ("name", "a", "b"), [("a", 0, 1), ("a", None, 1), ("b", 1, 0), ("b", 1, 11), ("b", 1, None)]
)
def test_invalid_curve_error_names_parameter(blobs, name, a, b):
    assert_rejects(name, f"^{name} must be", blobs, a=a, b=b)


@pytest.mark.parametrize("a", [1e-6, 1e6])
def test_curve_with_extreme_width_is_rejected(blobs, a):
    assert_rejects("a", "a and b must give a similarity of 1/2", blobs, a=a, b=0.05)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("metric_kwds", {"p": 3}),
        ("output_metric", "hyperboloid"),
        ("output_metric_kwds", {"p": 3}),
        ("target_metric", "l2"),
        ("target_metric_kwds", {"p": 3}),
        ("transform_mode", "graph"),
        ("unique", True),
        ("output_dens", True),
    ],
)
def test_unsupported_feature_is_rejected_by_name(blobs, name, value):
    assert_rejects(name, f"^{name}=.* is not supported", blobs, **{name: value})


@pytest.mark.parametrize("method", ["inverse_transform", "update"])
def test_unsupported_method_is_rejected_by_name(blobs, method):
    with pytest.raises(NotImplementedError, match=f"{method} is not supported"):
        getattr(UMAP().fit(blobs), method)(blobs)


def test_pca_initialization_rejects_sparse_input(rng):
    X = sparse.random_array((50, 600), density=0.05, rng=rng)
    assert_rejects("init", "must not be pca for sparse X", X, init="pca")


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.zeros(89), "has 89 labels, but X has 90 samples"),
        (np.zeros((90, 2)), "one value per sample"),
        (np.arange(90) / 4, "is continuous, with the value 0.25"),
        (list(np.arange(90, dtype=np.float32) / 4), "is continuous"),
        (np.full(90, np.inf), "is continuous"),
    ],
)
def test_invalid_target_is_rejected(blobs, y, message):
    assert_rejects("y", message, blobs, y)


def test_integer_target_with_many_classes_warns(blobs):
    with pytest.warns(UserWarning, match="y has 45 classes for 90 samples"):
        UMAP().fit(blobs, np.arange(90) // 2)


def test_regression_pipeline_requires_ignoring_the_target(blobs):
    pipeline = make_pipeline(UMAP(random_state=0), LinearRegression())
    with pytest.raises(InputError, match="target_metric=None"):
        pipeline.fit(blobs, blobs[:, 0])
    pipeline.set_params(umap__target_metric=None).fit(blobs, blobs[:, 0])
    assert_array_equal(pipeline[0].embedding_, UMAP(random_state=0).fit_transform(blobs))


@pytest.mark.parametrize(
    ("index", "distance", "message"),
    [
        (90, 1, r"an index outside \[0, 90\)"),
        (-2, 1, "an index outside"),
        (range(15), -1, "a negative or NaN distance"),
        (range(15), np.nan, "a negative or NaN distance"),
        (3, 1, "a repeated index"),
        ([7] + 14 * [-1], 0, "no neighbor"),
    ],
)
def test_invalid_precomputed_knn_error_names_row(blobs, index, distance, message):
    distances, indices = oracles.find_neighbors(blobs, 15, blobs)
    indices[7], distances[7] = index, distance
    assert_rejects(
        "precomputed_knn", f"{message}.* at row 7", blobs, precomputed_knn=(indices, distances)
    )


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        (np.zeros((90, 15)), "must be a tuple"),
        ((np.zeros((90, 15), int), None), "two arrays of shape"),
        ((np.zeros((89, 15), int), np.ones((89, 15))), "two arrays of shape"),
        ((np.zeros((90, 15)), np.ones((90, 15))), "integer indices"),
    ],
)
def test_malformed_precomputed_knn_is_rejected(blobs, lists, message):
    assert_rejects("precomputed_knn", message, blobs, precomputed_knn=lists)


def test_n_neighbors_is_lowered_with_warning(blobs):
    lists = oracles.find_neighbors(blobs, 12, blobs)[::-1]
    for X, options in [(blobs[:12], {}), (blobs, {"precomputed_knn": lists})]:
        with pytest.warns(UserWarning, match="n_neighbors 15 is more than .*; using 12"):
            model = UMAP(**options).fit(X)
        assert (model.n_neighbors, model.n_neighbors_) == (15, 12)


def test_single_sample_is_rejected(blobs):
    with pytest.raises(ValueError, match="at least 2 samples"):
        UMAP().fit(blobs[:1])


@pytest.mark.parametrize(("distance", "isolated_count"), [(20, 1), (1e-3, 91)])
@pytest.mark.parametrize("options", [{}, {"init": "spectral"}, {"densmap": True}], ids=str)
@pytest.mark.parametrize("y", [None, np.arange(91) // 30], ids=["unsupervised", "supervised"])
def test_isolated_samples_are_finite_with_warning(blobs, distance, isolated_count, options, y):
    X = np.vstack([blobs, np.full(6, 100)])
    with pytest.warns(UserWarning, match=f"^{isolated_count} samples have no edge"):
        model = UMAP(disconnection_distance=distance, **options).fit(X, y)
    assert np.isfinite(model.embedding_).all()
    assert np.isfinite(model.transform(X + 0.1)).all()


@pytest.mark.parametrize(
    "options",
    [
        {"min_dist": 0, "spread": 1e-3},
        {"min_dist": 1000, "spread": 1000},
        *({"a": a, "b": b} for a, b in [(1e-6, 10), (1e6, 10), (1, 0.05), (1e-6, 1), (1e6, 1)]),
        {"learning_rate": 1000},
        {"repulsion_strength": 1000, "negative_sample_rate": 10_000},
        {"negative_sample_rate": 0},
        {"dens_lambda": 1000, "dens_frac": 1, "dens_var_shift": 0},
    ],
    ids=str,
)
@pytest.mark.parametrize("densmap", [False, True])
def test_extreme_valid_options_give_finite_results(blobs, options, densmap):
    model = UMAP(densmap=densmap, random_state=0, **options).fit(blobs)
    assert np.isfinite(model.embedding_).all()
    assert np.isfinite(model.transform(blobs + 0.1)).all()
