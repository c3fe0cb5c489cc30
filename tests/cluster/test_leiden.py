"""Leiden, against a float64 modularity and graphs whose best partitions are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.linalg import block_diag
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

from lowdim import UMAP, KMeans, Leiden, _core
from lowdim._validation.arrays import to_core_matrix
from lowdim.cluster import sweep_resolutions


def fit_graph(graph, resolution=1.0, **parameters):
    return Leiden(resolution, affinity="precomputed", **{"random_state": 0} | parameters).fit(graph)


def compute_modularity(graph, labels, resolution=1.0):
    graph = sparse.coo_array(graph + graph.T, dtype=float)
    weights = graph.data / graph.data.sum()
    volumes = np.bincount(labels[graph.row], weights)
    return weights[labels[graph.row] == labels[graph.col]].sum() - resolution * volumes @ volumes


def assert_valid_partition(model, graph):
    labels = model.labels_
    sizes = np.bincount(labels)
    first_samples = np.unique(labels, return_index=True)[1]
    assert len(sizes) == len(first_samples) == model.n_clusters_
    assert_array_equal(np.lexsort((first_samples, -sizes)), np.arange(len(sizes)))
    internal = sparse.coo_array(graph, copy=True)
    internal.data *= labels[internal.row] == labels[internal.col]
    internal.eliminate_zeros()
    assert connected_components(internal, directed=False)[0] == model.n_clusters_
    expected = compute_modularity(graph, labels, model.resolution) if graph.sum() else 0
    assert model.modularity_ == pytest.approx(expected, abs=1e-6)


def make_graph(sources, targets, vertex_count):
    return sparse.csr_array((np.ones(len(sources)), (sources, targets)), (vertex_count,) * 2)


def make_fuzzy_graph(X, **parameters):
    return UMAP(n_epochs=0, init="random", **parameters).fit(X).graph_


@pytest.fixture(scope="module")
def planted_graph():
    """100 communities of 200 consecutive vertices, which contain 60% of the edges."""
    rng = np.random.default_rng(0)
    sources = rng.integers(20_000, size=200_000)
    targets = rng.integers(20_000, size=len(sources))
    targets[:120_000] = sources[:120_000] // 200 * 200 + targets[:120_000] % 200
    return make_graph(sources, targets, 20_000)


@pytest.fixture(scope="module")
def digits_graph(digits):
    return make_fuzzy_graph(digits[0])


def test_digits_reach_igraphs_modularity(digits, digits_graph):
    model = Leiden(random_state=0).fit(digits[0])
    assert_valid_partition(model, digits_graph)
    assert model.modularity_ > 0.8802 - 0.002  # igraph 1.0, mean of 20 seeds
    assert adjusted_rand_score(digits[1], model.labels_) > 0.85


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_graph_of_samples_is_umaps(digits, metric, convert):
    X = convert(digits[0][:400])
    parameters = {"n_neighbors": 8, "metric": metric}
    assert_valid_partition(Leiden(**parameters).fit(X), make_fuzzy_graph(X, **parameters))


@pytest.mark.parametrize("resolution", [0.1, 1, 3])
def test_small_graphs_approach_the_exhaustive_maximum(rng, resolution):
    partitions = [[0]]
    for _ in range(7):
        partitions = [[*labels, i] for labels in partitions for i in range(max(labels) + 2)]
    is_same = np.array([np.equal.outer(labels, labels).ravel() for labels in partitions], float)
    deficits = []
    for _ in range(100):
        graph = rng.random((8, 8)) * (rng.random((8, 8)) < 0.3)
        weights = (graph + graph.T) / (2 * graph.sum())
        gains = weights - resolution * np.outer(weights.sum(axis=0), weights.sum(axis=0))
        deficits.append((is_same @ gains.ravel()).max() - fit_graph(graph, resolution).modularity_)
    assert np.median(deficits) == pytest.approx(0, abs=1e-6)
    assert np.mean(deficits) < 0.002


@given(
    st.integers(0, 2**31), st.integers(1, 60), st.floats(0, 0.5), st.sampled_from([0.3, 1, 4, 50])
)
def test_random_graphs_give_valid_partitions(seed, vertex_count, density, resolution):
    rng = np.random.default_rng(seed)
    shape = (vertex_count, vertex_count)
    graph = rng.lognormal(0, 3, shape) * (rng.random(shape) < density)
    assert_valid_partition(fit_graph(graph, resolution, random_state=seed), graph)


@pytest.mark.parametrize("resolution", [0.3, 1, 30])
@pytest.mark.parametrize("shape", ["path", "star", "tree", "random", "pairs"])
def test_large_sparse_graphs_give_connected_clusters(rng, shape, resolution):
    vertices = np.arange(1, 10_000)
    targets = {
        "path": vertices - 1,
        "star": 0 * vertices,
        "tree": rng.integers(vertices),
        "random": rng.integers(10_000, size=len(vertices)),
        "pairs": vertices ^ 1,
    }[shape]
    graph = make_graph(vertices, targets, 10_000)
    model = fit_graph(graph, resolution)
    assert_valid_partition(model, graph)
    if resolution <= 1:
        assert model.modularity_ > (-1e-6 if shape == "star" else 0.95)


def test_planted_communities_are_found_in_any_vertex_order(planted_graph, rng):
    for order in (np.arange(20_000), rng.permutation(20_000)):
        graph = planted_graph[order][:, order]
        model = fit_graph(graph)
        assert_valid_partition(model, graph)
        assert model.modularity_ > compute_modularity(graph, order // 200) - 0.002
        assert adjusted_rand_score(order // 200, model.labels_) > 0.95


def test_rare_clusters_are_found(rng):
    y = np.repeat(np.arange(10), [2500] * 5 + [120, 80, 50, 30, 20])
    X = 1.5 * rng.normal(size=(10, 30))[y] + rng.normal(size=(len(y), 30))
    labels = Leiden(random_state=0).fit_predict(X)
    for rare_class in range(5, 10):
        assert_array_equal(labels == labels[y == rare_class][0], y == rare_class)


@pytest.mark.parametrize("is_clustered", [False, True])
def test_labels_depend_on_the_seed_but_not_on_the_thread_count(rng, is_clustered):
    sources = rng.integers(30_000, size=300_000)
    offsets = rng.integers(20 if is_clustered else 30_000, size=len(sources))
    graph = make_graph(sources, (sources + offsets) % 30_000, 30_000)
    models = [fit_graph(graph, n_jobs=n_jobs) for n_jobs in (1, 2, 5)]
    for model in models[1:]:
        assert_array_equal(model.labels_, models[0].labels_)
        assert model.modularity_ == models[0].modularity_
    assert (fit_graph(graph, random_state=1).labels_ != models[0].labels_).any()


def test_small_dense_graph_is_independent_of_the_thread_count(rng):
    """It has enough entries for batched moves."""
    communities = np.arange(800) % 8
    graph = rng.random((800, 800)) + 0.5 * (communities[:, None] == communities)
    models = [fit_graph(graph, n_jobs=n_jobs) for n_jobs in (1, 2)]
    assert_valid_partition(models[0], graph)
    for model in models:
        assert_array_equal(model.labels_, communities)


def test_iterations_increase_the_modularity(rng):
    graph = make_graph(*rng.integers(3000, size=(2, 12_000)), 3000)
    first, second, converged = (fit_graph(graph, n_iterations=count) for count in (1, 2, -1))
    assert first.modularity_ < second.modularity_ < converged.modularity_
    assert_valid_partition(converged, graph)


def test_extreme_resolutions_give_components_and_singletons(rng):
    graph = make_graph(*rng.integers(5000, size=(2, 4000)), 5000)
    components = connected_components(graph, directed=False)[1]
    assert adjusted_rand_score(components, fit_graph(graph, 0).labels_) == 1
    assert_array_equal(fit_graph(graph, 1e300).labels_, np.arange(5000))


def test_asymmetric_matrix_is_averaged_with_its_transpose(digits):
    graph = kneighbors_graph(digits[0], 10, include_self=True)
    model = fit_graph(graph)
    assert_valid_partition(model, graph)
    assert model.modularity_ == pytest.approx(fit_graph(graph + graph.T).modularity_, abs=0.002)


def test_asymmetric_weights_on_a_symmetric_pattern(digits_graph):
    graph = digits_graph + 3 * sparse.triu(digits_graph)
    assert_valid_partition(fit_graph(graph), graph)


@pytest.mark.parametrize(
    "convert",
    [
        lambda graph: graph.toarray(),
        sparse.coo_matrix,
        sparse.csc_array,
        lambda graph: graph.astype(float) * 2.0**1000,
        lambda graph: graph.astype(float) * 2.0**-900,
    ],
    ids=["dense", "coo", "csc", "large", "small"],
)
def test_matrix_format_and_scale_do_not_change_the_labels(digits_graph, convert):
    assert_array_equal(fit_graph(convert(digits_graph)).labels_, fit_graph(digits_graph).labels_)


def test_isolated_vertices_self_loops_and_stored_zeros():
    graph = sparse.lil_array(block_diag(0, np.ones((2, 2)), 5, np.ones((3, 3))))
    graph[0, 1] = -1
    graph = graph.tocsr()
    graph.data[graph.data < 0] = 0
    model = fit_graph(graph)
    assert model.labels_.tolist() == [2, 1, 1, 3, 0, 0, 0]
    assert model.modularity_ == pytest.approx(1 - (4**2 + 5**2 + 9**2) / 18**2)


@pytest.mark.parametrize("graph", [np.zeros((1, 1)), np.zeros((4, 4)), sparse.csr_array((4, 4))])
def test_graph_without_edges_gives_singletons(graph):
    model = fit_graph(graph, n_iterations=-1)
    assert_array_equal(model.labels_, np.arange(graph.shape[0]))
    assert model.modularity_ == 0


def test_complete_graph_is_one_cluster():
    assert fit_graph(1 - np.eye(50)).n_clusters_ == 1


def test_duplicate_samples_share_a_cluster(blobs):
    labels = Leiden(random_state=0).fit_predict(np.repeat(blobs[::10], 40, axis=0))
    assert (labels.reshape(9, 40) == labels[::40, None]).all()
    assert Leiden(random_state=0).fit(np.ones((100, 3))).n_clusters_ == 1


@pytest.mark.parametrize("sample_count", [1, 2])
def test_fewer_samples_than_neighbors(blobs, sample_count):
    assert Leiden().fit_predict(blobs[:sample_count]).tolist() == [0] * sample_count


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("value", "message"),
    [
        (-0.5, "Negative values in data: the weight at row 2, column 1 of X is -0.5"),
        (np.nan, "NaN at row 2, column 1"),
        (np.inf, "infinity at row 2, column 1"),
    ],
)
def test_invalid_weight_is_named(convert, value, message):
    graph = np.ones((4, 4))
    graph[2, 1] = value
    with pytest.raises(ValueError, match=message):
        fit_graph(convert(graph))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"affinity": "precomputed"}, "square adjacency matrix .* got 90 x 6"),
        ({"affinity": "rbf"}, "affinity must be one of"),
        ({"resolution": -1}, "resolution must be finite and not negative"),
        ({"resolution": np.nan}, "resolution must be finite and not negative"),
        ({"n_neighbors": 1}, "n_neighbors must be at least 2"),
        ({"n_iterations": 0}, "n_iterations must be positive, or -1"),
    ],
)
def test_invalid_parameter_is_named(blobs, parameters, message):
    with pytest.raises(ValueError, match=message):
        Leiden(**parameters).fit(blobs)


def test_graph_beyond_the_available_memory_is_rejected():
    with pytest.raises(ValueError, match=r"these n_neighbors needs .* GB of memory"):
        Leiden(n_neighbors=10**6).fit(np.zeros((10**6, 1)))


def test_callback_interrupts_the_iterations(planted_graph):
    def interrupt(stage, _fraction):
        if stage == "clustering":
            raise KeyboardInterrupt
        return True

    options = Leiden(affinity="precomputed", n_iterations=10**6)._build_options()
    with pytest.raises(KeyboardInterrupt):
        _core.leiden(to_core_matrix(planted_graph), options, _core.Context(2, interrupt))


def test_sweep_equals_separate_fits(digits):
    X, y = digits
    estimator = Leiden(random_state=3)
    sweep = sweep_resolutions(estimator, X, [2, 0.1, 1], y)
    models = [Leiden(resolution, random_state=3).fit(X) for resolution in sweep.resolutions]
    assert not hasattr(estimator, "n_features_in_")
    assert list(sweep.labels) == [2, 0.1, 1]
    assert_array_equal(list(sweep.labels.values()), [model.labels_ for model in models])
    assert sweep.n_clusters.tolist() == [model.n_clusters_ for model in models]
    assert sweep.n_clusters[0] > sweep.n_clusters[2] > sweep.n_clusters[1]
    assert sweep.scores["modularity"].tolist() == [model.modularity_ for model in models]
    assert_allclose(
        sweep.scores["adjusted_rand"], [adjusted_rand_score(y, model.labels_) for model in models]
    )


@pytest.mark.parametrize(
    ("estimator", "resolutions", "y", "message"),
    [
        (KMeans(), [1], None, "estimator must be a Leiden"),
        (Leiden(), [], None, "resolutions must be one or more distinct"),
        (Leiden(), [1, 1.0], None, "resolutions must be one or more distinct"),
        (Leiden(), [1, -1], None, "not negative, got -1"),
        (Leiden(), [1], [0, 1], "y has 2 values for 90 samples"),
    ],
)
def test_invalid_sweep_is_rejected(blobs, estimator, resolutions, y, message):
    with pytest.raises(ValueError, match=message):
        sweep_resolutions(estimator, blobs, resolutions, y)
