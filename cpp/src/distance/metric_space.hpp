#pragma once

#include <cmath>
#include <optional>
#include <variant>

#include "base/thread_pool.hpp"
#include "linalg/product.hpp"
#include "lowdim/neighbors.hpp"
#include "matrix/rows.hpp"
#include "poincare/ball.hpp"

namespace lowdim {

/// The extra bytes per input value that a `MetricSpace` and its neighbor search need, relative to
/// the Euclidean metric.
inline double get_metric_space_bytes(Metric metric) {
  return metric == Metric::poincare                                  ? 16
         : metric == Metric::cosine || metric == Metric::correlation ? 8
                                                                     : 0;
}

/// Whether dense samples under `metric` have a `MetricSpace`.
inline bool has_metric_space(Metric metric) {
  return metric.kind() <= Metric::Kind::haversine;
}

/// The precision of normalized samples. With float32, they have about the rounding error of float32
/// input, and half of the size.
enum class Precision { float32, float64 };

/// The precision of the values of `x`.
inline Precision get_precision(Points x) {
  const bool is_float32 = x.visit([](auto view) { return sizeof(*view.data) == sizeof(float); });
  return is_float32 ? Precision::float32 : Precision::float64;
}

/// Samples preprocessed so that the metric is a norm: the input itself, L2-normalized samples for
/// the cosine metric, or points of the unit sphere for haversine. For the Poincaré metric, the
/// squared norm is multiplied by the weights of the two samples.
class MetricSpace {
 public:
  /// Borrows `x`, for which `validate_and_get_max_abs(name, x)` must have returned `max_abs`.
  MetricSpace(Points x, double max_abs, Metric metric, ThreadPool& thread_pool,
              std::string_view name = "X", Precision precision = Precision::float64);

  /// Correlation is reported as cosine, since the two are equal for centered samples.
  Metric metric() const { return metric_; }
  Points points() const { return points_; }
  /// The metric that gives a copy of `points()` the same reduced distances.
  Metric get_points_metric() const {
    return metric_ == Metric::cosine || metric_ == Metric::haversine ? Metric::euclidean : metric_;
  }
  /// Whether the distance is proportional to the squared L2 norm.
  bool is_quadratic() const { return metric_ == Metric::cosine || metric_ == Metric::sqeuclidean; }
  /// Null unless the metric is Poincaré, for which `scale()` is 1.
  const PoincarePoints* poincare_points() const {
    return poincare_points_ ? &*poincare_points_ : nullptr;
  }
  double get_weight(Index row) const {
    return poincare_points_ ? 1 / (*poincare_points_)[row].gap : 1;
  }
  Norm norm() const {
    return metric_ == Metric::manhattan   ? Norm::l1
           : metric_ == Metric::chebyshev ? Norm::linf
                                          : Norm::l2;
  }
  /// The pairwise operation whose result is proportional to the distance. Haversine has none.
  PairwiseOp pairwise_op() const {
    return poincare_points_               ? PairwiseOp::ball
           : metric_ == Metric::euclidean ? PairwiseOp::l2
                                          : reduced_pairwise_op();
  }
  /// The factor that converts a result of `pairwise_op()` on scaled samples to a distance.
  double get_pairwise_scale() const {
    return is_quadratic() ? (metric_ == Metric::cosine ? 0.5 : 1) / scale_ / scale_ : 1 / scale_;
  }
  /// The selected `rows` times `scale()`.
  Matrix<double> copy_scaled_rows(const std::vector<Index>& rows, ThreadPool& thread_pool) const;
  /// The cheapest pairwise operation that increases monotonically with the distance.
  PairwiseOp reduced_pairwise_op() const {
    return poincare_points_     ? PairwiseOp::weighted
           : norm() == Norm::l1 ? PairwiseOp::l1
           : norm() == Norm::l2 ? PairwiseOp::l2_squared
                                : PairwiseOp::linf;
  }
  /// The selected `rows` in the input format of `compute_pairwise`: scaled, or with a weight
  /// column.
  Matrix<double> make_pairwise_rows(const std::vector<Index>& rows, ThreadPool& thread_pool) const {
    return poincare_points_ ? poincare_points_->weighted(rows)
                            : copy_scaled_rows(rows, thread_pool);
  }
  /// A precomputed distance.
  double get_entry(size_t row, size_t col) const {
    return points_.visit([&](auto view) -> double { return view.row(row)[col]; });
  }
  double max_abs() const { return max_abs_; }
  double scale() const { return scale_; }

  void measure_reduced_distances(const ScaledRow& query, const Index* rows, size_t count,
                                 double* reduced) const {
    compute_reduced_distances(points_, scale_, norm(), query, rows, count, reduced);
    if (!poincare_points_) return;
    const double gap = one_minus_squared_norm(query.data(), poincare_points_->dims());
    for (size_t i = 0; i < count; ++i) reduced[i] /= gap * (*poincare_points_)[rows[i]].gap;
  }
  /// Converts a reduced distance to the norm of the difference times `scale()`, or to the Poincaré
  /// distance.
  double to_length(double reduced) const {
    return poincare_points_     ? to_poincare_distance(reduced)
           : norm() == Norm::l2 ? std::sqrt(reduced)
                                : reduced;
  }
  double to_reduced(double length) const {
    return poincare_points_     ? to_reduced_poincare_distance(length)
           : norm() == Norm::l2 ? length * length
                                : length;
  }
  double to_distance(double reduced) const {
    to_distances(&reduced, 1, &reduced);
    return reduced;
  }
  /// Converts reduced distances to distances in the metric.
  void to_distances(const double* reduced, size_t count, double* out) const;

 private:
  Metric metric_;
  std::variant<Matrix<float>, Matrix<double>> normalized_rows_;
  Points points_;
  double max_abs_;
  double scale_;
  std::optional<PoincarePoints> poincare_points_;
};

}  // namespace lowdim
