"""Plots of clusterings: scores against k or the resolution, silhouettes and dendrograms."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from lowdim._validation.arrays import to_float64
from lowdim.cluster._agglomerative import AgglomerativeClustering
from lowdim.cluster._sweep import ClusterSweep, ResolutionSweep
from lowdim.plot._colors import get_sorted_classes, make_palette
from lowdim.plot._style import get_or_create_axes, set_literal_ticks

_MAX_TICKS = 100
_MAX_RESOLUTION_TICKS = 12


def scores(
    sweeps: ClusterSweep | Sequence[ClusterSweep] | ResolutionSweep,
    score: str | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Plot a score against the number of clusters or the resolution, and circle the best one.

    Parameters
    ----------
    sweeps : ClusterSweep, list of ClusterSweep, or ResolutionSweep
        The result of `sweep_clusters` or `sweep_resolutions`.
    score : str or None, default=None
        A key of the sweep's `scores`, or "n_clusters" for resolutions. None means "silhouette" for
        numbers of clusters. For resolutions, it means "adjusted_rand" if the sweep has it, or else
        "n_clusters".
    ax : Axes or None, default=None
        The matplotlib axes to draw on. None creates a new figure.

    Returns
    -------
    Axes
        The matplotlib axes of the plot.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lowdim import KMeans, plot, sweep_clusters
    >>> ax = plot.scores(sweep_clusters(KMeans(random_state=0), load_iris().data, range(2, 6)))
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('clusters', 'silhouette')
    """
    if isinstance(sweeps, ResolutionSweep):
        return _plot_resolutions(sweeps, score, ax)
    score = score or "silhouette"
    sweeps = sweeps if isinstance(sweeps, Sequence) else [sweeps]
    for sweep in sweeps:
        if score not in sweep.scores:
            raise ValueError(f"score must be one of {list(sweep.scores)}, got {score!r}")
    ax = get_or_create_axes(ax)
    for sweep in sweeps:
        order = np.argsort(sweep.ks)
        ks, values = sweep.ks[order], sweep.scores[score][order]
        (line,) = ax.plot(ks, values, marker=".", label=sweep.name)
        is_best = ks == sweep.best_k.get(score)
        ax.scatter(
            ks[is_best], values[is_best], s=130, facecolors="none", edgecolors=line.get_color()
        )
    ax.set(xlabel="clusters", ylabel=score.replace("_", " "))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(frameon=False)
    return ax


def _plot_resolutions(sweep: ResolutionSweep, score: str | None, ax: Axes | None) -> Axes:
    series = {"n_clusters": sweep.n_clusters, **sweep.scores}
    score = score or ("adjusted_rand" if "adjusted_rand" in series else "n_clusters")
    if score not in series:
        raise ValueError(f"score must be one of {list(series)}, got {score!r}")
    ax = get_or_create_axes(ax)
    order = np.argsort(sweep.resolutions)
    resolutions, values = sweep.resolutions[order], series[score][order]
    (line,) = ax.plot(resolutions, values, marker=".")
    # The other series are monotonic in the resolution, so their maximum is not a choice.
    if score == "adjusted_rand":
        best = values.argmax()
        ax.scatter(resolutions[best], values[best], s=130, fc="none", ec=line.get_color())
    # Resolutions usually form a geometric or an arithmetic progression.
    if resolutions[0] > 0 and np.median(resolutions) < 0.9 * resolutions[[0, -1]].mean():
        ax.set_xscale("log")
        ax.minorticks_off()
    ticks = slice(None, None, math.ceil(len(order) / _MAX_RESOLUTION_TICKS))
    ax.set_xticks(resolutions[ticks], [f"{value:.3g}" for value in resolutions[ticks]])
    ax.set(xlabel="resolution", ylabel=score.removeprefix("n_").replace("_", " "))
    if score == "n_clusters":
        ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        top_axis = ax.secondary_xaxis("top", xlabel="clusters")
        top_axis.set_ticks(resolutions[ticks], map(str, sweep.n_clusters[order][ticks]))
        top_axis.minorticks_off()
    return ax


def silhouette(values: ArrayLike, labels: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Plot the sorted silhouette coefficients of each cluster, and their overall mean.

    Parameters
    ----------
    values : array-like of shape (n_samples,)
        The coefficients, from `lowdim.metrics.silhouette_samples`.
    labels : array-like of shape (n_samples,)
        The cluster of each sample.
    ax : Axes or None, default=None
        The matplotlib axes to draw on. None creates a new figure.

    Returns
    -------
    Axes
        The matplotlib axes of the plot.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lowdim import metrics, plot
    >>> X, y = load_iris(return_X_y=True)
    >>> ax = plot.silhouette(metrics.silhouette_samples(X, y), y)
    >>> [text.get_text() for text in ax.get_yticklabels()]
    ['0', '1', '2']
    """
    values, labels = to_float64(values), np.asarray(labels, dtype=object)
    if values.ndim != 1 or labels.shape != values.shape:
        raise ValueError(
            f"values and labels must be 1-D, of equal size, got {values.shape} and {labels.shape}"
        )
    ax = get_or_create_axes(ax)
    classes = get_sorted_classes(labels)
    gap = max(1, len(values) / (8 * len(classes)))
    offset, tick_positions = 0.0, []
    for label, color in zip(classes, make_palette(len(classes)), strict=True):
        cluster_values = np.sort(values[labels == label])[::-1]
        ax.stairs(
            cluster_values,
            offset + np.arange(len(cluster_values) + 1),
            orientation="horizontal",
            fill=True,
            color=color,
        )
        tick_positions.append(offset + len(cluster_values) / 2)
        offset += len(cluster_values) + gap
    ax.axvline(values.mean(), color="black", linestyle="--", linewidth=1)
    tick_slice = slice(None) if len(classes) <= _MAX_TICKS else slice(0)
    set_literal_ticks(ax.yaxis, tick_positions[tick_slice], classes[tick_slice])
    ax.set(xlabel="silhouette", ylabel="cluster", ylim=(offset, -gap))
    return ax


def dendrogram(
    model: AgglomerativeClustering,
    *,
    leaves: int | None = 50,
    labels: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the dendrogram of a hierarchical clustering, colored by cluster.

    Parameters
    ----------
    model : AgglomerativeClustering
        The fitted model.
    leaves : int or None, default=50
        The maximum number of leaves to draw. A leaf of several samples is labeled with their count.
        None draws every sample.
    labels : array-like of shape (n_samples,), default=None
        Names for the leaves that are single samples. None means the sample indices.
    ax : Axes or None, default=None
        The matplotlib axes to draw on. None creates a new figure.

    Returns
    -------
    Axes
        The matplotlib axes of the plot.

    Examples
    --------
    >>> from lowdim import AgglomerativeClustering, plot
    >>> model = AgglomerativeClustering().fit([[0], [1], [10], [14]])
    >>> ax = plot.dendrogram(model, leaves=3, labels=["a", "b", "c", "d"])
    >>> [text.get_text() for text in ax.get_xticklabels()]
    ['(2)', 'c', 'd']
    """
    check_is_fitted(model)
    linkage, sample_count = model.linkage_matrix_, model.n_leaves_
    names = np.arange(sample_count) if labels is None else np.asarray(labels, dtype=object)
    if names.shape != (sample_count,):
        raise ValueError(f"labels must have shape ({sample_count},), got {names.shape}")
    if leaves is not None and leaves < 2:
        raise ValueError(f"leaves must be at least 2, got {leaves}")
    children = model.children_.tolist()
    first_drawn_merge = sample_count - min(leaves or sample_count, sample_count)

    # As in SciPy, node `sample_count + merge` is the cluster that `merge` creates. A depth-first
    # traversal from the root gives the drawn leaves from left to right.
    leaf_nodes, stack = [], [2 * sample_count - 2]
    while stack:
        node = stack.pop()
        if node >= sample_count + first_drawn_merge:
            stack += children[node - sample_count][::-1]
        else:
            leaf_nodes.append(node)
    # Each node's cluster, or -1 above the cut.
    node_clusters = model.labels_.tolist()
    for merge, (left, _) in enumerate(children):
        node_clusters.append(
            node_clusters[left] if merge < sample_count - model.n_clusters_ else -1
        )

    positions = {leaf: (float(index), 0.0) for index, leaf in enumerate(leaf_nodes)}
    lines, line_clusters = [], []
    for merge in range(first_drawn_merge, sample_count - 1):
        height = linkage[merge, 2]
        center = sum(positions[child][0] for child in children[merge]) / 2
        positions[sample_count + merge] = (center, height)
        for child in children[merge]:
            lines.append([positions[child], (positions[child][0], height), (center, height)])
            line_clusters.append(node_clusters[child])
    colors = np.vstack([make_palette(model.n_clusters_), (0.3, 0.3, 0.3)])

    ax = get_or_create_axes(ax)
    ax.add_collection(LineCollection(lines, colors=colors[line_clusters], linewidths=1.2))
    ax.set(xlim=(-1, len(leaf_nodes)), ylim=(0, 1.05 * linkage[:, 2].max() or 1), ylabel="distance")
    labeled_leaves = leaf_nodes if len(leaf_nodes) <= _MAX_TICKS else []
    tick_labels = [
        names[leaf] if leaf < sample_count else f"({linkage[leaf - sample_count, 3]:.0f})"
        for leaf in labeled_leaves
    ]
    set_literal_ticks(
        ax.xaxis, range(len(labeled_leaves)), tick_labels, rotation=90, fontsize="x-small"
    )
    return ax
