"""The static scatter plot of an embedding."""

import math
from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from mpl_toolkits.mplot3d import Axes3D
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from lowdim._utils.typing import FloatArray
from lowdim.plot._cluster_names import find_label_positions
from lowdim.plot._colors import MAX_LEGEND_CLASSES, MISSING_COLOR, NOISE_NAME, Classes, Coloring
from lowdim.plot._raster_scatter import RasterScatter
from lowdim.plot._reference import (
    UNLABELED_COLOR,
    check_reference,
    fade_colors,
    parse_label_pair,
)
from lowdim.plot._style import (
    add_jitter,
    check_embedding,
    get_draw_order,
    get_marker_size,
    set_literal_text,
)
from lowdim.plot._text_layout import TextLayout

if TYPE_CHECKING:
    from lowdim.decomposition._pca import PCA

_MAX_LEGEND_ROWS = 25
_MAX_MARKERS = 100_000
_MAX_OUTLINED_MARKERS = 5000
_OUTLINE_OPTIONS = {"edgecolor", "edgecolors", "ec", "linewidth", "linewidths", "lw"}
_RARE_FRACTION = 0.001
_RARE_MARKER_SIZE = 8

type _ColorScale = Classes | ScalarMappable | None


def scatter(
    embedding: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
    legend: bool = True,
    legend_title: str | None = None,
    names: bool = True,
    noise_label: Hashable = None,
    categorical: bool | None = None,
    reference: ArrayLike | None = None,
    reference_labels: ArrayLike | None = None,
    pca: PCA | None = None,
    **style: Any,
) -> Axes:
    """Plot a 1-D, 2-D or 3-D embedding, in random order so that no class occludes another.

    Parameters
    ----------
    embedding : array-like of shape (n_samples, n_components)
        The coordinates, in 1, 2 or 3 dimensions. A 1-D embedding gets random vertical jitter.
    labels : array-like of shape (n_samples,), default=None
        The values that color the samples. Fractions and counts use a colormap, and other labels get
        one color per class. Missing labels are gray.
    ax : Axes or None, default=None
        The matplotlib axes to draw on. None creates a new figure.
    legend : bool, default=True
        Whether to add the colorbar, or the legend of up to 150 classes.
    legend_title : str or None, default=None
        The title of the legend or colorbar. None means the name of `labels` if it is a Series.
    names : bool, default=True
        Whether to write the names of up to 50 classes on their clusters, or beside those that they
        would hide. A class that overlaps others is not labeled.
    noise_label : hashable, default=None
        The label of the samples that are in no cluster, such as -1 for `HDBSCAN`. They are gray.
    categorical : bool or None, default=None
        Whether `labels` are classes. If None, it is inferred, for integers from their histogram.
    reference : array-like of shape (n_reference_samples, n_components), default=None
        The embedding of the training data, which is drawn faded under the samples.
    reference_labels : array-like of shape (n_reference_samples,), default=None
        The labels of the training data. Each label keeps the color that it has in their own plot.
    pca : PCA or None, default=None
        The fitted model that computed `embedding`, whose explained variance ratios label the axes.
    **style : dict
        Passed to `Axes.scatter`, such as `s` or `alpha`. `cmap` also applies to classes. Any option
        except `cmap`, `norm`, `vmin` and `vmax` makes a million points slow to draw.

    Returns
    -------
    Axes
        The matplotlib axes of the plot.

    See Also
    --------
    lowdim.plot.explore : An interactive HTML page with search and selection.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from lowdim import PCA, plot
    >>> iris = load_iris()
    >>> pca = PCA(2).fit(iris.data)
    >>> ax = plot.scatter(pca.transform(iris.data), iris.target_names[iris.target], pca=pca)
    >>> ax.get_xlabel()
    'PC 1 (92.5% of the variance)'
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['setosa', 'versicolor', 'virginica']
    """
    points = check_embedding(embedding)
    sample_count, dims = points.shape
    reference_points = None if reference is None else check_reference(reference, dims)
    axis_labels = {} if pca is None else _make_axis_labels(pca, dims)
    if categorical is None and any(style.get(key) is not None for key in ("norm", "vmin", "vmax")):
        categorical = False
    reference_coloring, coloring = parse_label_pair(
        reference_labels, reference_points, labels, sample_count, noise_label, categorical
    )
    if ax is None:
        projection = {"projection": "3d"} if dims == 3 else {}
        ax = plt.subplots(figsize=(8, 7), layout="compressed", subplot_kw=projection)[1]
    if (ax.name == "3d") != (dims == 3):
        raise ValueError(f"ax must {'' if dims == 3 else 'not '}be 3-D for a {dims}-D embedding")

    scale = _pop_color_scale(coloring if reference_coloring is None else reference_coloring, style)
    if legend and scale is not None:
        named_labels = reference_labels if labels is None else labels
        title = getattr(named_labels, "name", None) if legend_title is None else legend_title
        _add_legend(ax, scale, "" if title is None else str(title))

    order = get_draw_order(sample_count)
    points = add_jitter(points)[order]
    for name in ("c", "s", "alpha"):
        if np.shape(style.get(name, 0))[:1] == (sample_count,):
            style[name] = np.asarray(style[name])[order]
    if reference_points is not None:
        reference_order = get_draw_order(len(reference_points))
        reference_points = add_jitter(reference_points)[reference_order]
        _draw_reference(
            ax, reference_points, _map_colors(reference_coloring, scale, reference_order)
        )
        if sample_count <= _MAX_OUTLINED_MARKERS and not _OUTLINE_OPTIONS & style.keys():
            style |= {"edgecolors": "black", "linewidths": 0.5}
    colors = _map_colors(coloring, scale, order)
    if colors is None and reference_coloring is not None and reference_points is not None:
        colors = to_rgba_array(UNLABELED_COLOR).repeat(sample_count, 0)
    _draw_points(ax, points, colors, style)
    if isinstance(coloring, Classes) and colors is not None and not style:
        _enlarge_rare_classes(ax, points, colors, coloring.codes[order])

    if dims > 1:
        ax.set_aspect("equal")
    ax.set(**axis_labels)
    axes = "xyz"[: points.shape[1]]
    ax.set(**{f"{axis}ticks": [] for axis in axes if f"{axis}label" not in axis_labels})
    positions: dict[str, FloatArray] = {}
    for layer_points, layer_coloring in [
        (reference_points, reference_coloring),
        (points, coloring),
    ]:
        if layer_points is not None and isinstance(layer_coloring, Classes):
            classes = layer_coloring.select_samples(get_draw_order(len(layer_points)))
            TextLayout.get_or_create(ax).protect_classes(layer_points, classes.codes)
            # The reference's positions take precedence.
            positions = (find_label_positions(layer_points, classes) if names else {}) | positions
    _add_class_names(ax, positions)
    return ax


def _make_axis_labels(pca: PCA, dims: int) -> dict[str, str]:
    check_is_fitted(pca)
    ratios = pca.explained_variance_ratio_
    if len(ratios) < dims:
        raise ValueError(f"pca has {len(ratios)} components, but embedding has {dims} columns")
    return {
        f"{axis}label": f"PC {index + 1} ({ratios[index]:.1%} of the variance)"
        for index, axis in enumerate("xyz"[:dims])
    }


def _pop_color_scale(coloring: Coloring, style: dict[str, Any]) -> _ColorScale:
    """Returns the scale for `coloring`, and removes its options from `style`."""
    if coloring is None:
        return None
    cmap, norm, vmin, vmax = (style.pop(key, None) for key in ("cmap", "norm", "vmin", "vmax"))
    if isinstance(coloring, Classes):
        return replace(coloring, cmap=cmap)
    scale = ScalarMappable(norm, plt.get_cmap(cmap).with_extremes(bad=MISSING_COLOR))
    scale.set_clim(vmin, vmax)
    scale.norm.autoscale_None(np.ma.masked_invalid(coloring))
    return scale


def _map_colors(
    coloring: Coloring, scale: _ColorScale, order: NDArray[np.intp]
) -> FloatArray | None:
    """Returns the RGBA colors of the samples in `order`, or None if they have no labels."""
    if isinstance(coloring, Classes) and isinstance(scale, Classes):
        return to_rgba_array(scale.colors)[coloring.codes[order]]
    if isinstance(coloring, np.ndarray) and isinstance(scale, ScalarMappable):
        return scale.to_rgba(np.ma.masked_invalid(coloring[order]))
    return None


def _draw_reference(ax: Axes, points: FloatArray, colors: FloatArray | None) -> None:
    if colors is None:
        colors = to_rgba_array(MISSING_COLOR).repeat(len(points), 0)
    _draw_points(ax, points, fade_colors(colors), {})
    if isinstance(ax, Axes3D):
        # Otherwise the set of points that is nearer to the camera is drawn last.
        ax.computed_zorder = False


def _draw_points(
    ax: Any, points: FloatArray, colors: FloatArray | None, style: dict[str, Any]
) -> None:
    """`ax` is an `Axes` or an `Axes3D`, whose `scatter` takes one more coordinate."""
    if len(points) > _MAX_MARKERS and not style:
        if colors is None:
            colors = to_rgba_array("C0").repeat(len(points), 0)
        ax.add_artist(RasterScatter(ax, points, colors))
        # Two invisible corners of the bounding box set the axis limits.
        ax.scatter(*np.transpose([points.min(axis=0), points.max(axis=0)]), s=0)
        return
    defaults = {"s": get_marker_size(len(points)), "linewidths": 0, "rasterized": True}
    ax.scatter(*points.T, **defaults | style | ({} if colors is None else {"c": colors}))


def _enlarge_rare_classes(
    ax: Axes, points: FloatArray, colors: FloatArray, codes: NDArray[np.intp]
) -> None:
    """Redraws the classes that the tiny markers of a large embedding would leave invisible."""
    marker_size = get_marker_size(len(points))
    is_rare = (codes >= 0) & (np.bincount(codes + 1)[codes + 1] < _RARE_FRACTION * len(points))
    # If the small classes are many, none of them is rare.
    if marker_size < _RARE_MARKER_SIZE and 0 < is_rare.mean() < 20 * _RARE_FRACTION:
        _draw_points(ax, points[is_rare], colors[is_rare], {"s": _RARE_MARKER_SIZE})


def _add_class_names(ax: Axes, positions: dict[str, FloatArray]) -> None:
    font_size = "medium" if sum(map(len, positions)) < 60 else "x-small"
    for name, position in positions.items():
        layout = TextLayout.get_or_create(ax)
        layout.add_name(name, position, is_node=False, size=font_size, weight="bold")


def _add_legend(ax: Axes, scale: Classes | ScalarMappable, title: str) -> None:
    # The label of a z axis is outside the axes.
    margin = 0.1 if isinstance(ax, Axes3D) else 0
    if isinstance(scale, ScalarMappable):
        colorbar = ax.figure.colorbar(scale, ax=ax, aspect=35, pad=margin + 0.02)
        set_literal_text([colorbar.ax.yaxis.label], [title])
        return
    names = scale.names + [NOISE_NAME] * scale.has_noise
    class_count = len(names)
    if not 0 < class_count <= MAX_LEGEND_CLASSES + scale.has_noise:
        return
    legend = ax.legend(
        [Line2D([], [], linestyle="", marker="o", color=c) for c in scale.colors[:class_count]],
        ["label"] * class_count,
        loc="center left",
        bbox_to_anchor=(1 + margin, 0.5),
        ncols=math.ceil(class_count / _MAX_LEGEND_ROWS),
        fontsize="medium" if class_count <= _MAX_LEGEND_ROWS else "x-small",
        frameon=False,
        title=title,
        title_fontproperties={"weight": "bold"},
        alignment="left",
        handlelength=1,
        columnspacing=1,
    )
    # Set the labels afterward, because matplotlib omits entries whose label starts with "_".
    set_literal_text([legend.get_title(), *legend.get_texts()], [title, *names])
