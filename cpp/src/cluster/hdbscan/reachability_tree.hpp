#pragma once

#include "cluster/hierarchy/dendrogram.hpp"
#include "distance/metric_input.hpp"

namespace lowdim {

/// A minimum spanning tree under the mutual reachability distance, in the metric's units.
struct ReachabilityTree {
  /// By sample index and ascending height. An edge that closes a cycle is to be skipped.
  std::vector<Merge> edges;
  std::vector<double> core_distances;
};

ReachabilityTree build_reachability_tree(const MetricInput& input, size_t min_samples, double alpha,
                                         ThreadPool& thread_pool);

}  // namespace lowdim
