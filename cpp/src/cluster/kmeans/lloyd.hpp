#pragma once

#include "cluster/kmeans/space.hpp"

namespace lowdim {

struct LloydCriteria {
  size_t max_iterations;
  /// On the total squared centroid shift, relative to the mean feature variance.
  double tolerance;
  double mean_variance;
  size_t feature_count;
};

/// Runs Lloyd's algorithm from the centers of `partition`. Returns the iteration count.
size_t run_lloyd(Partition& partition, size_t cluster_count, const std::vector<double>& weights,
                 const LloydCriteria& criteria, Progress& progress);

}  // namespace lowdim
