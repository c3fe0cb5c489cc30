"""Converts edges between arbitrary hashable nodes to the integer graph that the core reads."""

from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from lowdim import _core
from lowdim._utils.typing import (
    EdgesLike,
    Float64Array,
    Int64Array,
    is_data_frame,
    is_networkx_graph,
    is_polars_frame,
)
from lowdim._validation.arrays import check_not_lazy
from lowdim._validation.labels import is_missing
from lowdim._validation.parameters import check_choice
from lowdim.errors import InputError, Parameter, Row


def build_graph(
    edges: EdgesLike,
    direction: str | None,
    nodes: Iterable[Hashable] | None = None,
    *,
    allow_new_nodes: bool = False,
) -> tuple[_core.Graph, list[Hashable]]:
    """With `allow_new_nodes`, the nodes that `nodes` lacks are appended to it."""
    if is_networkx_graph(edges) and not edges.is_directed():
        if direction not in (None, "undirected"):
            raise InputError(
                Parameter("direction"),
                f"={direction!r} requires a directed graph, such as a DiGraph",
            )
        direction = "undirected"
    choices = _core.Direction.__members__
    core_direction = None if direction is None else check_choice("direction", direction, choices)
    endpoints, weights = _split_edges(edges)
    names = to_list(_list_nodes(edges, endpoints) if nodes is None else nodes)
    if allow_new_nodes:
        names = list(dict.fromkeys([*names, *_list_nodes(edges, endpoints)]))
    pairs = get_node_indices("edges", endpoints, names).reshape(-1, 2)
    lengths = _check_weights(weights, endpoints)
    graph = _core.Graph(pairs, len(names), core_direction, lambda node: repr(names[node]), lengths)
    return graph, names


def encode_edges(
    edges: EdgesLike, nodes: Iterable[Hashable] | None
) -> tuple[Int64Array, list[Hashable]]:
    """Returns the edges as pairs of indices into `nodes`, and the nodes.

    `nodes` defaults to a networkx graph's node order, ascending order for integers, and otherwise
    the order of first appearance.
    """
    endpoints, _ = _split_edges(edges)
    names = to_list(_list_nodes(edges, endpoints) if nodes is None else nodes)
    return get_node_indices("edges", endpoints, names).reshape(-1, 2), names


def get_node_indices(
    name: str, queries: Iterable[Hashable], nodes: Sequence[Hashable]
) -> Int64Array:
    node_indices = {node: index for index, node in enumerate(nodes)}
    if len(node_indices) < len(nodes):
        duplicate = next(node for index, node in enumerate(nodes) if node_indices[node] != index)
        raise InputError(Parameter("nodes"), f" has {duplicate!r} more than once")
    try:
        return np.fromiter(map(node_indices.__getitem__, queries), np.int64)
    except KeyError as error:
        raise InputError(
            Parameter(name), f" has {error.args[0]!r}, which is not among the nodes"
        ) from None


def to_list[T](values: Iterable[T]) -> list[T]:
    """Converts to a list. An array's elements become Python scalars."""
    return list(values.tolist() if isinstance(values, np.ndarray) else values)


def _list_nodes(edges: EdgesLike, endpoints: list[Hashable]) -> Iterable[Hashable]:
    if is_networkx_graph(edges):
        return edges.nodes
    nodes: list[Any] = list(dict.fromkeys(endpoints))
    return sorted(nodes) if all(isinstance(node, Integral) for node in nodes) else nodes


def _check_weights(weights: list[object], endpoints: list[Hashable]) -> Float64Array:
    """Validates the types. The core validates the values."""
    for row, weight in enumerate(weights):
        if isinstance(weight, bool) or not isinstance(weight, Real | Decimal):
            raise InputError(
                "edge ",
                Row(row),
                f", from {endpoints[2 * row]!r} to {endpoints[2 * row + 1]!r}, has the weight "
                f"{weight!r}, but a weight is a length, which must be a number",
            )
    return np.array(weights, float)


def _split_edges(edges: EdgesLike) -> tuple[list[Hashable], list[object]]:
    """Returns the two nodes of each edge in one list, and the weights if the edges have them."""
    if is_networkx_graph(edges):
        has_weights = any(weight is not None for *_, weight in edges.edges(data="weight"))
        # As in networkx's algorithms, the default weight is 1.
        edges = edges.edges(data="weight", default=1) if has_weights else edges.edges()
    elif is_data_frame(edges):
        edges = edges.itertuples(index=False, name=None)
    elif is_polars_frame(edges):
        edges = edges.iter_rows()
    check_not_lazy("edges", edges)
    if isinstance(edges, str | bytes) or not isinstance(edges, Iterable):
        raise InputError(
            Parameter("edges"), f" must be pairs of nodes or a networkx graph, got {edges!r}"
        )
    endpoints: list[Hashable] = []
    weights: list[object] = []
    for row, edge in enumerate(to_list(edges)):
        values = to_list(edge) if isinstance(edge, tuple | list | np.ndarray) else []
        is_weighted = bool(weights) if row else len(values) == 3
        if len(values) != 2 + is_weighted:
            expected = "two nodes and a weight, as edge 0 is" if is_weighted else "a pair of nodes"
            raise InputError("edge ", Row(row), f" must be {expected}, got {edge!r}")
        endpoints += values[:2]
        weights += values[2:]
    for index, node in enumerate(endpoints):
        if type(node) in (str, int):
            continue
        if not isinstance(node, Hashable):
            raise InputError("edge ", Row(index // 2), f" has an unhashable node: {node!r}")
        if is_missing(node):
            raise InputError(
                "edge ",
                Row(index // 2),
                f" has a missing node, {node!r}. A root does not need an edge to a parent",
            )
    return endpoints, weights
