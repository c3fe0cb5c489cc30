#include "poincare/ball.hpp"

#include <iomanip>

#include "base/validation.hpp"
#include "matrix/rows.hpp"

namespace lowdim {
namespace {

/// A point with a smaller gap has a norm that rounds to 1.
constexpr double kMinGap = 0x1p-52;

double compute_squared_norm_of_sum(double sign, PoincarePoint x, PoincarePoint y) {
  double sum = 0;
  for (size_t axis = 0; axis < x.dims; ++axis)
    sum += (sign * x.x[axis] + y.x[axis]) * (sign * x.x[axis] + y.x[axis]);
  return sum;
}

}  // namespace

double l2_norm(const double* x, size_t dims) {
  double squared_norm = 0;
  for (size_t axis = 0; axis < dims; ++axis) squared_norm += x[axis] * x[axis];
  if (std::isnormal(squared_norm)) return std::sqrt(squared_norm);
  double norm = 0;
  for (size_t axis = 0; axis < dims; ++axis) norm = std::hypot(norm, x[axis]);
  return norm;
}

double compute_poincare_distance(PoincarePoint x, PoincarePoint y) {
  return to_poincare_distance(compute_squared_norm_of_sum(-1, x, y) / (x.gap * y.gap));
}

PoincarePoint mobius_translate(double sign, PoincarePoint x, PoincarePoint y, double* out) {
  // With s = x + y: x ⊕ y = (gap(x) s + |s|² x) / (gap(x) gap(y) + |s|²), which limits
  // cancellation.
  const double squared_norm = compute_squared_norm_of_sum(sign, x, y);
  const double inverse_denominator = 1 / (x.gap * y.gap + squared_norm);
  for (size_t axis = 0; axis < x.dims; ++axis)
    out[axis] = (x.gap * (sign * x.x[axis] + y.x[axis]) + squared_norm * sign * x.x[axis]) *
                inverse_denominator;
  return {out, x.dims, x.gap * y.gap * inverse_denominator};
}

void interpolate(PoincarePoint x, PoincarePoint y, double fraction, double* out) {
  // On the hyperboloid, the geodesic is (sinh((1 - t) d) X + sinh(t d) Y) / sinh d.
  const double d = compute_poincare_distance(x, y);
  const auto weight = [d](double t) { return d > 0 ? std::sinh(t * d) / std::sinh(d) : t; };
  const double x_weight = weight(1 - fraction) * 2 / x.gap;
  const double y_weight = weight(fraction) * 2 / y.gap;
  const double time_coordinate = x_weight * (1 - x.gap / 2) + y_weight * (1 - y.gap / 2);
  for (size_t axis = 0; axis < x.dims; ++axis)
    out[axis] = (x_weight * x.x[axis] + y_weight * y.x[axis]) / (1 + time_coordinate);
  project_to_ball(out, x.dims);
}

void project_to_ball(double* x, size_t dims) {
  // The margin keeps a point inside the ball when it is scaled to another curvature and back.
  constexpr double kMargin = 8 * kMinGap;
  const double gap = one_minus_squared_norm(x, dims);
  if (gap >= kMargin) return;
  const double factor = std::sqrt((1 - 2 * kMargin) / (1 - gap));
  for (size_t axis = 0; axis < dims; ++axis) x[axis] *= factor;
}

void scale_radius(double* x, size_t dims, double factor) {
  const double norm = l2_norm(x, dims);
  if (factor == 1 || norm == 0) return;
  const double scaled_norm = std::tanh(factor * PoincarePoint(x, dims).radius() / 2);
  for (size_t axis = 0; axis < dims; ++axis) x[axis] = x[axis] / norm * scaled_norm;
  project_to_ball(x, dims);
}

PoincarePoints::PoincarePoints(std::string_view name, Points x, ThreadPool& thread_pool,
                               double curvature)
    : values_(x.rows(), x.cols()), gaps_(x.rows()) {
  const double scale = std::sqrt(curvature);
  thread_pool.parallel_for_blocks(size(), 1024, [&](Range rows, size_t) {
    for (size_t row = rows.begin; row < rows.end; ++row) {
      scale_row(x, row, scale, values_.row(row));
      gaps_[row] = one_minus_squared_norm(values_.row(row), dims());
    }
  });
  for (size_t row = 0; row < size(); ++row) {
    if (gaps_[row] >= kMinGap) continue;
    throw_input_error(
        "row ", Row{row}, " of ", Parameter(name), " has norm ", std::setprecision(10),
        l2_norm(values_.row(row), dims()) / scale,
        ", but points of the Poincaré ball have norms below ", 1 / scale,
        ". To map Euclidean features into it, scale them to norms of about 1, and use "
        "lowdim.poincare.exp(0, features)");
  }
}

Matrix<double> PoincarePoints::scale_radii(double factor) const {
  Matrix<double> result(size(), dims());
  std::copy_n(values_.data(), values_.size(), result.data());
  for (size_t row = 0; row < size(); ++row) scale_radius(result.row(row), dims(), factor);
  return result;
}

Matrix<double> PoincarePoints::weighted(const std::vector<Index>& rows) const {
  Matrix<double> result(rows.size(), dims() + 1);
  for (size_t i = 0; i < rows.size(); ++i)
    *std::copy_n(values_.row(rows[i]), dims(), result.row(i)) = 1 / gaps_[rows[i]];
  return result;
}

}  // namespace lowdim
