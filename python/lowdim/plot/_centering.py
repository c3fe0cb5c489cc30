"""Chooses how to rescale the disk so that the subtree of a sample fans out around it.

Seen from radius r, a distant point at angle a from the same ray lies at an angle b, where
tan(b / 2) = exp(r) tan(a / 2). In an embedding with large radii, b is nearly 180 degrees for every
point, so a Möbius translation alone would draw the whole tree in one direction.
"""

import numpy as np

from lowdim import poincare
from lowdim._utils.typing import FloatArray, Int64Array

# This fraction of the descendants within this many generations is seen within this angle b.
_DESCENDANT_FRACTION = 0.8
_GENERATION_COUNT = 4
_FAN_HALF_ANGLE = np.radians(110)
# A sample with fewer descendants than this, and at most one child, fans out its angular neighbors.
_MIN_DESCENDANT_COUNT = 4
_ANGULAR_NEIGHBOR_COUNT = 8


def choose_centering_scales(
    points: FloatArray, edges: Int64Array | None, min_scale: float
) -> FloatArray:
    """Returns, for each sample as the center, the factor of all radii, from `min_scale` to 1."""
    radii = poincare.radius(points)
    angles = np.arctan2(points[:, 1], points[:, 0])
    half_widths = _measure_angular_spacing(angles)
    if edges is not None:
        parents = _find_parents(points, radii, edges)
        nodes, subtree_widths = _measure_subtree_widths(angles, parents)
        half_widths[nodes] = subtree_widths
    with np.errstate(divide="ignore"):
        max_radii = np.log(np.tan(_FAN_HALF_ANGLE / 2) / np.tan(half_widths / 2))
    scales: FloatArray = np.divide(max_radii, radii, out=np.ones_like(radii), where=radii > 0)
    return np.clip(scales, min_scale, 1)


def _measure_angular_spacing(angles: FloatArray) -> FloatArray:
    """Returns the angle that `_ANGULAR_NEIGHBOR_COUNT` samples span on each one's denser side."""
    order = np.argsort(angles)
    shift = min(_ANGULAR_NEIGHBOR_COUNT, (len(angles) - 1) // 2)
    spans = (angles[np.roll(order, -shift)] - angles[order]) % (2 * np.pi)
    half_widths = np.empty_like(angles)
    half_widths[order] = np.minimum(spans, np.roll(spans, shift))
    return half_widths


def _find_parents(points: FloatArray, radii: FloatArray, edges: Int64Array) -> Int64Array:
    """Returns each node's nearest linked node that has a smaller radius, or -1."""
    pairs = np.vstack([edges, edges[:, ::-1]])
    pairs = pairs[radii[pairs[:, 0]] > radii[pairs[:, 1]]]
    parents = np.full(len(points), -1)
    if len(pairs):
        pairs = pairs[np.argsort(poincare.distance(points[pairs[:, 0]], points[pairs[:, 1]]))]
        children, first_rows = np.unique(pairs[:, 0], return_index=True)
        parents[children] = pairs[first_rows, 1]
    return parents


def _measure_subtree_widths(
    angles: FloatArray, parents: Int64Array
) -> tuple[Int64Array, FloatArray]:
    """Returns the nodes with enough descendants, and a quantile of the angles to those."""
    generations = [parents]
    while len(generations) < _GENERATION_COUNT:
        generations.append(np.where(generations[-1] < 0, -1, parents[generations[-1]]))
    ancestors = np.array(generations)
    offsets = np.abs((angles - angles[ancestors] + np.pi) % (2 * np.pi) - np.pi)[ancestors >= 0]
    ancestors = ancestors[ancestors >= 0]
    nodes, counts = np.unique(ancestors, return_counts=True)
    ranks = np.cumsum(counts) - counts + (_DESCENDANT_FRACTION * counts).astype(int)
    widths = offsets[np.lexsort((offsets, ancestors))[ranks]]
    has_fan = (counts >= _MIN_DESCENDANT_COUNT) | (np.bincount(parents[parents >= 0])[nodes] > 1)
    return nodes[has_fan], widths[has_fan]
