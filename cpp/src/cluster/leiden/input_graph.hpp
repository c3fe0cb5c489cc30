#pragma once

#include "cluster/leiden/level_graph.hpp"
#include "lowdim/leiden.hpp"

namespace lowdim {

struct InputGraph {
  /// Vertex i is sample `order[i]`.
  std::vector<Index> order;
  LevelGraph graph;
};

/// Validates `x`, and builds the graph that `options.affinity` names.
InputGraph build_input_graph(const Table& x, const LeidenOptions& options, ThreadPool& thread_pool);

}  // namespace lowdim
