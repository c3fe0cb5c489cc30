#pragma once

#include "base/random.hpp"
#include "cluster/leiden/partition.hpp"

namespace lowdim {

/// Moves vertices to the communities that increase the modularity most. A vertex is visited again
/// when a neighbor moves, until a round gains at most `tolerance`.
void move_vertices(const LevelGraph& graph, Labels& labels, double resolution, double tolerance,
                   Random& random, ThreadPool& thread_pool);

/// Leiden's refinement: splits each community of `labels` into connected groups, by merging
/// singletons into the adjacent groups that increase the modularity most. Both sides of a merge
/// must be well connected: the weight between each and the rest of its community is at least
/// `resolution` times the product of their volumes, over the degree sum.
Labels refine_communities(const LevelGraph& graph, const Labels& labels, double resolution,
                          Random& random, ThreadPool& thread_pool);

/// Like `refine_communities` with all vertices in one community and no well-connectedness test, but
/// each vertex considers only the edges that have at least a third of its maximum weight.
Labels merge_neighbors(const LevelGraph& graph, double resolution, Random& random,
                       ThreadPool& thread_pool);

}  // namespace lowdim
