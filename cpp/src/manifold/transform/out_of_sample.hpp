#pragma once

#include "lowdim/placer.hpp"
#include "manifold/common/initialization.hpp"
#include "neighbors/index/knn_searcher.hpp"

namespace lowdim {

/// Optimizes the position of a new sample, given its `neighbors` in the `reference` embedding.
/// `radius` is the target radius, whose weight is `reference.depth`.
///
/// Minimizes Σ p log(1 + d² / width²), the attractive term of the t-SNE loss. That has a local
/// minimum in each group of neighbors, so a sample between two clusters joins the more probable one
/// instead of lying midway. Repulsion from a converged embedding nearly cancels, and is omitted.
void optimize_new_point(const FittedMap& reference, NeighborList neighbors, double radius,
                        double* out);

}  // namespace lowdim
