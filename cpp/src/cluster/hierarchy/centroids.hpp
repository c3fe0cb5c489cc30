#pragma once

#include "distance/metric_space.hpp"

namespace lowdim {

/// The size, centroid and variance of each cluster, in the space's scaled units.
///
/// In the Poincaré ball, a merged cluster's centroid lies on the geodesic between its children's.
/// Distance is convex there too, so the distance between two centroids is a lower bound on the mean
/// distance between their samples.
class DenseCentroids {
 public:
  /// Slot i is initialized with `sizes[i]` duplicates of sample `rows[i]`.
  DenseCentroids(const MetricSpace& space, const std::vector<Index>& rows,
                 std::vector<double> sizes, ThreadPool& thread_pool)
      : means_(space.copy_scaled_rows(rows, thread_pool)),
        sizes_(std::move(sizes)),
        variances_(rows.size()),
        is_poincare_(space.poincare_points() != nullptr) {
    if (is_poincare_) return;
    // Centering avoids the loss of precision that a large offset would cause.
    ScaledRow center = compute_median_row(space.points(), space.scale());
    // Subtracting a median that is a fill value would erase the feature's other values.
    for (size_t slot = 0; slot < rows.size(); ++slot) {
      for (size_t col = 0; col < means_.cols(); ++col) {
        const double magnitude = std::abs(means_.row(slot)[col]);
        double& median = center.data()[col];
        median = magnitude > 0 && magnitude < 0x1p-20 * std::abs(median) ? 0 : median;
      }
    }
    thread_pool.parallel_for_blocks(rows.size(), 1024, [&](Range range, size_t) {
      for (size_t slot = range.begin; slot < range.end; ++slot)
        axpy(-1.0, center.data(), means_.cols(), means_.row(slot));
    });
  }

  MatrixView<double> means() const { return means_.view(); }
  double size(Index slot) const { return sizes_[slot]; }
  /// The mean squared distance from the cluster's samples to its centroid.
  double variance(Index slot) const { return variances_[slot]; }

  double squared_distance(Index a, Index b) const {
    return lowdim::squared_distance(means_.row(a), means_.row(b), means_.cols());
  }

  /// The squared Ward distance: twice the increase in the within-cluster sum of squares.
  double compute_squared_ward_distance(Index a, Index b) const {
    return 2 * squared_distance(a, b) / (1 / sizes_[a] + 1 / sizes_[b]);
  }

  void merge_clusters(Index into, Index from) {
    const double fraction = sizes_[from] / (sizes_[into] + sizes_[from]);
    variances_[into] += fraction * (variances_[from] - variances_[into] +
                                    (1 - fraction) * squared_distance(into, from));
    sizes_[into] += sizes_[from];
    double* mean = means_.row(into);
    if (is_poincare_)
      return interpolate({mean, means_.cols()}, {means_.row(from), means_.cols()}, fraction, mean);
    for (size_t col = 0; col < means_.cols(); ++col)
      mean[col] += fraction * (means_.row(from)[col] - mean[col]);
  }

 private:
  Matrix<double> means_;
  std::vector<double> sizes_;
  std::vector<double> variances_;
  bool is_poincare_;
};

}  // namespace lowdim
