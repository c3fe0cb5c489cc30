#pragma once

#include <cstdint>
#include <vector>

#include "lowdim/context.hpp"
#include "lowdim/neighbors.hpp"
#include "lowdim/table.hpp"

namespace lowdim {

enum class Affinity {
  /// The input is samples, and the graph is UMAP's fuzzy graph of their nearest neighbors.
  nearest_neighbors,
  /// The input is a square matrix A of non-negative weights, and the graph is (A + Aᵀ) / 2.
  precomputed,
};

struct LeidenOptions {
  /// The γ of the modularity. Larger values give more clusters, and 0 the connected components.
  double resolution = 1;
  Affinity affinity = Affinity::nearest_neighbors;
  /// The size of a sample's neighborhood, counting the sample. Only for `nearest_neighbors`.
  std::int64_t n_neighbors = 15;
  /// Only for `nearest_neighbors`.
  Metric metric = Metric::euclidean;
  /// Each iteration starts from the previous one's clusters. -1 iterates until the modularity stops
  /// increasing.
  std::int64_t n_iterations = 1;
  std::uint64_t seed = 0;
};

struct LeidenResult {
  /// Clusters are numbered by descending size, and then in order of their first samples.
  std::vector<std::int64_t> labels;
  std::int64_t n_clusters = 0;
  /// Σ (Aᵢⱼ - γ kᵢ kⱼ / s) / s over all i and j in the same cluster, where k holds the row sums of
  /// the graph's matrix A, and s is their sum. It is 0 if s is 0.
  double modularity = 0;
};

/// Leiden clustering (Traag, Waltman and van Eck, 2019): maximizes the modularity of a graph. Each
/// cluster is connected, so an isolated vertex is its own cluster.
/// @throws std::invalid_argument naming the invalid option or row.
LeidenResult leiden(const Table& x, const LeidenOptions& options = {}, const Context& context = {});

/// The result of `leiden` for each of `resolutions`, which replace `options.resolution`. The graph
/// is built once.
std::vector<LeidenResult> sweep_resolutions(const Table& x, const std::vector<double>& resolutions,
                                            const LeidenOptions& options = {},
                                            const Context& context = {});

}  // namespace lowdim
