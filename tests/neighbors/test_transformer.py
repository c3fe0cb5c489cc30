import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors
from sklearn.pipeline import make_pipeline

from lowdim import KNeighborsTransformer


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("n_neighbors", [1, 6])
def test_graph_matches_scikit_learn(rng, mode, n_neighbors):
    points, queries = rng.normal(size=(2, 100, 5))
    options = {"mode": mode, "n_neighbors": n_neighbors, "metric": "manhattan"}
    model, oracle = KNeighborsTransformer(**options), neighbors.KNeighborsTransformer(**options)
    for actual, expected in (
        (model.fit_transform(points), oracle.fit_transform(points)),
        (model.transform(queries), oracle.transform(queries)),
    ):
        assert_array_equal(actual.indices, expected.indices)
        assert_allclose(actual.toarray(), expected.toarray())


def test_sample_precedes_its_duplicates():
    graph = KNeighborsTransformer(n_neighbors=2).fit_transform(np.ones((6, 2)))
    assert_array_equal(graph.indices[::3], np.arange(6))


def test_pipeline_classifies_from_precomputed_graph(rng):
    points, queries = rng.normal(size=(2, 100, 5))
    labels = points[:, 0] > 0
    pipeline = make_pipeline(
        KNeighborsTransformer(), neighbors.KNeighborsClassifier(metric="precomputed")
    )
    assert_array_equal(
        pipeline.fit(points, labels).predict(queries),
        neighbors.KNeighborsClassifier().fit(points, labels).predict(queries),
    )


@pytest.mark.parametrize("options", [{"n_neighbors": 0}, {"mode": "weights"}])
def test_invalid_parameter_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        KNeighborsTransformer(**options).fit(np.eye(8))


@pytest.mark.parametrize(("mode", "limit"), [("distance", 7), ("connectivity", 8)])
def test_n_neighbors_is_limited_by_sample_count(mode, limit):
    points = np.eye(8)
    assert KNeighborsTransformer(mode=mode, n_neighbors=limit).fit_transform(points).nnz == 64
    model = KNeighborsTransformer(mode=mode, n_neighbors=limit + 1).fit(points)
    for method in (model.transform, model.fit_transform):
        with pytest.raises(ValueError, match=f"at most {limit} for 8 training .* got {limit + 1}"):
            method(points)


def test_inherited_radius_query_has_default_radius():
    indices = KNeighborsTransformer().fit([[0], [1], [3]]).radius_neighbors([[0.5]])[1]
    assert_array_equal(indices[0], [0, 1])
