#pragma once

#include "graph/hierarchy.hpp"
#include "lowdim/poincare_embedding.hpp"
#include "manifold/hyperbolic/tree_layout.hpp"

namespace lowdim {

/// Minimizes a contrastive loss whose positives are each node's related nodes, and whose negatives
/// are its nearest unrelated nodes (hard negatives). In a hierarchy, each node stays farther from
/// the origin than its ancestors.
///
/// Moves the points of the nodes in `layout.order`, within `max_radius`. The others are fixed.
void minimize_contrastive_loss(const GraphClosure& closure, TreeLayout& layout, double max_radius,
                               const PoincareEmbeddingOptions& options, ThreadPool& thread_pool);

}  // namespace lowdim
