"""Computes the plot coordinates of the points and edges of a hyperbolic embedding."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from lowdim import poincare
from lowdim._utils.typing import EdgesLike, FloatArray
from lowdim._validation.edges import encode_edges, get_node_indices, to_list
from lowdim._validation.parameters import check_float, is_auto

# Beyond this hyperbolic distance from the origin, points visually merge with the boundary.
_MAX_RADIUS = 4.0
_MEDIAN_RADIUS = 2.2


@dataclass
class BallView:
    names: list[Hashable]
    points: FloatArray
    # Polylines of shape (n_edges, n_vertices, n_dimensions).
    geodesics: FloatArray


def build_ball_view(
    points: FloatArray,
    nodes: Iterable[Hashable] | None,
    edges: EdgesLike | None,
    center: Hashable | None,
    radius_scale: object,
    vertex_count: int,
) -> BallView:
    """Recenters and rescales `points`. The geodesics have about `vertex_count` vertices in all."""
    names: list[Hashable] = list(range(len(points))) if nodes is None else to_list(nodes)
    if len(names) != len(points):
        raise ValueError(f"nodes has {len(names)} names for {len(points)} samples")
    if (is_outside := np.linalg.norm(points, axis=1) >= 1).any():
        row = is_outside.argmax()
        raise ValueError(
            f"row {row} of embedding has norm {np.linalg.norm(points[row]):.10g}, but points in "
            "the Poincaré disk must have norms below 1"
        )
    if center is not None:
        points = poincare.mobius_add(-points[get_node_indices("center", [center], names)], points)
    scale = choose_radius_scale(radius_scale, poincare.radius(points))
    geodesics: FloatArray = np.empty((0, 2, points.shape[1]))
    if edges is not None and len(pairs := encode_edges(edges, names)[0]):
        fractions = np.linspace(0, 1, np.clip(vertex_count // len(pairs), 8, 100))
        geodesics = poincare.geodesic(points[pairs[:, :1]], points[pairs[:, 1:]], fractions)
        geodesics = scale_radii(geodesics, scale)
    return BallView(names, scale_radii(points, scale), geodesics)


def choose_radius_scale(radius_scale: object, radii: FloatArray) -> float:
    if is_auto(radius_scale):
        return 1 / max(
            1, float(radii.max()) / _MAX_RADIUS, float(np.median(radii)) / _MEDIAN_RADIUS
        )
    scale = check_float("radius_scale", radius_scale)
    if not 0 < scale < np.inf:
        raise ValueError(f"radius_scale must be positive, got {radius_scale!r}")
    return scale


def scale_radii(points: FloatArray, scale: float) -> FloatArray:
    return points if scale == 1 else poincare.exp(0, scale * poincare.log(0, points))
