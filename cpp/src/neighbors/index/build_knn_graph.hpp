#pragma once

#include "graph/knn_graph.hpp"
#include "neighbors/index/knn_searcher.hpp"

namespace lowdim {

/// The maximum neighbor count of a sample's spacing.
constexpr size_t kSpacingNeighbors = 15;

/// The mean distance to the first `kSpacingNeighbors` of `neighbors`.
constexpr double compute_spacing(NeighborList neighbors) {
  const size_t count = std::min(neighbors.count, size_t{kSpacingNeighbors});
  double sum = 0;
  for (size_t i = 0; i < count; ++i) sum += neighbors.distances[i];
  return count == 0 ? 0 : sum / static_cast<double>(count);
}

/// Writes the weights of a sample's edges to `weights`, which is padded to a multiple of
/// `kMaxLanes`. It is called once for each sample, on any worker.
using WeightFunction = std::function<void(NeighborList neighbors, float* weights, size_t worker)>;

/// Links each sample to its `k` nearest neighbors. Distances become weights as they are found, and
/// are never stored. Duplicates that `searcher` collapses remain each other's nearest neighbors.
KnnGraph build_knn_graph(const KnnSearcher& searcher, size_t k,
                         const WeightFunction& compute_weights, ThreadPool& thread_pool);

/// The memory that `build_knn_graph` needs for its index of `x`.
double estimate_index_bytes(const Table& x, Metric metric);

/// An approximate search for `k` neighbors of the samples `x` where it is faster, and otherwise an
/// exact one.
SearchParameters choose_graph_search(const Table& x, size_t k);

}  // namespace lowdim
