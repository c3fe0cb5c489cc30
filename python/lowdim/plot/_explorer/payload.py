"""Serializes the contents of the explorer. assets/payload.js is the reader.

The payload is JSON in which each large value is replaced by `{"dtype": ..., "deflated": ...}`: its
bytes, compressed by zlib and encoded as base64. Arrays are little-endian and byte-shuffled as in
HDF5, which puts their compressible high bytes side by side.
"""

import base64
import json
import zlib
from collections.abc import Hashable
from dataclasses import dataclass

import matplotlib as mpl
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lowdim._utils.typing import FloatArray, Int64Array
from lowdim.plot._centering import choose_centering_scales
from lowdim.plot._cluster_names import find_label_indices
from lowdim.plot._colors import MAX_LEGEND_CLASSES, MISSING_COLOR, NOISE_NAME, Classes, make_palette
from lowdim.plot._explorer.columns import Column, Table, format_cells
from lowdim.plot._explorer.embeddings import Embedding
from lowdim.plot._explorer.recall import Neighborhoods
from lowdim.plot._explorer.terms import ClusterName, TermIndex
from lowdim.plot._style import get_draw_order

# Browsers limit a string to about 500 million characters.
MAX_DATA_BYTES = 300_000_000
# The fraction of the values at each end that saturates the colormap.
_SATURATED_FRACTION = 0.005

type _Json = dict[str, object]


@dataclass
class Contents:
    title: str
    embeddings: list[Embedding]
    table: Table
    ids: list[Hashable] | None
    edges: Int64Array | None
    center_index: int | None
    neighborhoods: Neighborhoods | None


@dataclass
class _Buffer:
    # A NumPy dtype name, or "json".
    dtype: str
    data: bytes


def encode_payload(contents: Contents, n_jobs: int | None) -> str:
    """Returns JSON without any "<", so that it cannot end the HTML element that holds it."""
    table, neighborhoods = contents.table, contents.neighborhoods
    term_index = TermIndex(table.documents) if table.documents else None
    recalls = neighborhoods.recalls if neighborhoods else [None] * len(contents.embeddings)
    payload = {
        "title": contents.title,
        "sampleCount": len(contents.embeddings[0].points),
        "ids": None if contents.ids is None else _pack_json(format_cells(contents.ids)),
        "columns": [_describe_column(name, column) for name, column in table.columns.items()],
        "colorName": table.color_name,
        "textName": table.text_name,
        "embeddings": [
            _describe_embedding(embedding, contents.edges)
            | {
                "recall": None if values is None else _pack_array(values, np.float32),
                "termNames": term_index.name_clusters(embedding.view_points, n_jobs)
                if term_index
                else [],
                "classNames": _locate_class_names(embedding, table),
            }
            for embedding, values in zip(contents.embeddings, recalls, strict=True)
        ],
        "neighbors": _pack_array(neighborhoods.indices, np.uint32) if neighborhoods else None,
        "edges": None if contents.edges is None else _pack_array(contents.edges, np.uint32),
        "centerIndex": contents.center_index,
        "colormap": _pack_colors(mpl.colormaps["viridis"](np.linspace(0, 1, 255))[:, :3]),
        "defaultColors": _pack_colors(make_palette(1)),
    }
    byte_count = 0

    def encode_buffer(buffer: _Buffer) -> _Json:
        nonlocal byte_count
        byte_count += len(buffer.data)
        if byte_count > MAX_DATA_BYTES:
            raise ValueError(
                f"the page's data exceed the limit of {MAX_DATA_BYTES / 1e6:g} MB. Show fewer "
                "columns, shorten the text, or explore a random subsample"
            )
        return {"dtype": buffer.dtype, "deflated": deflate_to_base64(buffer.data)}

    return json.dumps(payload, default=encode_buffer, allow_nan=False).replace("<", "\\u003c")


def deflate_to_base64(data: bytes) -> str:
    # Level 4 is 3 times as fast as the default on text, for 5% more bytes.
    return base64.b64encode(zlib.compress(data, 4)).decode()


def _pack_array(values: ArrayLike, dtype: DTypeLike) -> _Buffer:
    array = np.ascontiguousarray(values, np.dtype(dtype).newbyteorder("<")).reshape(-1, 1)
    return _Buffer(array.dtype.name, array.view(np.uint8).T.tobytes())


def _pack_json(texts: list[str]) -> _Buffer:
    return _Buffer("json", json.dumps(texts, ensure_ascii=False).encode(errors="replace"))


def _pack_colors(colors: FloatArray) -> _Buffer:
    """Appends the color of missing values, and packs all as RGB bytes."""
    return _pack_array(np.round(255 * np.vstack([colors, MISSING_COLOR])), np.uint8)


def _describe_embedding(embedding: Embedding, edges: Int64Array | None) -> _Json:
    description: _Json = {"name": embedding.name, "caption": embedding.caption}
    if not embedding.is_disk:
        return description | {
            "geometry": "euclidean",
            "dimensionCount": embedding.view_points.shape[1],
            "coordinates": _pack_array(embedding.view_points, np.float32),
        }
    min_scale = embedding.radius_scale if embedding.is_auto_scaled else 1
    scales = choose_centering_scales(embedding.points, edges, min_scale)
    return description | {
        "geometry": "disk",
        # A Möbius transformation magnifies rounding errors near the boundary.
        "coordinates": _pack_array(embedding.points, np.float64),
        "radiusScale": embedding.radius_scale,
        "centeringScales": _pack_array(scales, np.float32),
        "typicalCenteringScale": float(np.median(scales)),
    }


def _describe_column(name: str, column: Column) -> _Json:
    if isinstance(column, list):
        return {"name": name, "kind": "text", "values": _pack_json(column)}
    if isinstance(column, Classes):
        class_count = len(column.names)
        # The last code is for missing labels.
        return {
            "name": name,
            "kind": "categorical",
            "classNames": _pack_json([*column.names, NOISE_NAME if column.has_noise else ""]),
            "codes": _pack_array(column.codes % (class_count + 1), np.min_scalar_type(class_count)),
            "palette": _pack_colors(column.colors[:-1]),
        }
    return {
        "name": name,
        "kind": "continuous",
        "values": _pack_array(column, np.float32 if column.itemsize <= 4 else np.float64),
        "domain": _choose_color_domain(column),
    }


def _choose_color_domain(values: FloatArray) -> list[float]:
    finite_values = values[np.isfinite(values)]
    if not finite_values.size:
        return [0, 1]
    fractions = [_SATURATED_FRACTION, 1 - _SATURATED_FRACTION]
    low, high = np.quantile(finite_values, fractions, method="nearest")
    if low == high:
        low, high = finite_values.min(), finite_values.max()
    return [float(low), float(high)]


def _locate_class_names(embedding: Embedding, table: Table) -> dict[str, list[ClusterName]]:
    order = get_draw_order(len(embedding.points))
    points = embedding.view_points[order]
    names = {}
    for name, column in table.columns.items():
        if isinstance(column, Classes):
            indices = find_label_indices(points, column.select_samples(order), MAX_LEGEND_CLASSES)
            names[name] = [ClusterName(text, int(order[i])) for text, i in indices.items()]
    return names
