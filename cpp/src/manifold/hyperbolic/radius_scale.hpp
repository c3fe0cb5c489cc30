#pragma once

#include "graph/knn_graph.hpp"
#include "poincare/ball.hpp"

namespace lowdim {

/// The nearest neighbors in the input of a subsample of the samples.
struct NeighborSubsample {
  explicit NeighborSubsample(const KnnGraph& graph);

  std::vector<Index> samples;
  /// A row of sample indices for each of `samples`.
  Matrix<Index> neighbors;
};

/// The largest factor by which float64 can represent the radii of `embedding`, or 1.
double compute_max_radius_scale(const PoincarePoints& embedding);

/// The factor for the radii of `embedding`, from 1 to 3, that best preserves the neighbors.
double choose_radius_scale(const PoincarePoints& embedding, const NeighborSubsample& expected,
                           ThreadPool& thread_pool);

}  // namespace lowdim
