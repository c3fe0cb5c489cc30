#pragma once

#include "manifold/common/initialization.hpp"
#include "manifold/tsne/affinities.hpp"

namespace lowdim {

/// Validates the optimization options that Euclidean and hyperbolic t-SNE share.
void validate_shared_tsne_options(double early_exaggeration, std::optional<std::int64_t> max_iter,
                                  double angle);

/// Validates `x` and `options`, and checks that the affinities fit in memory.
MetricInput validate_tsne_input(const Table& x, Metric metric, const AffinityOptions& options,
                                ThreadPool& thread_pool);

void validate_tsne_init(const std::variant<TsneInit, Points>& init, const MetricInput& input,
                        size_t dims, ThreadPool& thread_pool);

/// Resolves `automatic`, and sets the small scale at which exaggeration can arrange the clusters.
InitParameters resolve_tsne_init(TsneInit init, const MetricInput& input, size_t dims,
                                 std::uint64_t seed);

/// The operation count for the `ThreadPool`.
inline double estimate_tsne_cost(const Table& x) {
  return 1e5 * static_cast<double>(get_row_count(x));
}

}  // namespace lowdim
