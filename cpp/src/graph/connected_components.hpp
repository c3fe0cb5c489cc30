#pragma once

#include "graph/weighted_graph.hpp"

namespace lowdim {

/// The connected components of a graph, numbered in order of their first vertices.
struct ConnectedComponents {
  ConnectedComponents(const WeightedGraph& graph, Progress& progress);

  /// Each vertex's component.
  std::vector<Index> labels;
  std::vector<size_t> sizes;
};

/// Each vertex's count of edges on a shortest path to each of `pivot_count` vertices of its
/// component, which are chosen by farthest-first traversal.
Matrix<float> compute_pivot_distances(const WeightedGraph& graph,
                                      const ConnectedComponents& components, size_t pivot_count,
                                      Progress& progress);

}  // namespace lowdim
