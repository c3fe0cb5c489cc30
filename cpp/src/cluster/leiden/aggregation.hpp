#pragma once

#include "cluster/leiden/partition.hpp"

namespace lowdim {

/// The graph with one vertex for each of the `group_count` values of `groups`.
LevelGraph aggregate_graph(const LevelGraph& graph, const Labels& groups, size_t group_count,
                           ThreadPool& thread_pool);

}  // namespace lowdim
