"""HDBSCAN's clusters, predictions and interface. The kernel tests check its spanning tree."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster.hierarchy import cophenet, is_valid_linkage, linkage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist, squareform
from sklearn import cluster
from sklearn.cluster._hdbscan._tree import HIERARCHY_dtype, tree_to_labels
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors, kneighbors_graph, radius_neighbors_graph
from sklearn.utils.estimator_checks import parametrize_with_checks

import lowdim
from lowdim import HDBSCAN, _core, plot

BLOB_LABELS = np.repeat([0, 1, 2], 30)


def make_nested_clusters(sample_count=1000, feature_count=2, seed=0):
    """Four groups of three clusters each, and 10% uniform noise."""
    rng = np.random.default_rng(seed)
    centers = np.repeat(rng.uniform(-15, 15, (4, feature_count)), 3, axis=0)
    centers += 2 * rng.normal(size=centers.shape)
    clusters = rng.integers(12, size=sample_count)
    noise = rng.normal(size=(sample_count, feature_count)) * (0.2 + clusters[:, None] / 20)
    X = centers[clusters] + noise
    X[::10] = rng.uniform(-20, 20, X[::10].shape)
    return X


def assert_same_clusters(labels, expected):
    assert_array_equal(labels == -1, expected == -1)
    assert adjusted_rand_score(labels, expected) == 1


def assert_same_results(model, expected):
    for name in ("labels_", "probabilities_", "outlier_scores_", "linkage_matrix_"):
        assert_array_equal(getattr(model, name), getattr(expected, name))


@parametrize_with_checks([HDBSCAN()])
def test_sklearn_estimator_checks(estimator, check):
    check(estimator)


def test_parameters_match_sklearn():
    assert HDBSCAN().get_params() == cluster.HDBSCAN().get_params()


@pytest.mark.parametrize("method", ["eom", "leaf"])
@pytest.mark.parametrize("allow_single_cluster", [False, True])
@pytest.mark.parametrize(
    ("min_cluster_size", "max_cluster_size"), [(2, None), (5, 60), (15, None), (600, None)]
)
def test_selection_matches_sklearn_on_same_tree(
    method, allow_single_cluster, min_cluster_size, max_cluster_size
):
    model = HDBSCAN(
        min_cluster_size,
        min_samples=5,
        max_cluster_size=max_cluster_size,
        cluster_selection_method=method,
        allow_single_cluster=allow_single_cluster,
    ).fit(make_nested_clusters())
    tree = np.rec.fromarrays(model.linkage_matrix_.T, dtype=HIERARCHY_dtype)
    labels, probabilities = tree_to_labels(
        tree, min_cluster_size, method, allow_single_cluster, 0.0, max_cluster_size
    )
    assert_same_clusters(model.labels_, labels)
    assert_allclose(model.probabilities_, probabilities)
    sizes = np.bincount(model.labels_ + 1)[1:]
    assert len(sizes) == model.n_clusters_
    assert (np.diff(sizes) <= 0).all()


@pytest.mark.parametrize("method", ["eom", "leaf"])
@pytest.mark.parametrize("epsilon", [0.7, 2, 50])
def test_epsilon_merges_clusters_that_are_connected_below_it(method, epsilon):
    # scikit-learn 1.10 is no oracle here: its epsilon search raises a TypeError with current NumPy.
    model = HDBSCAN(10, 5, cluster_selection_method=method).fit(make_nested_clusters())
    merged = model.select_clusters(cluster_selection_epsilon=epsilon)
    # The root is not selected, so nothing merges at or above its split.
    root_distance = 1 / model.condensed_tree_.death_lambdas[0]
    components = model.dbscan_clustering(min(epsilon, 0.9999 * root_distance), 1)
    peaks = [
        np.argmax(model.probabilities_ * (model.labels_ == k)) for k in range(model.n_clusters_)
    ]
    assert merged.n_clusters_ < model.n_clusters_
    assert_same_clusters(merged.labels_[peaks], components[peaks])
    assert (merged.labels_[model.labels_ >= 0] >= 0).all()


@pytest.mark.parametrize(
    ("metric", "feature_count"), [("euclidean", 2), ("manhattan", 5), ("cosine", 30)]
)
def test_fit_matches_sklearn(metric, feature_count):
    X = make_nested_clusters(feature_count=feature_count)
    options = {"min_cluster_size": 20, "metric": metric, "store_centers": "both"}
    # With min_samples=1, no two edges have equal lengths.
    model, expected = (
        estimator(min_samples=1, **options).fit(X) for estimator in (HDBSCAN, cluster.HDBSCAN)
    )
    assert_same_clusters(model.labels_, expected.labels_)
    assert_allclose(model.probabilities_, expected.probabilities_)
    order = [expected.labels_[model.labels_ == label][0] for label in range(model.n_clusters_)]
    assert_allclose(model.centroids_, expected.centroids_[order])
    assert_array_equal(model.medoids_, expected.medoids_[order])

    model, expected = (estimator(**options).fit(X) for estimator in (HDBSCAN, cluster.HDBSCAN))
    assert adjusted_rand_score(model.labels_, expected.labels_) > 0.98
    cut_distance = 1.001 * np.median(model.core_distances_)
    assert_same_clusters(
        model.dbscan_clustering(cut_distance, 10), expected.dbscan_clustering(cut_distance, 10)
    )


@pytest.mark.parametrize("method", ["eom", "leaf"])
@pytest.mark.parametrize("decimals", [0, 12])
def test_clusters_are_components_of_reachability_graph(method, decimals):
    X = (2 * make_nested_clusters(400)).round(decimals)
    distances = cdist(X, X)
    cores = np.sort(distances)[:, 4]
    reachability = np.maximum(distances, np.maximum.outer(cores, cores))
    model = HDBSCAN(cluster_selection_method=method).fit(X)
    assert model.n_clusters_ > 5
    for label, birth_lambda in enumerate(model.condensed_tree_.cluster_min_lambdas):
        components = connected_components(reachability * birth_lambda < 1 - 1e-12)[1]
        is_member = model.labels_ == label
        assert_array_equal(is_member, components == components[is_member][0])
    assert is_valid_linkage(model.linkage_matrix_)
    expected = linkage(squareform(reachability, checks=False), "single")
    assert_allclose(cophenet(model.linkage_matrix_), cophenet(expected))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "precomputed"])
@pytest.mark.parametrize("padding", [0, 20])
def test_tied_distances_give_results_independent_of_sample_order(rng, metric, padding):
    X = np.pad((2 * make_nested_clusters()).round(), [(0, 0), (0, padding)])
    order = rng.permutation(len(X))
    model, shuffled = (
        HDBSCAN(metric=metric).fit(cdist(data, data) if metric == "precomputed" else data)
        for data in (X, X[order])
    )
    assert_same_clusters(shuffled.labels_, model.labels_[order])
    assert_array_equal(shuffled.probabilities_, model.probabilities_[order])
    assert_array_equal(shuffled.outlier_scores_, model.outlier_scores_[order])


def test_epsilon_keeps_all_clusters_of_tied_root_split():
    X = (np.arange(4) + 10 * np.arange(3)[:, None]).reshape(-1, 1)
    labels = HDBSCAN(3, 1, cluster_selection_epsilon=100).fit_predict(X)
    assert_array_equal(labels, np.arange(12) // 4)


def test_outlier_scores_follow_glosh_definition():
    # With min_samples=1, each sample leaves its cluster at the gap on its inner side.
    X = np.array([0, 1, 3, 7, 100, 102, 105, 111, 400.0])[:, None]
    model = HDBSCAN(2, min_samples=1).fit(X)
    assert_array_equal(model.labels_, [0, 0, 0, 0, 1, 1, 1, 1, -1])
    expected = 1 - np.array([1, 1, 1 / 2, 1 / 4, 1, 1, 2 / 3, 2 / 6, 1 / 289])
    assert_allclose(model.outlier_scores_, expected)


def test_select_clusters_equals_new_fit():
    X = make_nested_clusters()
    model = HDBSCAN(8, store_centers="centroid").fit(X)
    model.predict(X)
    selected = model.select_clusters(90, cluster_selection_method="leaf")
    expected = HDBSCAN(90, 8, cluster_selection_method="leaf", store_centers="centroid").fit(X)
    assert selected.get_params() == expected.get_params()
    assert selected.n_clusters_ < model.n_clusters_
    assert_same_results(selected, expected)
    assert_array_equal(selected.centroids_, expected.centroids_)
    assert_array_equal(selected.predict(X), expected.labels_)
    assert_same_results(model, HDBSCAN(8).fit(X))
    with pytest.raises(ValueError, match="min_samples cannot change without a new fit"):
        model.select_clusters(min_samples=3)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "chebyshev"])
@pytest.mark.parametrize("feature_count", [4, 30])
def test_predict_agrees_with_fit_and_is_independent_of_batch(metric, feature_count):
    X = make_nested_clusters(3000, feature_count)
    training, queries = X[:2500].copy(), X[2500:]
    model = HDBSCAN(40, 10, metric=metric).fit(training)
    training[:] = 0  # the model has its own copy
    single = [model.approximate_predict(query[None]) for query in queries[:20]]
    labels, strengths = model.approximate_predict(X)
    assert_array_equal(labels[:2500], model.labels_)
    assert_array_equal(strengths[:2500], model.probabilities_)
    assert_array_equal(np.hstack(single), [labels[2500:2520], strengths[2500:2520]])
    assert_array_equal(strengths > 0, labels >= 0)
    expected = HDBSCAN(48, 12, metric=metric).fit_predict(X)
    assert adjusted_rand_score(labels[2500:], expected[2500:]) > 0.9


def test_predict_matches_across_input_formats(blobs, rng):
    queries = np.vstack([blobs + rng.normal(0, 0.3, blobs.shape), blobs[:3] + 50])
    expected = HDBSCAN(10).fit(blobs).approximate_predict(queries)
    assert adjusted_rand_score(expected[0], [*BLOB_LABELS, -1, -1, -1]) == 1
    assert_array_equal(expected[0][-3:], -1)
    precomputed = HDBSCAN(10, metric="precomputed").fit(cdist(blobs, blobs))
    assert_allclose(precomputed.approximate_predict(cdist(queries, blobs)), expected)
    padding = [(0, 0), (0, 200)]
    from_sparse = HDBSCAN(10).fit(sparse.csr_array(np.pad(blobs, padding)))
    assert_allclose(from_sparse.approximate_predict(np.pad(queries, padding)), expected)


@pytest.mark.parametrize("feature_count", [2, 20])
def test_result_is_independent_of_thread_count(feature_count):
    X = make_nested_clusters(8000, feature_count).round(1)  # with ties
    expected = HDBSCAN(10, n_jobs=1).fit(X)
    for n_jobs in (2, 5):
        assert_same_results(HDBSCAN(10, n_jobs=n_jobs).fit(X), expected)


def test_progress_callback_cancels_fit(rng):
    def raise_interrupt(stage, fraction):
        raise KeyboardInterrupt

    selection = _core.ClusterSelectionOptions(5, None, 0, _core.ClusterSelectionMethod.eom, False)
    options = _core.HdbscanOptions(None, 1, _core.Metric.euclidean, selection)
    with pytest.raises(KeyboardInterrupt):
        _core.hdbscan(rng.random((100_000, 30)), options, _core.Context(1, raise_interrupt))


def test_saved_model_holds_training_data_only_on_request(blobs, tmp_path):
    model, path = HDBSCAN(10, store_centers="both").fit(blobs), tmp_path / "model.lowdim"
    expected = model.approximate_predict(blobs + 0.1)
    with pytest.raises(ValueError, match="include_data"):
        lowdim.save(model, path)
    lowdim.save(model, path, include_data=True)
    for restored in (lowdim.load(path), pickle.loads(pickle.dumps(model))):
        assert_same_results(restored, model)
        assert_array_equal(restored.approximate_predict(blobs + 0.1), expected)

    lowdim.save(model, path, include_data=False)
    redacted = lowdim.load(path).set_params(store_centers=None)
    assert not hasattr(redacted, "medoids_")
    assert_same_results(redacted.select_clusters(20), model.select_clusters(20))
    with pytest.raises(ValueError, match="include_data=False"):
        redacted.predict(blobs)


@pytest.mark.parametrize(("scale", "offset"), [(1e-20, 0), (1e20, 0), (1e-200, 0), (1, 1e9)])
@pytest.mark.parametrize("padding", [0, 30])
def test_clusters_are_invariant_to_scale_and_offset(blobs, scale, offset, padding):
    X = np.pad(blobs, [(0, 0), (0, padding)])
    model = HDBSCAN().fit(X * scale + offset)
    assert_array_equal(model.labels_, BLOB_LABELS)
    assert_allclose(model.outlier_scores_, HDBSCAN().fit(X).outlier_scores_, atol=1e-5)


@pytest.mark.parametrize("padding", [0, 30])
def test_distant_sample_is_noise(blobs, padding):
    model = HDBSCAN().fit(np.pad(np.vstack([blobs, blobs[0] * 1e6]), [(0, 0), (0, padding)]))
    assert_array_equal(model.labels_, [*BLOB_LABELS, -1])
    assert model.outlier_scores_[-1] > 0.999


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "precomputed"])
def test_duplicate_groups_are_clusters(rng, metric):
    X = np.tile(rng.normal(size=(7, 5)), (300, 1))
    model = HDBSCAN(metric=metric).fit(cdist(X, X) if metric == "precomputed" else X)
    assert_array_equal(model.labels_, np.arange(2100) % 7)
    assert_array_equal(model.probabilities_, 1)
    assert_array_equal(model.outlier_scores_, 0)


def test_duplicates_get_equal_labels():
    X = make_nested_clusters(500)
    labels = HDBSCAN(5, 7).fit_predict(np.tile(X, (3, 1))).reshape(3, -1)
    assert_array_equal(labels, labels[[0, 0, 0]])


def test_data_without_clusters_is_noise(rng):
    for X in (np.full((40, 4), 2.5), rng.normal(size=(40, 4))):
        model = HDBSCAN(21, 5, store_centers="both").fit(X)
        assert model.n_clusters_ == 0
        assert model.centroids_.shape == model.medoids_.shape == (0, 4)
        assert_array_equal(model.labels_, -1)
        assert_array_equal(model.probabilities_, 0)
        assert_array_equal(model.predict(X + 0.01), -1)
        assert np.isfinite(model.outlier_scores_).all()


def test_single_cluster_is_found_if_allowed(rng):
    assert_array_equal(HDBSCAN(allow_single_cluster=True).fit_predict(np.ones((40, 4))), 0)
    X = np.vstack([rng.uniform(size=(200, 2)), [[9, 9]]])
    model = HDBSCAN(20, allow_single_cluster=True, cluster_selection_epsilon=1).fit(X)
    assert_array_equal(model.labels_, [0] * 200 + [-1])
    assert_array_equal(model.predict([[0.5, 0.5], [-9, 9]]), [0, -1])


def test_disconnected_distance_graph_has_clusters_and_isolated_noise(blobs):
    X = np.vstack(
        [100 * np.arange(1, 21)[:, None] + blobs[:20], blobs * 0.1 + BLOB_LABELS[:, None]]
    )
    graph = radius_neighbors_graph(X, 1, mode="distance")
    for distances in (graph, graph + sparse.eye_array(len(X))):  # self-loops are ignored
        model = HDBSCAN(10, metric="precomputed").fit(distances)
        assert_array_equal(model.labels_, [-1] * 20 + [*BLOB_LABELS])
        assert_array_equal(model.outlier_scores_[:20], 1)


@pytest.mark.parametrize("min_samples", [1, 5])
def test_query_without_stored_distances_is_noise(blobs, min_samples):
    X = np.vstack([blobs, blobs[0] + 100])
    index = NearestNeighbors(radius=5).fit(blobs)
    model = HDBSCAN(10, min_samples, metric="precomputed")
    model.fit(index.radius_neighbors_graph(blobs, mode="distance"))
    queries = index.radius_neighbors_graph(X, mode="distance")
    assert_array_equal(model.predict(queries), [*BLOB_LABELS, -1])
    queries.data[0] = -1
    with pytest.raises(ValueError, match=r"egative.*row 0"):
        model.predict(queries)


def test_knn_graph_gives_clusters_of_features(blobs):
    graph = kneighbors_graph(blobs, 9, mode="distance")
    model = HDBSCAN(10, metric="precomputed").fit(graph)
    assert_array_equal(model.labels_, BLOB_LABELS)
    assert_allclose(model.core_distances_, HDBSCAN(10).fit(blobs).core_distances_)
    with pytest.raises(ValueError, match="min_samples=11 needs 10 neighbors"):
        HDBSCAN(11, metric="precomputed").fit(graph)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"min_cluster_size": 1}, "min_cluster_size must be at least 2"),
        ({"min_cluster_size": 91}, "min_cluster_size must be at most n_samples=90"),
        ({"min_samples": 0}, "min_samples must be at least 1"),
        ({"min_samples": 91}, "min_samples must be at most n_samples=90"),
        ({"max_cluster_size": 0}, "max_cluster_size must be at least 1"),
        ({"cluster_selection_epsilon": np.nan}, "cluster_selection_epsilon must not be negative"),
        ({"cluster_selection_method": "best"}, "cluster_selection_method must be one of"),
        ({"alpha": 0}, "alpha must be"),
        ({"alpha": 1e200}, "alpha=1e.200 is too large"),
        ({"metric": "haming"}, "metric must be one of"),
        ({"metric_params": {"max_distance": 3}}, "metric_params must be None"),
        ({"algorithm": "prims"}, "algorithm must be one of"),
        ({"store_centers": "mean"}, "store_centers must be one of"),
        ({"store_centers": "both", "metric": "precomputed"}, "store_centers must be None"),
    ],
)
def test_invalid_parameter_is_named(blobs, parameters, message):
    with pytest.raises(ValueError, match=message):
        HDBSCAN(**parameters).fit(blobs)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_invalid_distances_are_located(blobs, convert):
    model, distances = HDBSCAN(metric="precomputed"), cdist(blobs, blobs)
    with pytest.raises(ValueError, match="square"):
        model.fit(convert(distances[:50]))
    for value, message in ((-1, "egative"), (np.nan, "NaN"), (np.inf, "infinity")):
        distances[3, 7] = value
        with pytest.raises(ValueError, match=f"{message}.*row 3, column 7"):
            model.fit(convert(distances))


def test_asymmetric_distances_are_refused(blobs):
    distances = cdist(blobs, blobs)
    distances[70, 3] *= 2
    with pytest.raises(ValueError, match="symmetric, but row 3, column 70"):
        HDBSCAN(metric="precomputed").fit(distances)


def test_plotted_branch_areas_equal_stabilities():
    model = HDBSCAN(15).fit(make_nested_clusters())
    ax = plot.condensed_tree(model)
    branches = ax.collections[0]
    areas = [
        abs(np.sum(x * np.roll(y, 1) - y * np.roll(x, 1))) / 2
        for x, y in (path.vertices.T for path in branches.get_paths())
    ]
    assert_allclose(areas, model.condensed_tree_.stabilities, atol=1e-9)
    assert len(np.unique(branches.get_facecolors(), axis=0)) == model.n_clusters_ + 1
    assert [text.get_text() for text in ax.texts] == list(map(str, range(model.n_clusters_)))


@pytest.mark.parametrize("group_count", [1, 3])
def test_plot_of_duplicates_is_finite(group_count):
    ax = plot.condensed_tree(HDBSCAN().fit(np.tile(np.eye(group_count, 3), (20, 1))))
    ax.figure.canvas.draw()
    assert all(np.isfinite(path.vertices).all() for path in ax.collections[0].get_paths())


def test_calls_that_bertopic_makes(rng):
    """BERTopic treats a model that is not from the `hdbscan` package as a generic clusterer."""
    topics = np.arange(400) % 4
    vectors = (rng.normal(size=(4, 64))[topics] + rng.normal(0, 0.5, (400, 64))).astype(np.float32)
    reducer = lowdim.UMAP(n_components=5, min_dist=0.0, metric="cosine", random_state=0)
    model = HDBSCAN(min_cluster_size=20).fit(reducer.fit_transform(vectors[:360], y=None), y=None)
    assert_array_equal(model.labels_, topics[:360])
    assert model.probabilities_.shape == (360,)
    assert_array_equal(model.predict(reducer.transform(vectors[360:])), topics[360:])
