#pragma once

#include "graph/weighted_graph.hpp"

namespace lowdim {

/// Approximates the leading `dims` non-constant eigenvectors of the graph's random-walk matrix,
/// with one row for each sample. Each connected component is embedded separately, without overlap.
Matrix<float> compute_spectral_embedding(const WeightedGraph& graph, size_t dims,
                                         std::uint64_t seed, ThreadPool& thread_pool);

}  // namespace lowdim
