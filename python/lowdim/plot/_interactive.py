"""Interactive plots, as plotly figures and self-contained HTML pages."""

import html
import os
from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Literal

import numpy as np
from matplotlib.colors import to_hex
from numpy.typing import ArrayLike, NDArray

from lowdim._utils.optional_dependencies import require_extra
from lowdim._utils.typing import EdgesLike, FloatArray
from lowdim._validation.edges import to_list
from lowdim.plot._colors import (
    MAX_LEGEND_CLASSES,
    MISSING_COLOR,
    NOISE_NAME,
    Classes,
    Coloring,
    make_palette,
    parse_labels,
)
from lowdim.plot._html_files import DOCTYPE, check_html_target, write_html
from lowdim.plot._poincare_view import build_ball_view
from lowdim.plot._style import add_jitter, check_embedding, get_draw_order, get_marker_size

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_CONFIG = {"scrollZoom": True, "displaylogo": False, "showSendToCloud": False, "responsive": True}
_PAGE_TEMPLATE = """{doctype}
<html lang="en"><head><meta charset="utf-8"><title>{title}</title>
<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">
<style>html, body {{ height: 100%; margin: 0; overflow: hidden }}</style></head>
<body>{plot}</body></html>
"""
type _Trace = dict[str, object]


def interactive(
    embedding: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    path: str | os.PathLike[str] | None = None,
    ids: Iterable[Hashable] | None = None,
    title: str = "",
    disk: bool = False,
    edges: EdgesLike | None = None,
    center: Hashable | None = None,
    radius_scale: float | Literal["auto"] = 1.0,
    noise_label: Hashable = None,
) -> Figure:
    """Plot an embedding as an interactive plotly figure, which notebooks display.

    Scroll to zoom, drag to pan, and hover over a point for its id and label. A click in the legend
    hides a class, and a double click isolates it.

    Parameters
    ----------
    embedding : array-like of shape (n_samples, n_components)
        The coordinates, in 1, 2 or 3 dimensions. A 1-D embedding gets random vertical jitter.
    labels : array-like of shape (n_samples,), default=None
        The values that color the samples. Fractions and counts use a colormap, and other labels get
        one color per class. Missing labels are gray.
    path : str, path-like or None, default=None
        The output path of a self-contained HTML page, which works offline. None writes no file.
    ids : iterable of length n_samples, default=None
        The name of each sample. None means the indices.
    title : str, default=""
        The title of the figure and the page.
    disk : bool, default=False
        Whether the points are in the Poincaré disk or ball. `edges`, `center` and `radius_scale`
        require it.
    edges : iterable of tuples, data frame or networkx graph, default=None
        The pairs of `ids` to connect by geodesics.
    center : hashable, default=None
        The id of the sample to move to the origin, by a Möbius translation.
    radius_scale : float or "auto", default=1.0
        Scales each hyperbolic distance from the origin, after the translation. "auto" makes every
        level visible.
    noise_label : hashable, default=None
        The label of the samples that are in no cluster, such as -1 for `HDBSCAN`. They are gray.

    Returns
    -------
    plotly.graph_objects.Figure
        The figure, which contains the coordinates, `ids` and `labels`.

    See Also
    --------
    lowdim.plot.explore : An HTML page with search, selection and several columns.

    Examples
    --------
    >>> from lowdim import plot
    >>> figure = plot.interactive([[0, 0], [1, 0], [5, 5]], ["cat", "cat", "dog"])
    >>> [trace.name for trace in figure.data if trace.showlegend]
    ['cat', 'dog']
    """
    require_extra("plot", "plotly")
    import plotly.graph_objects as go
    import plotly.io

    points = check_embedding(embedding)
    sample_count, dims = points.shape
    names = list(range(sample_count)) if ids is None else to_list(ids)
    if len(names) != sample_count:
        raise ValueError(f"ids has {len(names)} values for {sample_count} samples")
    if path is not None:
        check_html_target(path)
    coloring = parse_labels(labels, sample_count, noise_label)
    lines = []
    if disk and dims > 1:
        view = build_ball_view(points, names, edges, center, radius_scale, vertex_count=300_000)
        points = view.points
        lines = [
            _make_line_trace(view.geodesics, "#ccc"),
            _make_line_trace(_make_boundary_circles(dims), "#666"),
        ]
    elif disk or edges is not None or center is not None or radius_scale != 1:
        raise ValueError(
            "edges, center and radius_scale require disk=True, and a 2-D or 3-D embedding"
        )

    hover_texts = np.array([_escape_text(name) for name in names], dtype=object)
    traces = lines + _make_marker_traces(add_jitter(points), coloring, hover_texts)
    figure_spec = {
        "data": traces,
        "layout": _make_layout(dims, title, isinstance(coloring, Classes)),
    }
    figure = go.Figure(figure_spec)
    if path is not None:
        plot_html = plotly.io.to_html(figure, _CONFIG, full_html=False, div_id="map")
        document = _PAGE_TEMPLATE.format(
            doctype=DOCTYPE, title=html.escape(title or "lowdim"), plot=plot_html
        )
        write_html(path, document)
    return figure


def _escape_text(value: object) -> str:
    """Escapes `value`, because plotly interprets HTML tags in all text."""
    return html.escape(str(value), quote=False)


def _make_trace(points: FloatArray, **settings: object) -> _Trace:
    trace_type = "scatter3d" if points.shape[1] == 3 else "scattergl"
    axes = dict(zip("xyz", np.ascontiguousarray(points.T), strict=False))
    return {"type": trace_type, "showlegend": False, **axes, **settings}


def _make_line_trace(curves: FloatArray, color: str) -> _Trace:
    nan_separated = np.pad(curves, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)
    points = nan_separated.reshape(-1, curves.shape[2]).astype(np.float32)
    return _make_trace(points, mode="lines", line={"color": color, "width": 1}, hoverinfo="skip")


def _make_boundary_circles(dims: int) -> FloatArray:
    angles = np.linspace(0, 2 * np.pi, 720)
    circle = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])[:, :dims]
    return np.array([np.roll(circle, shift, axis=1) for shift in range(1 if dims == 2 else 3)])


def _make_marker_traces(
    points: FloatArray, coloring: Coloring, hover_texts: NDArray[np.object_]
) -> list[_Trace]:
    order = get_draw_order(len(points))
    size = (1.4 if points.shape[1] == 2 else 0.7) * np.sqrt(get_marker_size(len(points))) + 1

    def make_markers(
        indices: NDArray[np.intp], marker: Mapping[str, object], **settings: object
    ) -> _Trace:
        trace_style = {"mode": "markers", "marker": {"size": size, **marker}, "hoverinfo": "text"}
        return _make_trace(
            points[indices], hovertext=hover_texts[indices], **trace_style, **settings
        )

    if coloring is None:
        return [make_markers(order, {"color": to_hex(make_palette(1)[0])})]
    if not isinstance(coloring, Classes):
        hover_texts = hover_texts + np.array(
            [f"<br>{value:.6g}" for value in coloring], dtype=object
        )
        is_finite = np.isfinite(coloring[order])
        scale = {"color": coloring[order[is_finite]], "colorscale": "Viridis", "showscale": True}
        return [
            make_markers(order[~is_finite], {"color": to_hex(MISSING_COLOR)}),
            make_markers(order[is_finite], scale),
        ]

    missing_name = NOISE_NAME if coloring.has_noise else "(missing)"
    names = np.array([*map(_escape_text, coloring.names), missing_name], dtype=object)
    colors = np.array([to_hex(color) for color in coloring.colors])
    codes = coloring.codes % len(names)
    hover_texts = hover_texts + "<br>" + names[codes]
    if len(coloring.names) > MAX_LEGEND_CLASSES:
        return [make_markers(order, {"color": colors[codes[order]]})]
    # The legend hides whole traces, so each class needs separate ones. They are interleaved in
    # layers so that no class occludes another.
    layer_count = 1 if points.shape[1] == 3 else np.clip(60 // len(names), 2, 6)
    member_indices = {code: order[codes[order] == code] for code in np.unique(codes)}
    return [
        make_markers(
            indices[layer::layer_count],
            {"color": colors[code]},
            name=names[code],
            legendgroup=str(code),
            showlegend=layer == 0,
        )
        for layer in range(layer_count)
        for code, indices in member_indices.items()
        if len(indices) > layer
    ]


def _make_layout(dims: int, title: str, show_legend: bool) -> Mapping[str, object]:
    hidden_axis = {"visible": False}
    unlabeled_axis = {
        "showticklabels": False,
        "title": "",
        "showspikes": False,
        "gridcolor": "#eee",
    }
    layout_2d = {
        "xaxis": hidden_axis,
        "yaxis": hidden_axis | ({"scaleanchor": "x"} if dims == 2 else {}),
        "dragmode": "pan",
    }
    layout_3d = {
        "scene": {
            "aspectmode": "data",
            "xaxis": unlabeled_axis,
            "yaxis": unlabeled_axis,
            "zaxis": unlabeled_axis,
        }
    }
    return (layout_3d if dims == 3 else layout_2d) | {
        "template": "none",
        "title": {"text": _escape_text(title)},
        "margin": {"l": 10, "r": 10, "b": 10, "t": 50},
        # This button uploads the data. Unlike a config, the layout is part of the figure.
        "modebar": {"remove": ["sendChartToCloud"]},
        "hovermode": "closest",
        "showlegend": show_legend,
        "legend": {"itemsizing": "constant", "tracegroupgap": 0},
    }
