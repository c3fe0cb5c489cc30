// Recovers from a fitted embedding the parts of its graph that new nodes need. The fitted nodes
// are the first nodes of the extended graph.
#pragma once

#include "graph/hierarchy.hpp"
#include "graph/shortest_paths.hpp"
#include "poincare/ball.hpp"

namespace lowdim {

/// Wherever `closure` lists a fitted ancestor, adds the ancestors that its position implies.
void add_implied_ancestors(const PoincarePoints& fitted, GraphClosure& closure,
                           ThreadPool& thread_pool);

/// Links each fitted node that has `links` to its `neighbor_count` nearest fitted nodes and to the
/// `pivots`. The lengths are the hyperbolic distances.
void add_implied_links(const PoincarePoints& fitted, const std::vector<Index>& pivots,
                       size_t neighbor_count, LinkLists& links, ThreadPool& thread_pool);

}  // namespace lowdim
