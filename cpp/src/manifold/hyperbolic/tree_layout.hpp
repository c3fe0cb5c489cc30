#pragma once

#include "graph/hierarchy.hpp"
#include "graph/shortest_paths.hpp"

namespace lowdim {

struct TreeLayout {
  /// A point of the ball for each node.
  Matrix<double> points;
  /// The nodes to optimize, ordered so that nearby nodes are mostly adjacent.
  std::vector<Index> order;
};

/// Lays out the spanning forest within `max_radius`, as the initialization of its embedding.
///
/// The boundary points that are nearer to a node than to the origin form a spherical cap, whose
/// angle has the cosine |x|. A hierarchy is well embedded when each node's cap contains only its
/// descendants, so children get caps inside their parent's, with areas proportional to their
/// subtree sizes.
TreeLayout initialize_tree_layout(const GraphClosure& closure, size_t dims, double max_radius,
                                  std::uint64_t seed);

/// Positions each node of `forest` other than its roots, whose `points` must be set, at the length
/// of its edge times `scale` from its parent. As in Sarkar's construction, the children of a node
/// diverge, and lead away from the origin.
void extend_layout(const ShortestPathForest& forest, double scale, std::uint64_t seed,
                   Matrix<double>& points);

}  // namespace lowdim
