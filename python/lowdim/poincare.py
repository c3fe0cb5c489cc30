"""Operations on points of the Poincaré ball.

A point is the last axis of an array, and the other axes broadcast. The scalar 0 denotes the origin.
The ball has curvature `-curvature`, and radius 1 / sqrt(curvature). Results are float64, and every
point that is returned is strictly inside the ball.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from lowdim import _core
from lowdim._utils.context import execution_context
from lowdim._utils.typing import Float64Array, FloatArray
from lowdim._validation.arrays import check_matrix, check_sample_weight, to_float64
from lowdim._validation.parameters import check_float
from lowdim.errors import InputError, Parameter

__all__ = [
    "distance",
    "exp",
    "frechet_mean",
    "from_hyperboloid",
    "geodesic",
    "log",
    "mobius_add",
    "pairwise_distances",
    "radius",
    "to_hyperboloid",
]


def distance(
    x: ArrayLike, y: ArrayLike, *, curvature: float = 1.0, n_jobs: int | None = None
) -> Float64Array:
    """Compute the hyperbolic distance from each point of `x` to the corresponding one of `y`.

    Parameters
    ----------
    x, y : array-like of shape (..., n_features)
        Points of the ball, or 0 for the origin. The leading axes broadcast.
    curvature : float, default=1.0
        The ball has curvature `-curvature`, and radius 1 / sqrt(curvature).
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Returns
    -------
    ndarray of shape (...), dtype float64
        The lengths of the geodesics. It is a scalar for one pair.

    See Also
    --------
    lowdim.poincare.pairwise_distances : The distances of all pairs.

    Examples
    --------
    Equal Euclidean steps are longer near the boundary:

    >>> from lowdim import poincare
    >>> poincare.distance([[0, 0], [0.8, 0]], [[0.1, 0], [0.9, 0]]).round(3)
    array([0.201, 0.747])
    """
    return _apply_broadcast(_core.poincare_distance, curvature, n_jobs, x=x, y=y)


def radius(x: ArrayLike, *, curvature: float = 1.0, n_jobs: int | None = None) -> Float64Array:
    """Compute each point's hyperbolic distance from the origin, which in a hierarchy is its depth.

    Parameters
    ----------
    x : array-like of shape (..., n_features)
        Points of the ball.
    curvature : float, default=1.0
        The ball has curvature `-curvature`, and radius 1 / sqrt(curvature).
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Returns
    -------
    ndarray of shape (...), dtype float64
        The distances. It is a scalar for one point.

    Examples
    --------
    >>> from lowdim import poincare
    >>> poincare.radius([[0, 0], [0.5, 0], [0, 0.99]]).round(3)
    array([0.   , 1.099, 5.293])
    """
    return distance(x, 0, curvature=curvature, n_jobs=n_jobs)


def pairwise_distances(
    x: ArrayLike, y: ArrayLike | None = None, *, curvature: float = 1.0, n_jobs: int | None = None
) -> Float64Array:
    """Compute the hyperbolic distance from every point of `x` to every point of `y`.

    Parameters
    ----------
    x : array-like of shape (n_x, n_features)
        Points of the ball.
    y : array-like of shape (n_y, n_features), default=None
        Points of the ball. None means `x`.
    curvature : float, default=1.0
        The ball has curvature `-curvature`, and radius 1 / sqrt(curvature).
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Returns
    -------
    ndarray of shape (n_x, n_y), dtype float64
        The distance matrix.

    Examples
    --------
    >>> from lowdim import poincare
    >>> poincare.pairwise_distances([[0.5, 0], [-0.5, 0]]).round(3)
    array([[0.   , 2.197],
           [2.197, 0.   ]])
    """
    points = check_matrix("x", x)
    other_points = points if y is None else check_matrix("y", y)
    with execution_context(n_jobs) as context:
        return _core.poincare_pairwise_distances(
            points, other_points, check_float("curvature", curvature), context
        )


def mobius_add(
    x: ArrayLike, y: ArrayLike, *, curvature: float = 1.0, n_jobs: int | None = None
) -> Float64Array:
    """Compute the Möbius sum: the image of `y` under the translation that maps the origin to `x`.

    `mobius_add(-center, points)` recenters points, and preserves their pairwise distances.

    Parameters
    ----------
    x, y : array-like of shape (..., n_features)
        Points of the ball, or 0 for the origin. The leading axes broadcast.
    curvature : float, default=1.0
        The ball has curvature `-curvature`, and radius 1 / sqrt(curvature).
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Returns
    -------
    ndarray of shape (..., n_features), dtype float64
        The translated points, strictly inside the ball.

    Examples
    --------
    >>> from lowdim import poincare
    >>> poincare.mobius_add([0.5, 0], [0.5, 0]).round(3)
    array([0.8, 0. ])
    """
    return _apply_broadcast(_core.poincare_mobius_add, curvature, n_jobs, x=x, y=y)


def exp(
    x: ArrayLike, v: ArrayLike, *, curvature: float = 1.0, n_jobs: int | None = None
) -> Float64Array:
    """Compute the exponential map: the endpoint of the geodesic from `x` with velocity `v`.

    `exp(0, features)` maps Euclidean features into the ball, at a distance of twice their norm from
    the origin.

    Parameters
    ----------
    x : array-like of shape (..., n_features)
        Points of the ball, or 0 for the origin.
    v : array-like of shape (..., n_features)
        Tangent vectors at `x`, in the ball's coordinates. The leading axes broadcast with `x`.
    curvature : float, default=1.0
        The ball has curvature `-curvature`, and radius 1 / sqrt(curvature).
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Returns
    -------
    ndarray of shape (..., n_features), dtype float64
        The endpoints, strictly inside the ball.

    See Also
    --------
    lowdim.poincare.log : The inverse map.

    Examples
    --------
    >>> from lowdim import poincare
    >>> point = poincare.exp(0, [0.6, 0.8])
    >>> point.round(3)
    array([0.457, 0.609])
    >>> print(poincare.radius(point).round(3))
    2.0
    """
    return _apply_broadcast(_core.poincare_exp, curvature, n_jobs, x=x, v=v)


def log(
    x: ArrayLike, y: ArrayLike, *, curvature: float = 1.0, n_jobs: int | None = None
) -> Float64Array:
    """Compute the logarithmic map: the tangent vector at `x` that `exp` maps to `y`.

    Parameters
    ----------
    x, y : array-like of shape (..., n_features)
        Points of the ball, or 0 for the origin. The leading axes broadcast.
    curvature : float, default=1.0
        The ball has curvature `-curvature`, and radius 1 / sqrt(curvature).
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Returns
    -------
    ndarray of shape (..., n_features), dtype float64
        The tangent vectors, in the ball's coordinates.

    See Also
    --------
    lowdim.poincare.exp : The inverse map.

    Examples
    --------
    >>> from lowdim import poincare
    >>> poincare.log(0, poincare.exp(0, [0.6, 0.8])).round(3)
    array([0.6, 0.8])
    """
    return _apply_broadcast(_core.poincare_log, curvature, n_jobs, x=x, y=y)


def geodesic(
    x: ArrayLike,
    y: ArrayLike,
    share: ArrayLike,
    *,
    curvature: float = 1.0,
    n_jobs: int | None = None,
) -> Float64Array:
    """Interpolate along the geodesic from `x` to `y`.

    Parameters
    ----------
    x, y : array-like of shape (..., n_features)
        Points of the ball, or 0 for the origin. The leading axes broadcast.
    share : float or array-like of shape (...)
        The fraction of the distance, from 0 at `x` to 1 at `y`. It broadcasts with their leading
        axes.
    curvature : float, default=1.0
        The ball has curvature `-curvature`, and radius 1 / sqrt(curvature).
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Returns
    -------
    ndarray of shape (..., n_features), dtype float64
        The interpolated points.

    Examples
    --------
    >>> from lowdim import poincare
    >>> poincare.geodesic([0, 0], [0.8, 0], [0.5, 1]).round(3)
    array([[0.5, 0. ],
           [0.8, 0. ]])
    """
    fractions = to_float64(share)[..., None]
    return _apply_broadcast(_core.poincare_geodesic, curvature, n_jobs, x=x, y=y, share=fractions)


def frechet_mean(
    x: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    curvature: float = 1.0,
    n_jobs: int | None = None,
) -> Float64Array:
    """Compute the point that minimizes the weighted sum of squared hyperbolic distances to `x`.

    Parameters
    ----------
    x : array-like of shape (n_samples, n_features)
        Points of the ball.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None means 1 for every sample.
    curvature : float, default=1.0
        The ball has curvature `-curvature`, and radius 1 / sqrt(curvature).
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Returns
    -------
    ndarray of shape (n_features,), dtype float64
        The Fréchet mean.

    Examples
    --------
    >>> from lowdim import poincare
    >>> poincare.frechet_mean([[0, 0], [0.48, 0.64]]).round(3)
    array([0.3, 0.4])
    """
    points = check_matrix("x", x)
    weights = check_sample_weight(sample_weight, len(points))
    with execution_context(n_jobs) as context:
        return _core.poincare_frechet_mean(
            points, weights, check_float("curvature", curvature), context
        )


def to_hyperboloid(
    x: ArrayLike, *, curvature: float = 1.0, n_jobs: int | None = None
) -> Float64Array:
    """Convert points of the ball to the hyperboloid (Lorentz) model.

    Parameters
    ----------
    x : array-like of shape (..., n_features)
        Points of the ball.
    curvature : float, default=1.0
        The ball has curvature `-curvature`, and radius 1 / sqrt(curvature).
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Returns
    -------
    ndarray of shape (..., n_features + 1), dtype float64
        Coordinates on the sheet X₀² - X₁² - ... = 1 / curvature, with X₀ first.

    See Also
    --------
    lowdim.poincare.from_hyperboloid : The inverse conversion.

    Examples
    --------
    >>> from lowdim import poincare
    >>> poincare.to_hyperboloid([0.5, 0]).round(3)
    array([1.667, 1.333, 0.   ])
    """
    return _apply_broadcast(_core.poincare_to_hyperboloid, curvature, n_jobs, x=x)


def from_hyperboloid(
    x: ArrayLike, *, curvature: float = 1.0, n_jobs: int | None = None
) -> Float64Array:
    """Convert points of the hyperboloid (Lorentz) model to the ball.

    Parameters
    ----------
    x : array-like of shape (..., n_features + 1)
        Coordinates on the sheet X₀² - X₁² - ... = 1 / curvature, with X₀ first.
    curvature : float, default=1.0
        The ball has curvature `-curvature`, and radius 1 / sqrt(curvature).
    n_jobs : int or None, default=None
        The maximum number of threads. None and -1 mean all cores available to the process.

    Returns
    -------
    ndarray of shape (..., n_features), dtype float64
        Points strictly inside the ball.

    See Also
    --------
    lowdim.poincare.to_hyperboloid : The inverse conversion.

    Examples
    --------
    >>> from lowdim import poincare
    >>> poincare.from_hyperboloid([3, 2, 2]).round(3)
    array([0.5, 0.5])
    """
    return _apply_broadcast(_core.poincare_from_hyperboloid, curvature, n_jobs, x=x)


def _apply_broadcast(
    operation: Callable[..., Float64Array],
    curvature: float,
    n_jobs: int | None,
    **arguments: ArrayLike,
) -> Float64Array:
    """Broadcasts and flattens the arguments to matrices, and reshapes the result to match."""
    arrays = {name: _to_float_array(name, values) for name, values in arguments.items()}
    dimension = next((array.shape[-1] for array in arrays.values() if array.ndim), 1)
    shape = np.broadcast_shapes(*(array.shape[:-1] for array in arrays.values()))
    matrices = []
    for name, array in arrays.items():
        if array.ndim == 0 and array != 0:
            raise InputError(
                Parameter(name), f" must be an array of points, or 0 for the origin, got {array}"
            )
        points = array if array.ndim else np.zeros(dimension)
        if points.size > points.shape[-1]:
            points = np.broadcast_to(points, (*shape, points.shape[-1]))
        matrices.append(check_matrix(name, points.reshape(-1, points.shape[-1] or 1)))
    with execution_context(n_jobs) as context:
        result = operation(*matrices, check_float("curvature", curvature), context)
    return result.reshape((*shape, *result.shape[1:]))[()]


def _to_float_array(name: str, values: ArrayLike) -> FloatArray:
    try:
        return to_float64(values)
    except TypeError, ValueError:
        return check_matrix(name, values)  # raises an error that identifies the invalid value
