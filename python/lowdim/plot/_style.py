"""Helpers shared by the plotting functions."""

from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.patheffects import withStroke
from matplotlib.text import Text
from numpy.typing import ArrayLike, NDArray

from lowdim._utils.typing import FloatArray
from lowdim._validation.arrays import to_float64

TEXT_OUTLINE = [withStroke(linewidth=2.5, foreground="white")]


def get_or_create_axes(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def check_embedding(embedding: ArrayLike, name: str = "embedding") -> FloatArray:
    points = np.asarray(to_float64(embedding, name))
    if points.ndim != 2 or not 1 <= points.shape[1] <= 3 or len(points) == 0:
        raise ValueError(f"{name} must have shape (n_samples, 1, 2 or 3), got shape {points.shape}")
    if not (is_finite := np.isfinite(points).all(axis=1)).all():
        raise ValueError(f"{name} has NaN or infinity in row {is_finite.argmin()}")
    return points


def add_jitter(points: FloatArray) -> FloatArray:
    """Adds a random second coordinate to a 1-D embedding."""
    if points.shape[1] > 1:
        return points
    return np.column_stack([points, np.random.default_rng(1).random(len(points))])


def get_draw_order(sample_count: int) -> NDArray[np.intp]:
    """Returns a seeded random permutation, so that no class is drawn on top of another."""
    return np.random.default_rng(0).permutation(sample_count)


def get_marker_size(sample_count: int) -> float:
    """Returns the marker area for `sample_count` markers, in square points."""
    return float(np.clip(1e5 / sample_count, 0.5, 30))


def set_literal_text(texts: Iterable[Text], names: Iterable[object]) -> None:
    """Sets each of `texts` to its name, with mathtext disabled so that "$" is literal."""
    for text, name in zip(texts, names, strict=True):
        text.set(text=str(name), parse_math=False, usetex=False)


def set_literal_ticks(
    axis: Axis, positions: ArrayLike, names: Iterable[object], **style: Any
) -> None:
    axis.set_ticks(
        positions, [str(name) for name in names], parse_math=False, usetex=False, **style
    )
