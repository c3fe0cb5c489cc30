#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lowdim/matrix.hpp"

namespace lowdim {

enum class Direction { child_parent, parent_child, undirected };

/// A hierarchy, in which a node is related to all of its ancestors, or an undirected graph, in
/// which it is related to its neighbors. Duplicate edges and self-loops are ignored.
struct Graph {
  /// One edge per row, as two node indices.
  MatrixView<std::int64_t> edges;
  std::int64_t n_nodes = 0;
  /// Unset: `child_parent`, but the edges are rejected if that gives more roots than leaves.
  std::optional<Direction> direction;
  /// Returns a node's name for error messages. Unset: messages use its index.
  std::function<std::string(std::int64_t node)> name;
  /// Each edge's length, which must be finite and not negative. If it is empty, or if all lengths
  /// are equal, the graph is unweighted. Duplicate edges must have equal lengths.
  std::vector<double> lengths{};
};

}  // namespace lowdim
