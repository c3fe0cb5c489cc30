"""Positions the class names on a scatter plot."""

import numpy as np
from scipy.spatial.distance import cdist

from lowdim._utils.typing import FloatArray
from lowdim.plot._colors import Classes

_MAX_LABELED_CLASSES = 50
_MAX_CANDIDATES = 100
_MAX_SAMPLE_SIZE = 5000


def find_label_positions(points: FloatArray, classes: Classes) -> dict[str, FloatArray]:
    """Returns the points at `find_label_indices`."""
    indices = find_label_indices(points, classes, _MAX_LABELED_CLASSES)
    return {name: points[index] for name, index in indices.items()}


def find_label_indices(points: FloatArray, classes: Classes, max_classes: int) -> dict[str, int]:
    """Returns the point to label in each well-separated class, in decreasing order of size.

    That point is the densest of a sample of the class's points. A mean or median could fall
    between the parts of a split class, on top of another class. `points` must be in random order.
    """
    if len(classes.names) > max_classes:
        return {}
    class_sizes = np.bincount(classes.codes + 1, minlength=len(classes.names) + 1)
    # A stratified sample, weighted by class size, so that rare classes are represented.
    samples_per_class = _MAX_SAMPLE_SIZE // len(class_sizes)
    member_indices = [
        np.flatnonzero(classes.codes == code)[:samples_per_class]
        for code in range(-1, len(class_sizes) - 1)
    ]
    sample_indices = np.concatenate(member_indices)
    codes = classes.codes[sample_indices]
    weights = class_sizes[codes + 1] / np.minimum(class_sizes[codes + 1], samples_per_class)
    label_indices = {}
    for code in np.argsort(-class_sizes[1:], kind="stable"):
        candidates = points[member_indices[code + 1][:_MAX_CANDIDATES]]
        distances = cdist(candidates, points[sample_indices])
        is_member = codes == code
        # Choose the candidate with the smallest radius that contains a third of its class.
        radii = np.quantile(distances[:, is_member], 1 / 3, axis=1)
        best_index = radii.argmin()
        neighborhood_weights = weights * (distances[best_index] <= radii[best_index])
        if neighborhood_weights[is_member].sum() > 0.75 * neighborhood_weights.sum():
            label_indices[classes.names[code]] = int(member_indices[code + 1][best_index])
    return label_indices
