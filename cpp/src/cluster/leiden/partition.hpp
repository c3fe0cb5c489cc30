#pragma once

#include "cluster/leiden/level_graph.hpp"

namespace lowdim {

/// Each vertex's community, as an index below the vertex count.
using Labels = VertexArray<Index>;

/// The indices from 0 to `vertex_count` - 1.
Labels make_singletons(size_t vertex_count);

/// Renumbers `labels` from 0 in order of first occurrence, and returns the number of communities.
size_t renumber_labels(Labels& labels);

/// The indices of `keys`, grouped by key in ascending order. Each key is below `key_count`.
Csr<Index> group_by_key(const VertexArray<Index>& keys, size_t key_count);

/// The sum of the members' degrees, by label.
VertexArray<double> compute_volumes(const LevelGraph& graph, const Labels& labels);

/// Splits each community into its connected components, which never lowers the modularity.
void split_disconnected(const LevelGraph& graph, Labels& labels, Progress& progress);

double compute_modularity(const LevelGraph& graph, const Labels& labels, double resolution,
                          ThreadPool& thread_pool);

}  // namespace lowdim
