#pragma once

#include <optional>
#include <vector>

#include "lowdim/context.hpp"
#include "lowdim/matrix.hpp"

/// Operations on points, one per row, in the Poincaré ball of curvature -`curvature`, whose radius
/// is 1 / sqrt(curvature). Every returned point is strictly inside the ball.
///
/// Two arguments are paired row by row, and an argument with a single row is broadcast.
/// Every function throws std::invalid_argument naming the invalid argument or row.
namespace lowdim::poincare {

std::vector<double> distance(Points x, Points y, double curvature = 1, const Context& context = {});

/// Returns a distance matrix of shape (`x.rows()`, `y.rows()`).
Matrix<double> pairwise_distances(Points x, Points y, double curvature = 1,
                                  const Context& context = {});

/// Möbius addition x ⊕ y: the image of y under the translation that maps the origin to x.
Matrix<double> mobius_add(Points x, Points y, double curvature = 1, const Context& context = {});

/// The exponential map: the endpoint of the geodesic from `x` with initial velocity `v`, which is
/// in the ball's coordinates.
Matrix<double> exp(Points x, Points v, double curvature = 1, const Context& context = {});

/// The logarithmic map: the velocity at `x` that `exp` maps to `y`.
Matrix<double> log(Points x, Points y, double curvature = 1, const Context& context = {});

/// The point at fraction `share` of the geodesic from `x` to `y`. `share` is one column of values
/// from 0 to 1.
Matrix<double> geodesic(Points x, Points y, Points share, double curvature = 1,
                        const Context& context = {});

/// The point that minimizes the weighted sum of squared distances to the rows of `x`.
std::vector<double> frechet_mean(Points x,
                                 const std::optional<std::vector<double>>& sample_weight = {},
                                 double curvature = 1, const Context& context = {});

/// Coordinates on the hyperboloid X₀² - X₁² - ... = 1 / curvature, with X₀ first.
Matrix<double> to_hyperboloid(Points x, double curvature = 1, const Context& context = {});
Matrix<double> from_hyperboloid(Points x, double curvature = 1, const Context& context = {});

}  // namespace lowdim::poincare
