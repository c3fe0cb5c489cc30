"""The static plot of the Poincaré disk."""

from collections.abc import Hashable, Iterable
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Circle
from numpy.typing import ArrayLike

from lowdim import poincare
from lowdim._utils.typing import EdgesLike, FloatArray, Int64Array
from lowdim._validation.edges import encode_edges, get_node_indices
from lowdim._validation.parameters import is_auto
from lowdim.plot._branches import count_descendants, find_spanning_forest, label_branches
from lowdim.plot._centering import choose_centering_scales
from lowdim.plot._colors import Classes, make_palette
from lowdim.plot._poincare_view import build_ball_view, choose_radius_scale, scale_radii
from lowdim.plot._reference import check_reference, parse_label_pair
from lowdim.plot._scatter import scatter
from lowdim.plot._style import check_embedding, get_marker_size
from lowdim.plot._text_layout import TextLayout

_EDGE_VERTEX_COUNT = 1_500_000
_MAX_VECTOR_EDGES = 2000
_EDGE_COLOR = (0.45, 0.45, 0.45)


def disk(
    embedding: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    nodes: Iterable[Hashable] | None = None,
    edges: EdgesLike | None = None,
    annotate: Iterable[Hashable] = (),
    center: Hashable | None = None,
    radius_scale: float | Literal["auto"] = "auto",
    reference: ArrayLike | None = None,
    ax: Axes | None = None,
    legend: bool = True,
    names: bool = False,
    **style: Any,
) -> Axes:
    """Plot an embedding in the Poincaré disk, with its edges as geodesics.

    Parameters
    ----------
    embedding : array-like of shape (n_samples, 2)
        Points of the disk, with norms below 1.
    labels : array-like of shape (n_samples,), default=None
        The values that color the samples. Fractions and counts use a colormap, and other labels get
        one color per class. Missing labels are gray. With `edges`, None colors the nodes by branch.
    nodes : iterable of length n_samples, default=None
        Each sample's name, such as `nodes_` of a `PoincareEmbedding`. None means the indices.
    edges : iterable of tuples, data frame or networkx graph, default=None
        The pairs of `nodes` to connect.
    annotate : iterable of nodes, default=()
        The nodes to label with their names, in order of priority. A name that has no free position
        is hidden.
    center : hashable, default=None
        The node to move to the origin, by a Möbius translation.
    radius_scale : float or "auto", default="auto"
        Scales each hyperbolic distance from the origin. A value below 1 moves deep levels away from
        the boundary, and "auto" makes every level visible, and the subtree of `center`. 1 draws the
        true disk.
    reference : array-like of shape (n_reference_samples, 2), default=None
        The embedding of the training data, which is drawn faded under the samples.
    ax : Axes or None, default=None
        The matplotlib axes to draw on. None creates a new figure.
    legend : bool, default=True
        Whether to add the colorbar, or the legend of up to 150 classes.
    names : bool, default=False
        Whether to write the names of up to 50 classes on their clusters.
    **style : dict
        Passed to `scatter`: `legend_title`, `noise_label`, `categorical`, `reference_labels`, and
        options of `Axes.scatter` such as `s` or `cmap`.

    Returns
    -------
    Axes
        The matplotlib axes of the plot.

    Examples
    --------
    >>> from lowdim import PoincareEmbedding, plot
    >>> edges = [("cat", "feline"), ("lion", "feline"), ("feline", "mammal"), ("dog", "mammal")]
    >>> model = PoincareEmbedding(2, random_state=0).fit(edges)
    >>> ax = plot.disk(model.embedding_, nodes=model.nodes_, edges=edges, annotate=["cat"])
    >>> ax.get_legend().get_title().get_text()
    'branch'
    """
    points = check_embedding(embedding)
    if points.shape[1] != 2:
        raise ValueError(f"embedding must have shape (n_samples, 2), got shape {points.shape}")
    node_names = build_ball_view(points, nodes, None, None, 1, vertex_count=0).names
    annotated_nodes = [annotate] if isinstance(annotate, str) else annotate
    annotated_indices = get_node_indices("annotate", annotated_nodes, node_names).tolist()
    pairs = np.empty((0, 2), np.int64) if edges is None else encode_edges(edges, node_names)[0]
    layers = [points] if reference is None else [points, check_reference(reference, 2)]
    if center is not None:
        (center_index,) = get_node_indices("center", [center], node_names)
        if is_auto(radius_scale) and len(pairs):
            min_scale = choose_radius_scale("auto", poincare.radius(points))
            scale = choose_centering_scales(points, pairs, min_scale)[center_index]
            layers = [scale_radii(layer, scale) for layer in layers]
        layers = [poincare.mobius_add(-layers[0][[center_index]], layer) for layer in layers]
    # The reference, if there is one, has the same scale as in its own plot.
    scale = choose_radius_scale(radius_scale, poincare.radius(layers[-1]))
    layers = [scale_radii(layer, scale) for layer in layers]
    points, reference = layers[0], None if reference is None else layers[1]

    top_indices: list[int] = []
    if len(pairs):
        style.setdefault("s", get_marker_size(5 * len(points)))
        if labels is None and not {"c", "color"} & style.keys():
            labels, top_indices = label_branches(pairs, node_names)
            style.setdefault("legend_title", "branch")
            if nodes is None or names:
                top_indices = []
    ax = scatter(points, labels, ax=ax, legend=legend, names=names, reference=reference, **style)
    ax.add_patch(Circle((0, 0), 1, fill=False, color="0.4", linewidth=0.8, zorder=0))
    if len(pairs):
        _draw_edges(ax, points, pairs, _get_node_colors(labels, len(points), style))
    layout = TextLayout.get_or_create(ax)
    for index in dict.fromkeys(annotated_indices + top_indices):
        weight = "bold" if index in top_indices else "normal"
        layout.add_name(node_names[index], points[index], is_node=True, size="small", weight=weight)
    ax.set(xlim=(-1.03, 1.03), ylim=(-1.03, 1.03))
    ax.set_axis_off()
    return ax


def _get_node_colors(
    labels: ArrayLike | None, node_count: int, style: dict[str, Any]
) -> FloatArray:
    """Returns the color of each node's class, or the neutral edge color if it has none."""
    reference_labels, noise_label, categorical = map(
        style.get, ("reference_labels", "noise_label", "categorical")
    )
    classes = parse_label_pair(
        reference_labels, None, labels, node_count, noise_label, categorical
    )[1]
    if not isinstance(classes, Classes):
        return np.tile(_EDGE_COLOR, (node_count, 1))
    palette = make_palette(len(classes.names), style.get("cmap"))
    return np.vstack([palette, _EDGE_COLOR])[classes.codes]


def _draw_edges(ax: Axes, points: FloatArray, pairs: Int64Array, node_colors: FloatArray) -> None:
    """Draws geodesics between the scaled points, with emphasis on those above large subtrees.

    The true geodesics between deep nodes pass close to the origin, where they would all overlap.
    """
    sizes = count_descendants(*find_spanning_forest(pairs, len(points)))
    children = np.where(sizes[pairs[:, 0]] <= sizes[pairs[:, 1]], *pairs.T)
    importance = np.sqrt(sizes[children] / len(points))
    fractions = np.linspace(0, 1, np.clip(_EDGE_VERTEX_COUNT // len(pairs), 8, 50))
    arcs = poincare.geodesic(points[pairs[:, :1]], points[pairs[:, 1:]], fractions)
    # The opacity falls with the total length of the edges, and in the fan of edges around a hub.
    total_length = np.linalg.norm(np.diff(arcs, axis=1), axis=2).sum()
    fan_sizes = np.bincount(pairs.ravel())[pairs].max(axis=1)
    opacities = np.minimum(6 / np.sqrt(total_length + 1), 3 / np.sqrt(fan_sizes))
    opacities = np.clip(np.maximum(opacities, 3 * importance), 0.03, 0.8)
    lines = LineCollection(
        list(arcs),
        colors=np.column_stack([node_colors[children], opacities]),
        linewidths=0.3 + 2 * importance,
        zorder=0.5,
        rasterized=len(pairs) > _MAX_VECTOR_EDGES,
    )
    ax.add_collection(lines)
