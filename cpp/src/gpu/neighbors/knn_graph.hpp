#pragma once

#include "gpu/graph/device_graph.hpp"
#include "neighbors/index/build_knn_graph.hpp"

namespace lowdim::gpu {

/// A batch of neighbor lists, each with room for `k` distances and weights.
struct WeightBatch {
  LOWDIM_DEVICE NeighborList get_neighbors(Index list) const {
    return {list, counts[list], nullptr, &distances[list * k]};
  }
  LOWDIM_DEVICE float* get_weights(Index list) const { return &weights[list * k]; }

  size_t list_count;
  size_t k;
  DevicePointer<Index> counts;
  DevicePointer<double> distances;
  DevicePointer<float> weights;
};

/// Launches a kernel that sets the weights of each list.
using WeightLauncher = std::function<void(Stream& stream, const WeightBatch& batch)>;

struct DirectedGraph {
  /// It has no edges yet.
  std::unique_ptr<DeviceGraph> graph;
  /// As in `KnnGraph`.
  Buffer<Edge> edges;
  Spacings spacings;
};

/// Like `lowdim::build_knn_graph`, with duplicates collapsed.
DirectedGraph build_knn_graph(const MetricInput& input, size_t k,
                              const SearchParameters& parameters,
                              const WeightLauncher& compute_weights, ThreadPool& thread_pool);

/// Refuses the embedding `description` unless the device has the memory to build and symmetrize the
/// graph, and then to hold it beside `engine_bytes`.
void check_graph_memory(std::string_view description, Points samples, size_t k,
                        double engine_bytes);

}  // namespace lowdim::gpu
