"""Colors new samples consistently with the reference data that is drawn under them."""

from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from lowdim._utils.typing import FloatArray
from lowdim.plot._colors import Classes, Coloring, parse_labels
from lowdim.plot._style import check_embedding

# For new samples without labels, over a labeled reference.
UNLABELED_COLOR = "black"
_REFERENCE_INTENSITY = 0.35


def check_reference(reference: ArrayLike, dims: int) -> FloatArray:
    points = check_embedding(reference, "reference")
    if points.shape[1] != dims:
        raise ValueError(f"reference has {points.shape[1]} columns, but embedding has {dims}")
    return points


def parse_label_pair(
    reference_labels: ArrayLike | None,
    reference: FloatArray | None,
    labels: ArrayLike | None,
    sample_count: int,
    noise_label: Hashable,
    categorical: bool | None,
) -> tuple[Coloring, Coloring]:
    """Parses both sets of labels alike. They share their classes, with the reference's first."""
    if reference_labels is None:
        return None, parse_labels(labels, sample_count, noise_label, categorical=categorical)
    shape = np.shape(reference_labels)
    if len(shape) != 1 or (reference is not None and shape[0] != len(reference)):
        raise ValueError(f"reference_labels must have one value per sample, got shape {shape}")
    old = parse_labels(reference_labels, shape[0], noise_label, categorical=categorical)
    new = parse_labels(labels, sample_count, noise_label, categorical=isinstance(old, Classes))
    if not (isinstance(old, Classes) and isinstance(new, Classes)):
        return old, new
    names = list(dict.fromkeys(old.names + new.names))
    name_indices = {name: index for index, name in enumerate(names)}
    old_codes, new_codes = (
        np.array([*map(name_indices.get, classes.names), -1])[classes.codes]
        for classes in (old, new)
    )
    has_noise = old.has_noise or new.has_noise
    return Classes(names, old_codes, has_noise), Classes(names, new_codes, has_noise)


def fade_colors(colors: FloatArray) -> FloatArray:
    """Blends with white. With transparency, dense regions would regain their full color."""
    return 1 - _REFERENCE_INTENSITY * (1 - colors)
