"""Edge weights as lengths in `PoincareEmbedding` and `reconstruction_scores`."""

import networkx as nx
import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lowdim import PoincareEmbedding, poincare
from lowdim.metrics import reconstruction_scores

PETS = [("cat", "feline", 1), ("lion", "feline", 4), ("feline", "mammal", 2), ("dog", "mammal", 7)]


def fit_embedding(edges, dims=10, **options):
    return PoincareEmbedding(dims, random_state=0, **options).fit(edges)


def make_weighted_graph(name):
    rng = np.random.default_rng(0)
    if name == "characters":
        return nx.les_miserables_graph()
    pairs = {
        "random tree": oracles.make_random_tree(rng, 200),
        "binary tree": [(child, (child - 1) // 2) for child in range(1, 127)],
        "caterpillar": [(child, (child - 1) // 2 * 2) for child in range(1, 201)],
        "grid": nx.grid_2d_graph(10, 10).edges,
    }[name]
    graph = nx.Graph() if name == "grid" else nx.DiGraph()
    graph.add_weighted_edges_from((*pair, rng.uniform(0.3, 3)) for pair in pairs)
    return graph


def compute_path_lengths(graph):
    return nx.floyd_warshall_numpy(graph.to_undirected())


@pytest.mark.parametrize(
    ("name", "dims", "max_error"),
    [
        ("random tree", 10, 0.1),
        ("binary tree", 10, 0.06),
        ("binary tree", 2, 0.1),
        ("caterpillar", 10, 0.06),
        ("grid", 10, 0.15),
        ("characters", 10, 0.15),
    ],
)
def test_distances_follow_path_lengths(name, dims, max_error):
    graph = make_weighted_graph(name)
    model = fit_embedding(graph, dims)
    distances = poincare.pairwise_distances(model.embedding_, model.embedding_)
    pairs = np.triu_indices(len(graph), 1)
    lengths = compute_path_lengths(graph)
    ratios = distances[pairs] / model.length_scale_ / lengths[pairs]
    assert np.mean(abs(ratios - 1)) < max_error
    # An edge of a graph with cycles may be longer than the shortest path between its nodes.
    edges = np.nonzero(nx.to_numpy_array(graph))
    assert np.corrcoef(distances[edges], lengths[edges])[0, 1] > 0.75


def test_embedding_is_independent_of_weight_format_unit_and_thread_count():
    expected = fit_embedding(PETS)
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(PETS)
    del graph.edges["cat", "feline"]["weight"]  # networkx's default is 1
    for edges in (graph, pd.DataFrame(PETS), np.array(PETS, object), [*PETS, PETS[0]]):
        assert_array_equal(fit_embedding(edges).embedding_, expected.embedding_)
    for unit in (2.0**-900, 2.0**1021):
        model = fit_embedding([(child, parent, unit * length) for child, parent, length in PETS])
        assert_array_equal(model.embedding_, expected.embedding_)
        assert model.length_scale_ == pytest.approx(expected.length_scale_ / unit, abs=0)
    tree = make_weighted_graph("random tree")
    assert_array_equal(*(fit_embedding(tree, n_jobs=count).embedding_ for count in (1, 2)))


def test_equal_weights_are_unweighted():
    model = fit_embedding([(child, parent, 2.5) for child, parent, _ in PETS])
    assert model.length_scale_ is None
    assert_array_equal(model.embedding_, fit_embedding([edge[:2] for edge in PETS]).embedding_)


def test_fit_accepts_zero_lengths_and_several_components():
    edges = [*PETS, ("kitten", "cat", 0), ("oak", "tree", 3), ("elm", "tree", 6)]
    model = fit_embedding(edges)
    points = dict(zip(model.nodes_, model.embedding_, strict=True))
    distances = [poincare.distance(points[first], points[second]) for first, second, _ in edges]
    assert_allclose(np.divide(distances, model.length_scale_), [e[2] for e in edges], 0.15, 0.05)
    assert poincare.distance(points["tree"], points["mammal"]) > 5


@pytest.mark.parametrize("name", ["random tree", "characters"])
def test_reconstruction_scores_excuse_nodes_with_shorter_paths(name, rng):
    graph = make_weighted_graph(name)
    nodes, lengths = list(graph), compute_path_lengths(graph)
    points = oracles.sample_poincare_points(rng, len(graph), 3, 4)
    distances = oracles.compute_distances(points, points, "poincare")
    ranks, precisions = [], []
    for index, node in enumerate(nodes):
        related = nx.descendants(graph, node) if graph.is_directed() else graph[node]
        targets = sorted(map(nodes.index, related), key=distances[index].__getitem__)
        others = np.setdiff1d(range(len(nodes)), [index, *targets])
        is_nearer = distances[index, others, None] < distances[index, targets]
        errors = (is_nearer & (lengths[index, others, None] > lengths[index, targets])).sum(axis=0)
        positions = np.arange(1, len(targets) + 1)
        ranks += list(1 + errors)
        precisions += [np.mean(positions / (positions + errors))] if targets else []
    assert_allclose(reconstruction_scores(points, graph), [np.mean(ranks), np.mean(precisions)])


@pytest.mark.parametrize(
    ("edge", "message"),
    [
        (("ox", "mammal", -1), "edge from 'ox' to 'mammal' has the weight -1.*not negative"),
        (("ox", "mammal", np.nan), "'ox' to 'mammal' has the weight nan"),
        (("ox", "mammal", np.inf), "'ox' to 'mammal' has the weight inf"),
        (("ox", "mammal", "2"), "edge 4, from 'ox' to 'mammal', has the weight '2'.*a number"),
        (("ox", "mammal", None), "edge 4.* has the weight None"),
        (("ox", "mammal"), "edge 4 must be two nodes and a weight, as edge 0 is"),
        (("dog", "mammal", 8), "between 'mammal' and 'dog' has two weights, 7 and 8"),
    ],
)
def test_fit_rejects_invalid_weights(edge, message):
    with pytest.raises(ValueError, match=message):
        fit_embedding([*PETS, edge])
