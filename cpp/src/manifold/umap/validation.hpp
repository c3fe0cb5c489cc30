#pragma once

#include "distance/metric_input.hpp"
#include "lowdim/umap.hpp"

namespace lowdim {

/// The neighbor count of each sample, without the sample itself.
inline size_t choose_neighbor_count(const UmapOptions& options, size_t candidate_count) {
  return std::min<size_t>(options.n_neighbors - 1, candidate_count);
}

/// Validates `x` and `options`, and checks that the fit has enough memory.
MetricInput validate_umap_input(const Table& x, const UmapOptions& options,
                                ThreadPool& thread_pool);

MetricInput validate_precomputed_knn(const SparseRows& neighbors, size_t sample_count,
                                     ThreadPool& thread_pool);

MetricInput validate_umap_graph(const SparseRows& graph, const UmapOptions& options,
                                ThreadPool& thread_pool);

}  // namespace lowdim
