#include "graph/connected_components.hpp"

namespace lowdim {
namespace {

constexpr Index kUnvisited = ~Index{0};

/// Breadth-first search from the vertices in `queue`, which have their values already. Each vertex
/// that it reaches gets its predecessor's value plus `increment`, and is appended to `queue`.
void propagate_values(const WeightedGraph& graph, Index increment, std::vector<Index>& queue,
                      std::vector<Index>& values, Progress& progress) {
  for (size_t head = 0; head < queue.size(); ++head) {
    const Index vertex = queue[head];
    for (const Edge edge : graph.edges[vertex]) {
      const Index neighbor = edge.target;
      if (values[neighbor] != kUnvisited) continue;
      values[neighbor] = values[vertex] + increment;
      queue.push_back(neighbor);
    }
    if (head % 1024 == 0) progress.poll();
  }
}

}  // namespace

ConnectedComponents::ConnectedComponents(const WeightedGraph& graph, Progress& progress)
    : labels(graph.size(), kUnvisited) {
  for (Index vertex = 0; vertex < labels.size(); ++vertex) {
    if (labels[vertex] != kUnvisited) continue;
    labels[vertex] = sizes.size();
    std::vector<Index> queue = {vertex};
    propagate_values(graph, 0, queue, labels, progress);
    sizes.push_back(queue.size());
  }
}

Matrix<float> compute_pivot_distances(const WeightedGraph& graph,
                                      const ConnectedComponents& components, size_t pivot_count,
                                      Progress& progress) {
  const size_t n = graph.size();
  Matrix<float> result(n, pivot_count);
  std::vector<Index> nearest_pivot_distances(n, kUnvisited);
  for (size_t pivot = 0; pivot < pivot_count; ++pivot) {
    // One search serves all components. In each, it starts at the vertex that is farthest from the
    // previous pivots.
    std::vector<Index> queue(components.sizes.size(), kUnvisited);
    for (Index vertex = 0; vertex < n; ++vertex) {
      Index& farthest = queue[components.labels[vertex]];
      if (farthest == kUnvisited ||
          nearest_pivot_distances[vertex] > nearest_pivot_distances[farthest])
        farthest = vertex;
    }
    std::vector<Index> distances(n, kUnvisited);
    for (const Index source : queue) distances[source] = 0;
    propagate_values(graph, 1, queue, distances, progress);
    for (size_t vertex = 0; vertex < n; ++vertex) {
      result.row(vertex)[pivot] = static_cast<float>(distances[vertex]);
      nearest_pivot_distances[vertex] =
          std::min(nearest_pivot_distances[vertex], distances[vertex]);
    }
  }
  return result;
}

}  // namespace lowdim
