#pragma once

#include "poincare/ball.hpp"
#include "simd/dispatch.hpp"

namespace lowdim {

/// Preconditioned Riemannian gradient descent in polar coordinates, for a loss on the distances
/// between points of the Poincaré ball.
///
/// Near the boundary, rotating a point to a neighbor at distance d takes an arc of length exp(d /
/// 2), along which the gradient is exp(-d / 2). No single step size suits all points, so each
/// point's radial and tangential steps are divided by the curvature of its loss terms in those
/// directions. Every matrix has a row for each axis, and a column for each point.
struct PoincareOptimizer {
  /// Point i starts at row `order[i]` of `initialization`.
  PoincareOptimizer(const PoincarePoints& initialization, const std::vector<Index>& order);

  /// The positions, with point i in row `order[i]`.
  Matrix<double> to_input_order(const std::vector<Index>& order) const;
  /// Moves a point along its direction.
  void set_radius(size_t point, double radius);
  size_t dims() const { return positions.rows(); }

  /// The rows of `gradient_terms` that follow the axes. With c = ∂loss/∂d for a pair (x, y), s =
  /// sinh d and a = 1 / gap, the axes hold A = Σ c a(y) (x - y) / s, and the gradient is 2 A + B x.
  enum GradientTerm {
    /// B = Σ c tanh(d / 2).
    kRadialTerm,
    /// A and the radial gradient are divided by these.
    kTangentialPreconditioner,
    kRadialPreconditioner,
    /// The squared Euclidean distance to the interacting points, which bounds the tangential step.
    kSquaredNeighborDistance,
    kGradientTermCount
  };
  Matrix<double> gradient_terms;

  Matrix<double> positions;
  Matrix<double> gaps;
  /// The target radii for `PoincareStepParameters::depth`.
  Matrix<double> target_radii;

  Matrix<double> directions;
  Matrix<double> radii;
  /// The tangential velocity is in Euclidean length, and the radial one in hyperbolic length.
  Matrix<double> tangential_velocity;
  Matrix<double> radial_velocity;
};

struct PoincareStepParameters {
  /// 1 is a full preconditioned step, to the minimum of the point's quadratic model.
  double learning_rate = 0;
  double momentum = 0;
  /// The maximum radial step, and the maximum tangential step as a fraction of the neighbor
  /// distance (see `kSquaredNeighborDistance`).
  double max_step_length = 0;
  double max_radius = 0;
  /// After the step, each radius moves this fraction of the way to its target times `radius_scale`.
  double depth = 0;
  double radius_scale = 1;
};

/// Updates `points` from their gradient terms. `points.begin` must be a multiple of `kMaxLanes`.
extern const Kernel<void(PoincareOptimizer& optimizer, Range points,
                         const PoincareStepParameters& step)>
    apply_poincare_step;

}  // namespace lowdim
