#pragma once

#include "cluster/hierarchy/nn_chain.hpp"
#include "distance/metric_space.hpp"

namespace lowdim {

/// The leaves of the dendrogram: the unique samples in locality order, with their kNN graph. A
/// leaf's index in this order is its slot.
struct UniqueSampleGraph {
  /// Finds up to `k` nearest neighbors of each leaf, excluding itself.
  UniqueSampleGraph(const MetricSpace& space, size_t k, ThreadPool& thread_pool,
                    size_t min_samples = 1);

  size_t count() const { return rows.size(); }

  /// The index of each leaf's first occurrence in X, and its number of occurrences.
  std::vector<Index> rows;
  std::vector<double> sizes;
  /// Sorted by ascending reduced distance.
  Matrix<ClusterNeighbor> neighbors;
  /// The reduced radius that contains `min_samples` samples, including the leaf's own.
  std::vector<double> core_distances;
  /// The zero-height merges of duplicate samples, by sample index.
  std::vector<Merge> duplicate_merges;
};

}  // namespace lowdim
