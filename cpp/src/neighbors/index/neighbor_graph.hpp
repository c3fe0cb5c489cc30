#pragma once

#include "lowdim/neighbor_graph.hpp"
#include "neighbors/index/memberships.hpp"

namespace lowdim {

/// Validates `x` and `options`, and builds UMAP's default graph. The caller needs `bytes_per_edge`
/// for each of its entries. `handle_neighbors`, if set, receives each sample's neighbors.
WeightedGraph build_fuzzy_graph(const Table& x, const NeighborGraphOptions& options,
                                double bytes_per_edge, ThreadPool& thread_pool,
                                const NeighborHandler& handle_neighbors = {});

}  // namespace lowdim
