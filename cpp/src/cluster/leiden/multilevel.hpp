#pragma once

#include "cluster/leiden/partition.hpp"
#include "lowdim/leiden.hpp"

namespace lowdim {

struct Communities {
  Labels labels;
  double modularity = 0;
};

/// Runs the iterations of Leiden from singletons. Each community of the result is connected.
Communities maximize_modularity(const LevelGraph& graph, const LeidenOptions& options,
                                ThreadPool& thread_pool);

}  // namespace lowdim
