"""Poincaré ball operations: their identities, and their accuracy near the boundary."""

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy.stats import ortho_group

from lowdim import poincare


@st.composite
def draw_poincare_points(draw, count):
    """Returns points of hyperbolic radius up to about 8, and the `curvature` keyword argument."""
    curvature = draw(st.sampled_from([1, 0.01, 7.5]))
    values = draw(arrays(float, (count, draw(st.integers(1, 5))), elements=st.floats(-30, 30)))
    points = values / np.sqrt(1 + (values**2).sum(axis=1, keepdims=True))
    return points / np.sqrt(curvature), {"curvature": curvature}


@given(draw_poincare_points(3))
def test_distance_satisfies_metric_axioms(case):
    (x, y, z), options = case
    assert poincare.distance(x, x, **options) == 0
    assert poincare.distance(x, y, **options) == poincare.distance(y, x, **options)
    assert poincare.distance(x, y, **options) > 0 or abs(x - y).max() < 1e-150
    path_length = poincare.distance(x, y, **options) + poincare.distance(y, z, **options)
    assert poincare.distance(x, z, **options) <= path_length + 1e-9


@given(draw_poincare_points(5))
def test_translations_and_rotations_preserve_distances(case):
    points, options = case
    before = poincare.pairwise_distances(points, **options)
    assert_allclose(before, poincare.distance(points[:, None], points, **options), 1e-12, 1e-12)
    translated = poincare.mobius_add(points[0], points, **options)
    rotated = points @ ortho_group.rvs(points.shape[1], random_state=0)
    for image in (translated, rotated):
        assert_allclose(poincare.pairwise_distances(image, **options), before, atol=1e-5)
    assert_allclose(poincare.mobius_add(-points[0], translated, **options), points, atol=1e-6)


@given(draw_poincare_points(2), st.floats(0, 1))
def test_exp_and_log_follow_the_geodesic(case, fraction):
    (x, y), options = case
    length = poincare.distance(x, y, **options)
    velocity = poincare.log(x, y, **options)
    speed = 2 * np.linalg.norm(velocity) / (1 - options["curvature"] * x @ x)
    assert speed == pytest.approx(length, abs=1e-8)
    point = poincare.geodesic(x, y, fraction, **options)
    assert_allclose(poincare.exp(x, fraction * velocity, **options), point, atol=1e-7)
    parts = poincare.distance(point, [x, y], **options)
    assert_allclose(parts, [fraction * length, (1 - fraction) * length], atol=1e-7)


@given(draw_poincare_points(2))
def test_to_hyperboloid_preserves_distances(case):
    points, options = case
    first, second = lifted = poincare.to_hyperboloid(points, **options)
    product = options["curvature"] * (first[0] * second[0] - first[1:] @ second[1:])
    expected = np.cosh(np.sqrt(options["curvature"]) * poincare.distance(*points, **options))
    assert product == pytest.approx(expected, rel=1e-6)
    assert_allclose(poincare.from_hyperboloid(lifted, **options), points, atol=1e-13)


@given(draw_poincare_points(6), arrays(float, 6, elements=st.floats(0.1, 5)))
def test_frechet_mean_has_zero_gradient(case, weights):
    points, options = case
    mean = poincare.frechet_mean(points, weights, **options)
    tangents = poincare.log(0, poincare.mobius_add(-mean, points, **options), **options)
    assert_allclose(weights @ tangents, 0, atol=1e-7)


def test_frechet_mean_is_accurate_near_boundary(rng):
    center = np.array([0.6, 0.8]) * (1 - 1e-10)
    offsets = 0.3 * rng.random((20, 2))
    cluster = poincare.mobius_add(center, np.vstack([offsets, -offsets]))
    assert poincare.distance(poincare.frechet_mean(cluster), center) < 1e-4


@pytest.mark.parametrize("boundary_offset", [1e-3, 1e-9, 1e-14])
@pytest.mark.parametrize("angle", [0, 1e-13, 1e-8, 1e-3, 2])
@mpmath.workdps(80)
def test_operations_are_accurate_near_boundary(rng, boundary_offset, angle):
    first = rng.normal(size=7)
    second = first + angle * rng.normal(size=7)
    x, y = (
        (1 - boundary_offset) * first / np.linalg.norm(first),
        (1 - 3 * boundary_offset) * second / np.linalg.norm(second),
    )
    a, b = (np.array([mpmath.mpf(value) for value in point]) for point in (x, y))
    length = mpmath.acosh(1 + 2 * (a - b) @ (a - b) / ((1 - a @ a) * (1 - b @ b)))
    assert poincare.distance(x, y) == pytest.approx(float(length), rel=1e-13)
    assert poincare.pairwise_distances([x], [y]) == pytest.approx(float(length), rel=1e-13)
    step = (-(1 - 2 * a @ b + b @ b) * a + (1 - a @ a) * b) / (1 - 2 * a @ b + (a @ a) * (b @ b))
    assert_allclose(poincare.mobius_add(-x, y), step.astype(float), atol=1e-14)
    velocity = (step * (length * (1 - a @ a) / 2 / mpmath.sqrt(step @ step))).astype(float)
    assert_allclose(poincare.log(x, y), velocity, atol=1e-12 * np.linalg.norm(velocity))


def test_operations_return_points_inside_open_ball():
    assert poincare.radius([1 - 1e-9, 0]) == pytest.approx(21.4164, abs=1e-4)
    boundary_point = np.array([0.6, 0.8]) * (1 - 1e-15)
    for point in (
        poincare.exp(0, [3e200, 4e200]),
        poincare.mobius_add(boundary_point, boundary_point),
        poincare.from_hyperboloid([5e100, 3e100, 4e100]),
    ):
        assert_allclose(point, [0.6, 0.8])
        assert np.linalg.norm(point) < 1
        assert 30 < poincare.radius(point) < 40


def test_operations_broadcast_shapes():
    grid = np.full((4, 1, 3), 0.1), np.full((5, 3), 0.2, np.float32)
    assert poincare.distance(*grid).shape == (4, 5)
    assert poincare.geodesic(*grid, np.zeros((2, 1, 1))).shape == (2, 4, 5, 3)
    assert poincare.to_hyperboloid(grid[0]).shape == (4, 1, 4)
    assert isinstance(poincare.radius([0.5, 0]), float)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: poincare.radius([[0, 0], [0.6, 0.8]]), r"row 1 of x has norm 1,.*exp\(0, feat"),
        (lambda: poincare.distance(0, [0.6], curvature=4), "row 0 of y has norm 0.6.* below 0.5"),
        (lambda: poincare.radius([[0, 1e200]]), r"row 0 of x has norm 1e\+200"),
        (lambda: poincare.radius([[0, np.nan]]), "NaN at row 0, column 1"),
        (lambda: poincare.radius([[0, "x"]]), "row 0, column 1 is 'x'"),
        (lambda: poincare.radius([0.1], curvature=-1), "curvature must be positive, got -1"),
        (lambda: poincare.distance([0.1], [0.1, 0]), "y has 2 dimensions, but x has 1"),
        (lambda: poincare.exp(0.5, [0.1]), "or 0 for the origin"),
        (lambda: poincare.geodesic(0, [0.1], 2), "share must be from 0 to 1, got 2"),
        (
            lambda: poincare.from_hyperboloid([[1, 0], [0, 1]]),
            "row 1 of x is not on the hyperboloid",
        ),
    ],
)
def test_operations_reject_invalid_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
