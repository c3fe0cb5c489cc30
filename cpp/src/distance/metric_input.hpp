#pragma once

#include <optional>

#include "distance/metric_space.hpp"
#include "matrix/table.hpp"

namespace lowdim {

/// Validated samples under a metric: dense or sparse, features or precomputed distances. It does
/// not own `x`.
class MetricInput {
 public:
  /// `name` is used in the error for a sample outside the Poincaré ball.
  MetricInput(const Table& x, Metric metric, ThreadPool& thread_pool, std::string_view name = "X",
              Precision precision = Precision::float64);

  const Table& table() const { return table_; }
  Metric metric() const { return metric_; }
  size_t size() const { return get_row_count(table_); }
  bool is_sparse() const { return std::holds_alternative<SparseRows>(table_); }
  double max_abs() const { return max_abs_; }
  Precision precision() const { return precision_; }
  /// Null unless the input is dense features whose metric has a space.
  const MetricSpace* space() const { return space_ ? &*space_ : nullptr; }
  /// Whether the distances are sums for the tile kernel, or dense precomputed ones. All others are
  /// computed by `PairwiseDistances`.
  bool has_tile_kernel() const {
    return !is_sparse() && has_metric_space(metric_) && metric_ != Metric::haversine;
  }

  /// The number of other samples with a known distance to a sample: the median for a sparse
  /// distance graph, and otherwise `size() - 1`.
  size_t get_known_distance_count() const;

 private:
  Table table_;
  Metric metric_;
  double max_abs_;
  Precision precision_;
  std::optional<MetricSpace> space_;
};

/// The name that Python uses.
std::string_view get_metric_name(Metric metric);

/// Checks that `device` takes this kind of input, and then that it is available.
void validate_device(Device device, const Table& x, Metric metric);

/// Checks that no precomputed distance is negative.
void check_distance_values(const MetricInput& distances, ThreadPool& thread_pool);

/// Checks that no distance is negative, and that each row has at least one entry, which must be off
/// the diagonal if `is_self_query`.
void check_precomputed_distances(const MetricInput& distances, bool is_self_query,
                                 ThreadPool& thread_pool);

/// If `input` is precomputed, checks that it is a dense square matrix of distances, which `purpose`
/// requires.
void check_all_distances_known(const MetricInput& input, std::string_view purpose,
                               ThreadPool& thread_pool);

}  // namespace lowdim
