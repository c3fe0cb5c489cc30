#pragma once

#include "distance/metric_space.hpp"

namespace lowdim {

/// Balls that are small beside the extent of the samples, and whose samples lie well inside them.
/// Examples are tight, distant clusters, and the samples with or without a fill value such as
/// -9999. A ball may also hold the dense core of samples whose scales span orders of magnitude.
struct IsolatedClusters {
  static constexpr Index kNone = std::numeric_limits<Index>::max();

  /// Where a sample lies: a ball whose center is within half of the radius, if there is one.
  struct Location {
    Index cluster = kNone;
    /// The length from the sample to the ball's surface.
    double clearance = 0;
  };

  /// As a length of the space.
  double radius = 0;
  /// The samples at the centers.
  std::vector<Index> centers;
  /// All samples within each ball, in ascending order. Balls may overlap.
  std::vector<std::vector<Index>> members;

  /// `space` holds the `centers`, and `queries` may be the same.
  std::vector<Location> locate(const MetricSpace& space, const MetricSpace& queries,
                               ThreadPool& thread_pool) const;
};

/// For most data it finds none, from a subsample alone.
IsolatedClusters find_isolated_clusters(const MetricSpace& space, ThreadPool& thread_pool);

}  // namespace lowdim
