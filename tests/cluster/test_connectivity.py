"""Linkage under connectivity constraints, on graphs in which one cluster has many neighbors."""

import sys
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster
from sklearn.neighbors import kneighbors_graph

from lowdim import AgglomerativeClustering

LINKAGES = ["ward", "single", "average", "complete"]


def make_graph(name, X):
    n = len(X)
    chain = sparse.eye_array(n, k=1, format="csr")
    return {
        "neighbors": kneighbors_graph(X, 10),
        "hubs": sparse.coo_array((np.ones(n), (np.arange(n), np.arange(n) % 3))) @ chain[:3]
        + chain,
        "star": sparse.coo_array((np.ones(n), (np.arange(n), np.zeros(n, int))), (n, n)),
        "chain": chain,
        "components": chain.multiply(np.arange(n) % 7 > 0),
        "empty": sparse.csr_array((n, n)),
    }[name].tocsr()


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize("graph", ["neighbors", "hubs", "star", "chain", "components", "empty"])
def test_tree_matches_sklearn(rng, linkage, graph):
    X = rng.normal(size=(40 if graph == "empty" else 150, 20))
    options = {"linkage": linkage, "connectivity": make_graph(graph, X), "compute_distances": True}
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        actual = AgglomerativeClustering(**options).fit(X)
        expected = cluster.AgglomerativeClustering(**options, compute_full_tree=True).fit(X)
    assert_allclose(actual.distances_, expected.distances_)
    assert_array_equal(actual.children_, np.sort(expected.children_, axis=1))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("hub_count", "extra_edge_count"), [(1, 0), (1, 300), (2, 200)])
def test_ward_with_deferred_hub_edges_matches_sklearn(rng, container, hub_count, extra_edge_count):
    n = 500 * hub_count
    X = rng.normal(size=(n, 3))
    spokes = [np.arange(n), np.arange(n) % hub_count]
    pairs = np.c_[spokes, [0, 1], rng.integers(n, size=(2, extra_edge_count))]
    graph = sparse.csr_array((np.ones(pairs.shape[1]), tuple(pairs)), (n, n))
    actual = AgglomerativeClustering(connectivity=graph, compute_distances=True).fit(container(X))
    children, *_, distances = cluster.ward_tree(X, connectivity=graph, return_distance=True)
    assert_allclose(actual.distances_, distances)
    assert_array_equal(actual.children_, np.sort(children, axis=1))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_is_linear_in_edges(run_python):
    """Queuing every neighbor of each new cluster would exceed the limit."""
    run_python("""
import re, resource, warnings, numpy as np
from scipy import sparse
from lowdim import AgglomerativeClustering, NearestNeighbors

n = 3000
X = np.random.default_rng(0).normal(size=(n, 20))
neighbors = NearestNeighbors(n_neighbors=10, n_jobs=1).fit(X).kneighbors_graph()
star = sparse.coo_array((np.ones(n), (np.arange(n), np.zeros(n, int))), (n, n))
size = 1024 * int(re.findall(r"VmSize:\\s+(\\d+)", open("/proc/self/status").read())[0])
resource.setrlimit(resource.RLIMIT_AS, (size + 12_000_000, resource.RLIM_INFINITY))
warnings.simplefilter("ignore", UserWarning)
cases = [("average", neighbors), ("single", sparse.csr_array((n, n)))]
cases += [(linkage, star) for linkage in ("ward", "average", "complete")]
for linkage, graph in cases:
    model = AgglomerativeClustering(linkage=linkage, connectivity=graph, n_jobs=1).fit(X)
    assert model.linkage_matrix_[-1, 3] == n
""")
