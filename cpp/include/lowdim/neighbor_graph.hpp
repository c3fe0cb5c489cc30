#pragma once

#include <cstdint>

#include "lowdim/context.hpp"
#include "lowdim/neighbors.hpp"
#include "lowdim/table.hpp"

namespace lowdim {

struct NeighborGraphOptions {
  /// The size of a sample's neighborhood, counting the sample.
  std::int64_t n_neighbors = 15;
  Metric metric = Metric::euclidean;
};

struct NeighborGraph {
  /// Each sample's distances to its neighbors, nearest first. A duplicate is a stored 0.
  CsrMatrix distances;
  /// The symmetric fuzzy graph, which `umap_layout` and `leiden` accept.
  CsrMatrix connectivities;
  /// The effective value: at most the number of samples.
  std::int64_t n_neighbors = 0;
};

/// The graph that `umap` and `leiden` build from samples. It is approximate from 30,000 samples,
/// or from 10,000 with at least 192 features.
/// @throws std::invalid_argument naming the invalid option or row.
NeighborGraph neighbor_graph(const Table& x, const NeighborGraphOptions& options = {},
                             const Context& context = {});

}  // namespace lowdim
