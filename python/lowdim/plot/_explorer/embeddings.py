"""Validates the embeddings, and reduces each to the two or three dimensions that are drawn."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

import lowdim
from lowdim._utils.typing import FloatArray
from lowdim._validation.arrays import to_float64
from lowdim._validation.parameters import is_auto
from lowdim.plot._poincare_view import build_ball_view, choose_radius_scale
from lowdim.plot._style import add_jitter

MAX_SAMPLE_COUNT = 2_000_000
# The width of a 1-D embedding's jitter, relative to its length.
_JITTER_WIDTH = 0.25


@dataclass
class Embedding:
    name: str
    # The coordinates whose neighbors are scored: the caller's, or their projection.
    points: FloatArray
    is_hyperbolic: bool
    # The initial view of `points`, in 2 or 3 dimensions, centered and within [-1, 1].
    view_points: FloatArray
    radius_scale: float
    # In the disk, whether the page may rescale the radii before it moves the center.
    is_auto_scaled: bool
    # Tells the reader how `view_points` differ from the caller's coordinates.
    caption: str

    @property
    def is_disk(self) -> bool:
        return self.is_hyperbolic and self.points.shape[1] == 2


def check_embeddings(embeddings: ArrayLike | Mapping[str, ArrayLike]) -> dict[str, FloatArray]:
    if isinstance(embeddings, Mapping):
        arrays = {str(k): _check_points(f"embedding[{k!r}]", v) for k, v in embeddings.items()}
    else:
        arrays = {"": _check_points("embedding", embeddings)}
    sample_counts = {name: len(points) for name, points in arrays.items()}
    if len(set(sample_counts.values())) != 1:
        raise ValueError(
            "embedding must have one or more arrays with equal sample counts, got the counts "
            f"{sample_counts}"
        )
    return arrays


def build_embeddings(
    arrays: dict[str, FloatArray],
    disk: bool | Collection[str],
    center_index: int | None,
    radius_scale: object,
    n_jobs: int | None,
) -> list[Embedding]:
    if isinstance(disk, Collection):
        disk_names = {disk} if isinstance(disk, str) else set(map(str, disk))
    else:
        disk_names = set(arrays) if disk else set()
    if unknown_names := sorted(disk_names - set(arrays)):
        raise ValueError(f"disk has {unknown_names[0]!r}, but the embeddings are {list(arrays)}")
    if center_index is not None and not disk_names:
        raise ValueError("center requires disk=True")
    return [
        _build_embedding(name, points, name in disk_names, center_index, radius_scale, n_jobs)
        for name, points in arrays.items()
    ]


def _check_points(name: str, values: ArrayLike) -> FloatArray:
    points = np.asarray(to_float64(values, name))
    if points.ndim != 2 or points.size == 0:
        raise ValueError(f"{name} must have shape (n_samples, n_components), got {points.shape}")
    if len(points) > MAX_SAMPLE_COUNT:
        raise ValueError(
            f"{name} has {len(points):,} samples, but a page holds at most {MAX_SAMPLE_COUNT:,}. "
            "Explore a random subsample, or draw a static plot"
        )
    if not (is_finite := np.isfinite(points).all(axis=1)).all():
        raise ValueError(f"{name} has NaN or infinity in row {is_finite.argmin()}")
    return points


def _build_embedding(
    name: str,
    points: FloatArray,
    is_hyperbolic: bool,
    center_index: int | None,
    radius_scale: object,
    n_jobs: int | None,
) -> Embedding:
    dims = points.shape[1]
    caption = "One dimension, with vertical jitter" if dims == 1 else ""
    if dims > 3:
        estimator = lowdim.HoroPCA if is_hyperbolic else lowdim.PCA
        caption = f"{dims} dimensions, projected to 2 by {estimator.__name__}"
        points = np.asarray(estimator(2, random_state=0, n_jobs=n_jobs).fit_transform(points))
    scale, view_points = 1.0, points
    if is_hyperbolic:
        view_points = build_ball_view(points, None, None, center_index, radius_scale, 0).points
        scale = choose_radius_scale(radius_scale, lowdim.poincare.radius(points))
    if not is_hyperbolic or dims == 1:
        view_points = _normalize_points(view_points)
    if dims == 1:
        view_points = (add_jitter(view_points) - [0, 0.5]) * [1, 2 * _JITTER_WIDTH]
    return Embedding(
        name, points, is_hyperbolic, view_points, scale, is_auto(radius_scale), caption
    )


def _normalize_points(points: FloatArray) -> FloatArray:
    """Removes the offset and the unit, which could exceed float32's precision or range."""
    centered: FloatArray = points - (points.min(axis=0) / 2 + points.max(axis=0) / 2)
    return centered / (float(np.abs(centered).max()) or 1)
