"""The icicle plot of HDBSCAN's condensed tree."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from sklearn.utils.validation import check_is_fitted

from lowdim._utils.typing import Float64Array
from lowdim.cluster._hdbscan import HDBSCAN, CondensedTree
from lowdim.plot._colors import MISSING_COLOR, make_palette
from lowdim.plot._style import TEXT_OUTLINE, get_or_create_axes

_MAX_NAMED_CLUSTERS = 50
_MAX_OUTLINE_STEPS = 200
# The horizontal space of a node, relative to its size.
_SPACING = 1.2


def condensed_tree(model: HDBSCAN, *, ax: Axes | None = None) -> Axes:
    """Plot the condensed tree of an HDBSCAN model, with the selected clusters in color.

    Density increases downward, and a branch's width is its sample count at that density. A branch's
    area is its stability, which the "eom" method maximizes.

    Parameters
    ----------
    model : HDBSCAN
        The fitted model.
    ax : Axes or None, default=None
        The matplotlib axes to draw on. None creates a new figure.

    Returns
    -------
    Axes
        The matplotlib axes of the plot.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lowdim import HDBSCAN, plot
    >>> ax = plot.condensed_tree(HDBSCAN(min_cluster_size=20).fit(load_iris().data))
    >>> [text.get_text() for text in ax.texts]  # the labels of the selected clusters
    ['0', '1']
    """
    check_is_fitted(model)
    tree = model.condensed_tree_
    # Duplicates persist to an infinite lambda, so they are drawn down to the bottom edge.
    lambdas = np.concatenate([tree.sample_lambdas, tree.birth_lambdas])
    lambda_limit = 1.05 * lambdas[np.isfinite(lambdas)].max() or 1.0
    centers = _compute_node_centers(tree)
    order = np.lexsort((tree.sample_lambdas, tree.sample_nodes))
    offsets = np.searchsorted(tree.sample_nodes[order], np.arange(1, len(centers)))
    node_lambdas = np.split(tree.sample_lambdas[order], offsets)
    outlines = [
        np.minimum(_make_outline(tree, node, center, exit_lambdas), [np.inf, lambda_limit])
        for node, (center, exit_lambdas) in enumerate(zip(centers, node_lambdas, strict=True))
    ]
    node_labels = np.full(len(centers), -1)
    node_labels[tree.cluster_nodes] = np.arange(model.n_clusters_)
    for node in range(1, len(centers)):
        node_labels[node] = max(node_labels[node], node_labels[tree.parents[node]])
    colors = np.vstack([make_palette(max(model.n_clusters_, 1)), MISSING_COLOR])[node_labels]
    links = [
        [(centers[parent], birth), (center, birth)]
        for parent, center, birth in zip(
            tree.parents[1:], centers[1:], tree.birth_lambdas[1:], strict=True
        )
    ]

    ax = get_or_create_axes(ax)
    ax.add_collection(
        PolyCollection(outlines, facecolors=colors, edgecolors=colors, linewidths=0.3)
    )
    ax.add_collection(LineCollection(links, colors="0.3", linewidths=0.6))
    for label, node in enumerate(tree.cluster_nodes[:_MAX_NAMED_CLUSTERS]):
        position = centers[node], tree.birth_lambdas[node]
        ax.text(*position, str(label), ha="center", va="top", path_effects=TEXT_OUTLINE)
    half_width = _SPACING * tree.sizes[0] / 2
    ax.set(xlim=(-half_width, half_width), ylim=(lambda_limit, 0), xticks=[])
    ax.set(xlabel="samples", ylabel="lambda (1 / distance)")
    return ax


def _compute_node_centers(tree: CondensedTree) -> Float64Array:
    """Centers each pair of siblings, which are consecutive nodes, below their parent."""
    centers = np.zeros(len(tree.parents))
    for left in range(1, len(centers), 2):
        offsets = _SPACING / 2 * np.array([-tree.sizes[left + 1], tree.sizes[left]])
        centers[left : left + 2] = centers[tree.parents[left]] + offsets
    return centers


def _make_outline(
    tree: CondensedTree, node: int, center: float, exit_lambdas: Float64Array
) -> Float64Array:
    """The polygon of a node. `exit_lambdas` are its samples', ascending."""
    exit_counts = np.arange(0, len(exit_lambdas), len(exit_lambdas) // _MAX_OUTLINE_STEPS + 1)
    lambdas = [tree.birth_lambdas[node], *exit_lambdas[exit_counts], tree.death_lambdas[node]]
    half_widths = (tree.sizes[node] - np.append(exit_counts, len(exit_lambdas))) / 2
    right_side = np.column_stack([np.repeat(half_widths, 2), np.repeat(lambdas, 2)[1:-1]])
    outline = np.vstack([right_side, right_side[::-1] * [-1, 1]])
    outline[:, 0] += center
    return outline
