#pragma once

#include <optional>

#include "lowdim/context.hpp"
#include "lowdim/graph.hpp"

namespace lowdim {

struct PoincareEmbeddingOptions {
  std::int64_t n_components = 10;
  /// The number of epochs, each of which is one pass over all related pairs.
  std::int64_t max_iter = 100;
  /// The number of negative samples per node, which are its nearest unrelated nodes. In a
  /// weighted graph, the number of nearest nodes whose path lengths each node preserves.
  std::int64_t n_negatives = 25;
  std::uint64_t seed = 0;
};

struct PoincareEmbeddingResult {
  /// A point strictly inside the Poincaré ball of curvature -1 for each node.
  Matrix<double> embedding;
  /// The number of (node, related node) pairs.
  std::int64_t n_pairs = 0;
  /// The hyperbolic distance per unit of edge length. Unset if the graph is unweighted.
  std::optional<double> length_scale{};
};

/// Embeds the graph so that each node is closer to its related nodes than to the others (Nickel and
/// Kiela, 2017). If it is weighted, distances are instead proportional to shortest path lengths.
/// @throws std::invalid_argument naming the invalid option, edge or cycle.
PoincareEmbeddingResult poincare_embedding(const Graph& graph,
                                           const PoincareEmbeddingOptions& options = {},
                                           const Context& context = {});

/// Adds nodes to a result of `poincare_embedding`, whose points stay fixed.
///
/// The first nodes of `graph` are the rows of `embedding`, and the others are new. Each new node
/// needs a path to a fitted one. Edges between fitted nodes are not needed, since `embedding`
/// represents them. `graph` must have lengths if and only if `length_scale` is set, and
/// `options.n_components` is not used.
/// @returns a point for each new node.
/// @throws std::invalid_argument naming the invalid option, edge, node or cycle.
Matrix<double> embed_new_nodes(const Graph& graph, Points embedding,
                               std::optional<double> length_scale,
                               const PoincareEmbeddingOptions& options = {},
                               const Context& context = {});

}  // namespace lowdim
