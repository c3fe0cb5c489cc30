#pragma once

#include "distance/pairwise_distances.hpp"

namespace lowdim {

/// Computes the distance matrix of an input that `has_tile_kernel`, one block of rows at a time.
class DistanceRows {
 public:
  /// The entries are proportional to the distances, or to the reduced distances if `is_reduced`.
  DistanceRows(const MetricInput& input, bool is_reduced, ThreadPool& thread_pool);

  /// The factor that converts an entry to a distance, unless it is reduced.
  double get_unit() const { return input_.space() ? input_.space()->get_pairwise_scale() : 1; }
  /// The maximum number of rows per call.
  size_t block() const { return size_ > 200'000 ? 8 : 24; }
  /// Returns the distances from each sample in `rows` to each sample from index `first`, which must
  /// be at a panel boundary. The buffer is valid until the next call with the same `worker`.
  double* compute_block(Range rows, size_t first, size_t worker);

 private:
  const MetricInput& input_;
  PairwiseOp pairwise_op_ = PairwiseOp::product;
  size_t size_;
  Matrix<double> points_;
  Panels<double> panels_;
  Matrix<double> distance_buffers_;
};

/// Sets `targets` to the samples whose ranks are needed for sample `row`.
using TargetSelector = std::function<void(size_t row, std::vector<Index>& targets)>;
/// Scores sample `row` from the ascending ranks of its targets. Its nearest neighbor has rank 1.
using RankScorer = std::function<double(const std::vector<size_t>& ranks, size_t row)>;

/// The sum of the samples' scores. Ties in distance are broken by index.
double sum_over_ranks(const MetricInput& input, const TargetSelector& select_targets,
                      const RankScorer& score_ranks, ThreadPool& thread_pool);

}  // namespace lowdim
