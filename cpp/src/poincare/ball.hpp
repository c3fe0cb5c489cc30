// Points of the Poincaré ball of curvature -1. The gap of a point x is 1 - |x|², so its conformal
// factor is 2 / gap(x).
#pragma once

#include <cmath>
#include <string_view>
#include <vector>

#include "base/thread_pool.hpp"

namespace lowdim {

/// Points within this radius stay inside the ball when they are rounded to float32.
constexpr double kFloatSafeRadius = 16;
/// At this radius 1 - |x| is 9e-15, so that float64 resolves hyperbolic lengths of about 0.01, and
/// a point stays inside the ball when it is rounded to the 15 digits of a spreadsheet.
constexpr double kMaxResolvedRadius = 33;

/// 1 - |x|², by compensated summation, because the terms cancel near the boundary.
template <class T>
double one_minus_squared_norm(const T* x, size_t dims) {
  double gap = 1;
  double compensation = 0;
  for (size_t axis = 0; axis < dims; ++axis) {
    const double value = x[axis];
    const double remainder = std::fma(-value, value, gap);
    const double subtracted = gap - remainder;
    compensation += std::fma(-value, value, subtracted) + ((gap - subtracted) - remainder);
    gap = remainder;
  }
  return gap + compensation;
}

/// The L2 norm, without intermediate overflow or underflow.
double l2_norm(const double* x, size_t dims);

/// Distances are compared in reduced form: sinh²(d / 2) = |x - y|² / (gap(x) gap(y)).
inline double to_poincare_distance(double reduced) {
  return 2 * std::asinh(std::sqrt(reduced));
}
inline double to_reduced_poincare_distance(double distance) {
  return std::pow(std::sinh(distance / 2), 2);
}

struct PoincarePoint {
  PoincarePoint(const double* values, size_t count)
      : PoincarePoint(values, count, one_minus_squared_norm(values, count)) {}
  PoincarePoint(const double* values, size_t count, double precomputed_gap)
      : x(values), dims(count), gap(precomputed_gap) {}

  /// The distance from the origin.
  double radius() const { return 2 * std::asinh(l2_norm(x, dims) / std::sqrt(gap)); }

  const double* x;
  size_t dims;
  double gap;
};

double compute_poincare_distance(PoincarePoint x, PoincarePoint y);

/// Writes the Möbius sum (`sign` x) ⊕ y. The returned gap does not depend on the rounding of the
/// coordinates. `out` may alias either input.
PoincarePoint mobius_translate(double sign, PoincarePoint x, PoincarePoint y, double* out);

/// Writes the point at `fraction` of the geodesic from x to y. `out` may alias either input.
void interpolate(PoincarePoint x, PoincarePoint y, double fraction, double* out);

/// Rescales a point that rounding has put on the boundary, or too close to it to be valid input.
void project_to_ball(double* x, size_t dims);

/// Multiplies the distance of `x` from the origin by `factor`.
void scale_radius(double* x, size_t dims, double factor);

/// Validated points in float64, with their gaps.
class PoincarePoints {
 public:
  /// Copies `x`, which must be finite, times sqrt(`curvature`). `name` is used in error messages.
  PoincarePoints(std::string_view name, Points x, ThreadPool& thread_pool, double curvature = 1);

  size_t size() const { return values_.rows(); }
  size_t dims() const { return values_.cols(); }
  MatrixView<double> view() const { return values_.view(); }
  PoincarePoint operator[](size_t row) const { return {values_.row(row), dims(), gaps_[row]}; }
  /// The points, with their distances from the origin multiplied by `factor`.
  Matrix<double> scale_radii(double factor) const;
  /// The selected `rows`, each followed by its weight 1 / gap, as `PairwiseOp::weighted` requires.
  Matrix<double> weighted(const std::vector<Index>& rows) const;

 private:
  Matrix<double> values_;
  std::vector<double> gaps_;
};

}  // namespace lowdim
