#pragma once

#include "graph/shortest_paths.hpp"
#include "lowdim/poincare_embedding.hpp"
#include "poincare/ball.hpp"

namespace lowdim {

/// The number of pivots, which are the nodes to which every node's path length is known.
constexpr size_t kPivotCount = 32;

/// The term w (d - t)² of a node's loss, where d is its distance to `node`, and t is `length` times
/// a scale.
struct StressTerm {
  Index node;
  bool is_edge;
  double length;
};
using StressTerms = std::vector<std::vector<StressTerm>>;

/// The terms of a sparse stress model (Ortmann, Klimenta and Brandes, 2016): each node's path
/// lengths to its `neighbor_count` nearest nodes, to the `pivots`, and to some of its ancestors in
/// `forest`. The roots of `forest` get no terms.
StressTerms select_stress_terms(const LinkLists& links, const ShortestPathForest& forest,
                                const std::vector<Index>& pivots, size_t neighbor_count,
                                ThreadPool& thread_pool);

struct StressParameters {
  /// The hyperbolic distance per unit of length.
  double scale = 1;
  double max_radius = 0;
  /// Whether to keep a node's adjacent nodes nearer than the others that have longer paths. The
  /// stress alone does not, where cycles distort the distances.
  bool preserves_order = false;
};

/// Moves each node that has `terms`, so that its distances approach their targets. Returns the mean
/// squared relative error of the distances.
double minimize_stress(const StressTerms& terms, const StressParameters& parameters,
                       std::int64_t iteration_count, Matrix<double>& points,
                       ThreadPool& thread_pool);

}  // namespace lowdim
