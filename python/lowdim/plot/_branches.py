"""Divides a hierarchy into branches, to color its nodes by."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csgraph, csr_array

from lowdim._utils.typing import Int64Array

_MAX_BRANCHES = 18
_MIN_BRANCH_FRACTION = 0.01
_MAX_BRANCH_FRACTION = 1 / 3


def assign_branches(pairs: Int64Array, node_count: int) -> Int64Array:
    """Returns the index of the top node of each node's branch, or -1 for a node in no branch.

    `pairs` are edges in either direction. The branches are the largest top-level subtrees. One with
    over a third of the nodes is divided into its own subtrees, and keeps the nodes that they leave.
    """
    parents, order = find_spanning_forest(pairs, node_count)
    sizes = count_descendants(parents, order)
    min_size = max(2, _MIN_BRANCH_FRACTION * node_count)
    is_divided = sizes > _MAX_BRANCH_FRACTION * node_count
    # The appended value is for the parent -1.
    is_candidate = np.append(is_divided, True)[parents] & ~is_divided & (sizes >= min_size)
    candidates = np.flatnonzero(is_candidate)
    is_top = is_divided.copy()
    is_top[candidates[np.argsort(-sizes[candidates], kind="stable")[:_MAX_BRANCHES]]] = True
    branches = np.full(node_count + 1, -1)
    for node in order:
        branches[node] = node if is_top[node] else branches[parents[node]]
    branches = branches[:-1]
    # This removes the root, and the chain below it, unless they have enough other descendants.
    has_branch = np.bincount(branches + 1)[branches + 1] >= min_size
    return np.where(has_branch, branches, -1)


def label_branches(
    pairs: Int64Array, nodes: Sequence[Hashable]
) -> tuple[NDArray[np.object_], list[int]]:
    """Returns the name of each node's branch or None, and the top nodes by descending size."""
    branches = assign_branches(pairs, len(nodes))
    subtree_sizes = count_descendants(*find_spanning_forest(pairs, len(nodes)))
    top_nodes, branch_sizes = np.unique(branches[branches >= 0], return_counts=True)
    names = np.full(len(nodes) + 1, None)
    for node, size in zip(top_nodes, branch_sizes, strict=True):
        names[node] = f"{nodes[node]}{'' if size == subtree_sizes[node] else ' (other)'}"
    return names[branches], top_nodes[np.argsort(-subtree_sizes[top_nodes])].tolist()


def find_spanning_forest(pairs: Int64Array, node_count: int) -> tuple[Int64Array, list[int]]:
    """Returns each node's parent, which is -1 for a root, and the nodes with parents first."""
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    # A hierarchy has more distinct children than parents.
    if len(np.unique(pairs[:, 0])) > len(np.unique(pairs[:, 1])):
        pairs = pairs[:, ::-1]
    graph = csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(node_count, node_count))
    component_count, components = csgraph.connected_components(graph, directed=False)
    parent_counts = np.bincount(graph.indices, minlength=node_count)
    roots = np.flatnonzero(parent_counts == 0)
    if len(roots) <= component_count + node_count // 100:
        parents, order = _traverse_graph(graph, roots, parent_counts)
        if len(order) == node_count:
            return parents, order
    # Many roots, or a cycle, show that the edges have no direction. Start at each component's hub.
    graph = (graph + graph.T).tocsr()
    by_degree = np.argsort(-np.diff(graph.indptr), kind="stable")
    roots = by_degree[np.unique(components[by_degree], return_index=True)[1]]
    return _traverse_graph(graph, roots, np.isin(np.arange(node_count), roots, invert=True))


def count_descendants(parents: Int64Array, order: list[int]) -> Int64Array:
    """Returns the size of each node's subtree, which includes the node."""
    sizes = np.ones(len(parents) + 1, np.int64)
    for node in reversed(order):
        sizes[parents[node]] += sizes[node]
    return sizes[:-1]


def _traverse_graph(
    graph: csr_array, roots: Int64Array, visit_counts: NDArray[np.intp | np.bool_]
) -> tuple[Int64Array, list[int]]:
    """Enqueues each node on the last of its `visit_counts`, as a child of that visitor.

    With in-degrees this is Kahn's algorithm, which selects the deepest parent, so that a transitive
    closure gives the same forest as its tree. With ones it is breadth-first search.
    """
    parents, order = np.full(len(visit_counts), -1), roots.tolist()
    remaining, offsets, targets = (a.tolist() for a in (visit_counts, graph.indptr, graph.indices))
    for node in order:
        for target in targets[offsets[node] : offsets[node + 1]]:
            remaining[target] -= 1
            if remaining[target] == 0:
                parents[target] = node
                order.append(target)
    return parents, order
