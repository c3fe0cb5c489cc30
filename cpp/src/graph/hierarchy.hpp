#pragma once

#include <vector>

#include "base/thread_pool.hpp"
#include "lowdim/graph.hpp"

namespace lowdim {

/// The node's name in error messages.
std::string get_node_name(const Graph& graph, size_t node);

/// The transitive closure (or, if undirected, the adjacency lists) of a validated graph, and a
/// spanning forest.
struct GraphClosure {
  GraphClosure(const Graph& graph, ThreadPool& thread_pool);

  size_t size() const { return related_nodes.size(); }

  bool directed;
  /// Each node's ancestors, or its neighbors if the graph is undirected, in ascending order.
  std::vector<std::vector<Index>> related_nodes;
  size_t pair_count = 0;
  /// Each node's parent in the spanning forest, or `size()` for a root.
  std::vector<Index> parents;
};

}  // namespace lowdim
