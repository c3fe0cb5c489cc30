"""`PoincareEmbedding.add_nodes`."""

import networkx as nx
import numpy as np
import oracles
import pytest
from numpy.testing import assert_array_equal
from saved_models import MODEL_DIRECTORY
from sklearn.exceptions import NotFittedError

from lowdim import PoincareEmbedding, load, poincare, save

PETS = [("cat", "feline"), ("lion", "feline"), ("feline", "mammal"), ("dog", "mammal")]
WEIGHTED_PETS = [(*edge, length) for length, edge in enumerate(PETS, 1)]
TREE = oracles.make_random_tree(np.random.default_rng(0), 600)


def fit_embedding(edges, **options):
    return PoincareEmbedding(random_state=0, **options).fit(edges)


@pytest.mark.parametrize("direction", ["child_parent", "parent_child", "undirected"])
def test_new_nodes_are_nearest_to_related_nodes_and_others_stay_fixed(direction):
    edges = [edge[::-1] for edge in TREE] if direction == "parent_child" else TREE
    model = fit_embedding(edges[:499], direction=direction)
    fitted_points = model.embedding_.copy()
    points = model.add_nodes(edges[499:])
    assert model.nodes_ == list(range(600))
    assert_array_equal(model.embedding_, np.vstack([fitted_points, points]))

    graph = nx.Graph(TREE) if direction == "undirected" else nx.DiGraph(TREE)
    related = [
        nx.descendants(graph, n) if graph.is_directed() else set(graph[n]) for n in range(600)
    ]
    for nodes in (range(500), range(500, 600)):
        expected = {node: related[node] for node in nodes}
        assert oracles.compute_reconstruction_scores(model.embedding_, expected)[1] > 0.95


def test_new_nodes_follow_path_lengths(rng):
    edges = [(*edge, rng.uniform(0.3, 3)) for edge in TREE[:299]]
    model = fit_embedding(edges[:249])
    points = model.add_nodes(edges[249:])
    graph = nx.Graph()
    graph.add_weighted_edges_from(edges)
    lengths = nx.floyd_warshall_numpy(graph, model.nodes_)[250:]
    distances = poincare.pairwise_distances(points, model.embedding_) / model.length_scale_
    assert np.mean(abs(distances[lengths > 0] / lengths[lengths > 0] - 1)) < 0.1


def test_new_ancestors_are_nearer_to_origin_than_their_descendants():
    model = fit_embedding(PETS)
    model.add_nodes([("mammal", "animal"), ("dog", "canine"), ("canine", "mammal")])
    model.add_nodes([("wolf", "canine"), *PETS])
    radii = dict(zip(model.nodes_, poincare.radius(model.embedding_), strict=True))
    assert radii["animal"] < radii["mammal"] < radii["canine"] < min(radii["dog"], radii["wolf"])


@pytest.mark.parametrize(
    ("edges", "new_edge"), [(PETS, ("lynx", "feline")), (WEIGHTED_PETS, ("lynx", "feline", 2))]
)
def test_loaded_model_adds_nodes_as_the_original_does(edges, new_edge, tmp_path):
    model = fit_embedding(edges)
    save(model, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").add_nodes([new_edge]), model.add_nodes([new_edge]))


def test_result_is_independent_of_thread_count():
    first, second = (fit_embedding(TREE[:200], n_jobs=n).add_nodes(TREE[200:]) for n in (1, 2))
    assert_array_equal(first, second)


def test_model_of_first_format_version_adds_nodes():
    model = load(MODEL_DIRECTORY / "version1" / "PoincareEmbedding.lowdim")
    point = model.add_nodes([("puppy", "dog")])
    nearest = np.argsort(poincare.distance(point, model.embedding_[:-1]))[:2]
    assert {model.nodes_[index] for index in nearest} == {"dog", 7}


@pytest.mark.parametrize(
    ("edges", "new_edges", "message"),
    [
        (PETS, [("cat", "mammal")], "edges has no new nodes"),
        (PETS, [], "edges is empty"),
        (PETS, [("lynx", "feline"), ("oak", "tree")], "new node 'oak' has no path to a node"),
        (PETS, [("a", "cat"), ("cat", "a")], "is a cycle"),
        (PETS, [("a", "cat", 1), ("b", "cat", 2)], "has weights, but .* fitted without"),
        (WEIGHTED_PETS, [("a", "cat")], "must have weights"),
        (WEIGHTED_PETS, [("a", "cat", -1)], "has the weight -1"),
        (WEIGHTED_PETS, [("a", "cat", 1e3)], "'a' is too far from"),
    ],
)
def test_invalid_edges_leave_model_unchanged(edges, new_edges, message):
    model = fit_embedding(edges)
    with pytest.raises(ValueError, match=message):
        model.add_nodes(new_edges)
    assert len(model.nodes_) == len(model.embedding_) == 5


def test_unfitted_model_is_rejected():
    with pytest.raises(NotFittedError):
        PoincareEmbedding().add_nodes(PETS)
