import networkx as nx
import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from lowdim import CoSNE, PoincareEmbedding, poincare
from lowdim.metrics import reconstruction_scores

PETS = [("cat", "feline"), ("lion", "feline"), ("feline", "mammal"), ("dog", "mammal")]


def fit_embedding(edges, dims=5, **options):
    return PoincareEmbedding(dims, random_state=0, **options).fit(edges)


@pytest.mark.parametrize(("dims", "min_precision"), [(2, 0.85), (3, 0.95), (5, 0.99), (40, 0.99)])
def test_fit_reconstructs_tree_and_depths(rng, dims, min_precision):
    edges = oracles.make_random_tree(rng, 1500)
    points = fit_embedding(edges, dims).embedding_
    assert reconstruction_scores(points, edges).mean_average_precision > min_precision
    children, parents = oracles.compute_radii(points)[np.transpose(edges)]
    assert (children > parents).mean() > 0.95
    assert np.linalg.norm(points.astype(np.float32 if dims >= 5 else float), axis=1).max() < 1


def test_training_improves_on_initialization(rng):
    # The initialization uses only one parent of each node.
    edges = oracles.make_random_tree(rng, 600) + oracles.make_random_tree(rng, 600)[::3]
    initial, trained = (
        reconstruction_scores(fit_embedding(edges, 10, max_iter=iteration_count).embedding_, edges)[
            1
        ]
        for iteration_count in (1, 100)
    )
    assert 1 - trained < (1 - initial) / 3


def test_embedding_is_independent_of_edge_format():
    expected = fit_embedding(PETS)
    assert expected.nodes_ == ["cat", "feline", "lion", "mammal", "dog"]
    assert expected.n_pairs_ == 6
    closure = [*PETS, ("cat", "mammal"), ("lion", "mammal"), ("cat", "cat"), PETS[0]]
    tables = np.array(PETS), pd.DataFrame(PETS, columns=["child", "parent"])
    for edges_input in (iter(PETS), dict(PETS).items(), *tables, nx.DiGraph(PETS), closure):
        model = fit_embedding(edges_input)
        assert repr(model.nodes_) == repr(expected.nodes_)
        assert_array_equal(model.embedding_, expected.embedding_)
    inverted = fit_embedding(nx.DiGraph(PETS).reverse(), direction="parent_child")
    assert_array_equal(inverted.embedding_, expected.embedding_)


def test_nodes_keep_their_types_and_order():
    assert fit_embedding([(3, 1), (0, 1), (2, 0)]).nodes_ == [0, 1, 2, 3]
    assert fit_embedding([(1, "1"), ((0, 1), "1")]).nodes_ == [1, "1", (0, 1)]
    assert fit_embedding(pd.DataFrame({"child": [2**60 + 1], "parent": [0.5]})).nodes_ == [
        2**60 + 1,
        0.5,
    ]
    graph = nx.karate_club_graph()
    graph.add_node("alone")
    model = fit_embedding(graph)
    assert (model.nodes_, model.n_pairs_) == (list(graph), 2 * graph.number_of_edges())
    scores = reconstruction_scores(model.embedding_, graph)
    assert scores.mean_average_precision > 0.95
    assert reconstruction_scores(
        model.embedding_[::-1], graph, nodes=model.nodes_[::-1]
    ) == pytest.approx(scores)


@pytest.mark.parametrize("dims", [2, 10])
@pytest.mark.parametrize("direction", ["child_parent", "undirected"])
@pytest.mark.parametrize(
    ("edges", "min_precision"),
    [
        pytest.param([(1, 0)], 1, id="a pair"),
        pytest.param([(i + 1, i) for i in range(300)], 0.8, id="a chain"),
        pytest.param([(i + 1, 0) for i in range(2000)], 0.99, id="a star"),
        pytest.param([(2 * i + 1, 2 * i) for i in range(300)], 0.95, id="a forest"),
        pytest.param([(i, j) for i in range(30) for j in range(i)], 0.8, id="all pairs"),
    ],
)
def test_fit_reconstructs_degenerate_graphs(edges, min_precision, direction, dims):
    points = fit_embedding(edges, dims, direction=direction).embedding_
    assert np.linalg.norm(points, axis=1).max() < 1
    assert reconstruction_scores(points, edges, direction=direction)[1] >= min_precision


@pytest.mark.parametrize(
    ("edges", "options", "message"),
    [
        ([e[::-1] for e in PETS], {}, "inverted.* 'feline' has 2 parents.*\"parent_child\""),
        ([*PETS, ("mammal", "lion")], {}, "'feline' -> 'mammal' -> 'lion' -> 'feline' is a cycle"),
        ([(i, (i + 1) % 9999) for i in range(9999)], {}, r"10 -> 11 -> \.\.\. -> 0 is a cycle"),
        ([(i + 1, i) for i in range(400_000)], {}, "transitive closure of edges needs 3200.0 GB"),
        ([*PETS, ("mammal", None)], {}, "edge 4 has a missing node"),
        (pd.DataFrame([[1, 0], [0, np.nan]]), {}, "edge 1 has a missing node"),
        (pd.DataFrame([[1, 0], [0, None]], dtype="Int64"), {}, "edge 1 has a missing node"),
        ([*PETS, ("a", "b", 0.5)], {}, "edge 4 must be a pair"),
        ([(["a"], "b")], {}, "edge 0 has an unhashable node"),
        (["ab", "cb"], {}, "edge 0 must be a pair of nodes, got 'ab'"),
        ("edges.csv", {}, "edges must be pairs of nodes or a networkx graph"),
        ([], {}, "edges is empty"),
        ([(1, 1)], {}, "at least two distinct nodes"),
        (nx.Graph(PETS), {"direction": "child_parent"}, "requires a directed graph"),
        (PETS, {"direction": "up"}, "direction must be one of"),
        (PETS, {"dims": 1}, "n_components must be at least 2, got 1"),
        (PETS, {"n_negatives": 0}, "n_negatives must be positive, got 0"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_fit_rejects_invalid_input(edges, options, message):
    with pytest.raises(ValueError, match=message):
        fit_embedding(edges, **options)


def test_fit_accepts_inverted_tree_with_explicit_direction():
    assert fit_embedding([edge[::-1] for edge in PETS], direction="child_parent").n_pairs_ == 6


@pytest.mark.parametrize("seed", range(5))
def test_small_tree_has_children_beside_their_parent_in_disk(seed):
    model = PoincareEmbedding(random_state=seed).fit(PETS)
    disk = CoSNE(perplexity=1, random_state=seed).fit_transform(model.embedding_)
    points = dict(zip(model.nodes_, disk @ [1, 1j], strict=True))
    for child in ("cat", "lion"):
        parent_angle, other_angle = (np.angle(points[child] / points[n]) for n in ("feline", "dog"))
        assert abs(parent_angle) < abs(other_angle)


@pytest.mark.parametrize("dims", [2, 10])
def test_radii_increase_along_every_edge(rng, dims):
    chain = [(node + 1, node) for node in range(199)]
    for edges in (chain, oracles.make_random_tree(rng, 200) + oracles.make_random_tree(rng, 200)):
        children, parents = poincare.radius(fit_embedding(edges, dims).embedding_)[
            np.transpose(edges)
        ]
        assert (children > parents).all()
