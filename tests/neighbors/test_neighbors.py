import pickle

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn import neighbors as reference
from sklearn.exceptions import NotFittedError
from sklearn.metrics import DistanceMetric

from lowdim import NearestNeighbors


@pytest.mark.parametrize("method", ["kneighbors_graph", "radius_neighbors_graph"])
@pytest.mark.parametrize("mode", ["connectivity", "distance"])
@pytest.mark.parametrize("has_queries", [False, True])
@pytest.mark.parametrize(
    "options", [{"radius": 7.0}, {"p": 1, "radius": 6, "algorithm": "kd_tree"}]
)
def test_neighbor_graphs_match_sklearn(blobs, method, mode, has_queries, options):
    queries = blobs[::7] + 0.5 if has_queries else None
    actual, expected = (
        getattr(estimator_class(**options).fit(blobs), method)(queries, mode=mode)
        for estimator_class in (NearestNeighbors, reference.NearestNeighbors)
    )
    assert actual.nnz == expected.nnz > 0
    assert_allclose(actual.toarray(), expected.toarray())


@pytest.mark.parametrize("radius", [0, 0.3, 1.5, np.inf])
def test_radius_neighbors_matches_oracle(rng, radius):
    points = rng.normal(size=(700, 2))
    distances, indices = NearestNeighbors(radius=radius).fit(points).radius_neighbors(points[:9])
    assert distances.shape == indices.shape == (9,)
    for row, expected_distances in enumerate(oracles.compute_distances(points[:9], points)):
        assert_array_equal(
            indices[row], np.argsort(expected_distances)[: (expected_distances <= radius).sum()]
        )
        assert_allclose(distances[row], expected_distances[indices[row]])


@pytest.mark.parametrize("radius", [0, 1, 3.5, np.inf])
def test_radius_graph_handles_ties_and_uneven_density(rng, radius):
    points = np.round(rng.normal(size=(1500, 4)) * rng.choice([0.3, 2, 20], (1500, 1)))
    within = oracles.compute_distances(points, points) <= radius
    graph = NearestNeighbors(radius=radius).fit(points).radius_neighbors_graph()
    assert_array_equal(graph.toarray(), within & ~np.eye(1500, dtype=bool))


def test_fit_copies_training_data(blobs):
    original = blobs.copy()
    search = NearestNeighbors().fit(blobs)
    blobs[:] = 0
    for model in (search, pickle.loads(pickle.dumps(search))):
        assert_array_equal(model.kneighbors()[1], oracles.find_neighbors(original, 5)[1])


@pytest.mark.parametrize(
    ("fit_dtype", "query_dtype"), [(np.float32, np.float64), (np.float64, np.float32)]
)
def test_kneighbors_accepts_other_dtype(blobs, fit_dtype, query_dtype):
    points, queries = blobs.astype(fit_dtype), (blobs + 0.1).astype(query_dtype)
    indices = NearestNeighbors().fit(points).kneighbors(queries, return_distance=False)
    assert_array_equal(indices, oracles.find_neighbors(points, 5, queries)[1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_neighbors": 0}, "n_neighbors must be positive, got 0"),
        ({"n_neighbors": 90}, "at most 89, the number of other training samples, got 90"),
        ({"n_neighbors": 2.5}, "n_neighbors must be an integer"),
        ({"metric": "haming"}, "metric must be one of .* got 'haming'"),
        ({"p": 0}, "p must be positive, got 0"),
        ({"metric": "cosine", "metric_params": {"w": 1}}, "metric_params must be None"),
        ({"algorithm": "fast"}, "algorithm must be one of"),
        ({"n_jobs": 0}, "n_jobs must not be 0"),
    ],
)
def test_nearest_neighbors_rejects_invalid_parameters(blobs, options, message):
    with pytest.raises(ValueError, match=message):
        NearestNeighbors(**options).fit(blobs).kneighbors()


def test_nearest_neighbors_rejects_invalid_queries(blobs):
    with pytest.raises(NotFittedError):
        NearestNeighbors().kneighbors(blobs)
    search = NearestNeighbors().fit(blobs)
    with pytest.raises(ValueError, match="5 features"):
        search.kneighbors(blobs[:, :5])
    with pytest.raises(ValueError, match="NaN at row 0, column 0"):
        search.kneighbors(blobs * np.nan)
    with pytest.raises(ValueError, match="too large to compare"):
        search.kneighbors(blobs * 1e200)
    with pytest.raises(ValueError, match="radius must not be negative, got -1"):
        search.radius_neighbors(radius=-1)


def test_kneighbors_rejects_result_exceeding_memory():
    search = NearestNeighbors(n_neighbors=999_999).fit(np.arange(1e6)[:, None])
    with pytest.raises(ValueError, match=r"needs 16000\.0 GB"):
        search.kneighbors()


@pytest.mark.parametrize("k", [15, 90])
def test_approximate_search_rarely_has_low_recall_on_mnist(mnist, k):
    approximate, exact = (
        NearestNeighbors(n_neighbors=k, algorithm=name).fit(mnist[0]).kneighbors()[0]
        for name in ("approximate", "brute")
    )
    assert ((approximate <= exact[:, -1:]).mean(axis=1) < 0.3).mean() <= 1e-4


@pytest.mark.parametrize("storage", ["dense", "sparse", "precomputed", "graph"])
def test_each_query_has_its_own_radius(rng, storage):
    X, radii = rng.normal(size=(200, 4)), rng.uniform(0, 3, 200)
    expected = cdist(X, X)
    samples = {
        "dense": X,
        "sparse": csr_array(X),
        "precomputed": expected,
        "graph": csr_array(expected * (expected <= 3)),
    }[storage]
    metric = "euclidean" if storage in ("dense", "sparse") else "precomputed"
    model = NearestNeighbors(metric=metric).fit(samples)
    graph = model.radius_neighbors_graph(radius=radii, mode="distance")
    np.testing.assert_allclose(graph.toarray(), expected * (expected <= radii[:, None]))
    with pytest.raises(ValueError, match="radius has 200 values for 3 queries"):
        model.radius_neighbors(samples[:3], radii)
    with pytest.raises(ValueError, match="not be negative, got -1 at row 1"):
        model.radius_neighbors(samples[:2], [1, -1])


def test_precomputed_distances_give_the_neighbors_of_their_samples(rng):
    X, queries = rng.normal(size=(40, 3)), rng.normal(size=(6, 3))
    expected = NearestNeighbors().fit(X)
    graphs = [expected.kneighbors_graph(rows, 8, "distance") for rows in (None, queries)]
    for training, new in ((cdist(X, X), cdist(queries, X)), graphs):
        model = NearestNeighbors(metric="precomputed").fit(training)
        np.testing.assert_allclose(model.kneighbors(), expected.kneighbors())
        np.testing.assert_allclose(model.kneighbors(new), expected.kneighbors(queries))
    with pytest.raises(ValueError, match="has 8 neighbors, but n_neighbors is 9"):
        model.kneighbors(n_neighbors=9)
    with pytest.raises(ValueError, match="must be a square matrix"):
        model.fit(new)


def test_scikit_learn_objects_are_accepted(rng):
    X = rng.normal(size=(40, 3))
    options = {"metric": "mahalanobis", "metric_params": {"V": np.cov(X.T)}}
    expected = reference.NearestNeighbors(algorithm="ball_tree", **options).fit(X).kneighbors()
    metric = DistanceMetric.get_metric("mahalanobis", V=np.cov(X.T))
    assert_allclose(NearestNeighbors(metric=metric).fit(X).kneighbors(), expected)
    for index in (reference.KDTree(X), NearestNeighbors().fit(X)):
        assert_allclose(NearestNeighbors(**options).fit(index).kneighbors(), expected)
