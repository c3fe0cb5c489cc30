#include "distance/metric_space.hpp"

#include "base/validation.hpp"

namespace lowdim {
namespace {

/// Shifts by the first value before summing, so that a constant row becomes exactly 0.
void subtract_mean(double* values, size_t count) {
  const double first = values[0];
  double sum = 0;
  for (size_t i = 0; i < count; ++i) sum += values[i] -= first;
  for (size_t i = 0; i < count; ++i) values[i] -= sum / static_cast<double>(count);
}

/// L2-normalizes the rows, and appends a column that is 1 for all-zero rows and 0 otherwise.
template <class T>
Matrix<T> normalize_rows(Points x, bool centered, ThreadPool& thread_pool) {
  const size_t cols = x.cols();
  const ScaledRow origin(cols);
  Matrix<T> result(x.rows(), cols + 1);
  thread_pool.parallel_for_blocks(x.rows(), 256, [&](Range range, size_t) {
    std::vector<double> values(cols);
    for (auto row = static_cast<Index>(range.begin); row < range.end; ++row) {
      double max_abs = 0;
      compute_reduced_distances(x, 1.0, Norm::linf, origin, &row, 1, &max_abs);
      scale_row(x, row, get_safe_scale(max_abs), values.data());
      if (centered) subtract_mean(values.data(), cols);
      const double row_norm = std::sqrt(dot(values.data(), values.data(), cols));
      const double divisor = row_norm > 0 ? row_norm : 1;
      T* normalized = result.row(row);
      for (size_t col = 0; col < cols; ++col)
        normalized[col] = static_cast<T>(values[col] / divisor);
      normalized[cols] = row_norm > 0 ? 0 : 1;
    }
  });
  return result;
}

/// Converts latitudes and longitudes to unit vectors.
Matrix<double> project_to_sphere(Points x, std::string_view name, ThreadPool& thread_pool) {
  require(x.cols() == 2, Parameter(name),
          " must have 2 features for the haversine metric, latitude and longitude in radians, got ",
          x.cols());
  constexpr double kMaxAngle = 6.2832;  // 2 pi, rounded up
  Matrix<double> result(x.rows(), 3);
  thread_pool.parallel_for_blocks(x.rows(), 4096, [&](Range range, size_t) {
    for (size_t row = range.begin; row < range.end; ++row) {
      double angles[2];
      scale_row(x, row, 1, angles);
      for (const double angle : angles) {
        require(std::abs(angle) <= kMaxAngle, Parameter(name),
                " must be in radians for the haversine metric, but row ", Row{row}, " has ", angle,
                ", which exceeds 2 pi in magnitude. Multiply degrees by pi / 180");
      }
      result.row(row)[0] = std::cos(angles[0]) * std::cos(angles[1]);
      result.row(row)[1] = std::cos(angles[0]) * std::sin(angles[1]);
      result.row(row)[2] = std::sin(angles[0]);
    }
  });
  return result;
}

double choose_scale(Metric metric, double max_abs) {
  if (metric == Metric::poincare) return 1;
  // The squared scale of a squared distance must be finite.
  return std::min(get_safe_scale(max_abs), metric == Metric::sqeuclidean ? 0x1p500 : 0x1p1000);
}

}  // namespace

MetricSpace::MetricSpace(Points x, double max_abs, Metric metric, ThreadPool& thread_pool,
                         std::string_view name, Precision precision)
    : metric_(metric == Metric::correlation ? Metric::cosine : metric),
      points_(x),
      max_abs_(get_points_metric() != metric_ ? 1 : max_abs),
      scale_(choose_scale(metric, max_abs_)) {
  const bool centered = metric == Metric::correlation;
  if (metric_ == Metric::cosine && precision == Precision::float32)
    points_ = normalized_rows_.emplace<0>(normalize_rows<float>(x, centered, thread_pool)).view();
  if (metric_ == Metric::cosine && precision == Precision::float64)
    points_ = normalized_rows_.emplace<1>(normalize_rows<double>(x, centered, thread_pool)).view();
  if (metric == Metric::haversine)
    points_ = normalized_rows_.emplace<1>(project_to_sphere(x, name, thread_pool)).view();
  if (metric == Metric::poincare) poincare_points_.emplace(name, x, thread_pool);
  if (metric != Metric::precomputed) return;
  require_square(x.rows(), x.cols());
  check_distances(x, thread_pool);
}

Matrix<double> MetricSpace::copy_scaled_rows(const std::vector<Index>& rows,
                                             ThreadPool& thread_pool) const {
  Matrix<double> result(rows.size(), points_.cols());
  thread_pool.parallel_for_blocks(rows.size(), 1024, [&](Range range, size_t) {
    for (size_t i = range.begin; i < range.end; ++i)
      scale_row(points_, rows[i], scale_, result.row(i));
  });
  return result;
}

void MetricSpace::to_distances(const double* reduced, size_t count, double* out) const {
  const double inverse_scale = 1 / scale_;
  if (is_quadratic()) {
    // For unit rows, 1 - cos = |a - b|² / 2.
    const double factor = get_pairwise_scale();
    for (size_t i = 0; i < count; ++i) out[i] = reduced[i] * factor;
  } else if (metric_ == Metric::haversine) {
    // A chord of the unit sphere has length 2 sin(angle / 2).
    for (size_t i = 0; i < count; ++i)
      out[i] = 2 * std::asin(std::min(std::sqrt(reduced[i]) * inverse_scale / 2, 1.0));
  } else {
    for (size_t i = 0; i < count; ++i) out[i] = to_length(reduced[i]) * inverse_scale;
  }
}

}  // namespace lowdim
