// Each builder multiplies the core distances by alpha instead of dividing every distance by it, so
// that the searches need not know alpha. The heights are divided afterwards.
#include "cluster/hdbscan/reachability_tree.hpp"

#include "base/validation.hpp"
#include "cluster/hierarchy/pairwise_linkage.hpp"
#include "cluster/hierarchy/pruned_edge_search.hpp"
#include "neighbors/index/knn_searcher.hpp"

namespace lowdim {
namespace {

/// Up to this feature count, the k-d tree is faster than the tiled search on any data.
constexpr size_t kMaxKdTreeFeatures = 10;
/// The stored neighbors per sample. More of them spare searches, which the k-d tree makes cheap.
constexpr size_t kKdTreeNeighborCount = 9;
constexpr size_t kTiledNeighborCount = 16;

void require_no_overflow(double scaled_core_distance, double alpha) {
  require(std::isfinite(scaled_core_distance), Parameter("alpha"), "=", alpha,
          " is too large: its product with a core distance overflows");
}

std::vector<double> scale_core_distances(std::vector<double> core_distances, double alpha) {
  for (double& distance : core_distances) {
    if (std::isfinite(distance)) require_no_overflow(distance *= alpha, alpha);
  }
  return core_distances;
}

ReachabilityTree build_from_dense_features(const MetricSpace& space, size_t min_samples,
                                           double alpha, ThreadPool& thread_pool) {
  // The Chebyshev norm has no tile kernel.
  const bool use_kd_tree =
      space.points().cols() <= kMaxKdTreeFeatures || space.norm() == Norm::linf;
  UniqueSampleGraph leaves(space, use_kd_tree ? kKdTreeNeighborCount : kTiledNeighborCount,
                           thread_pool, min_samples);
  // Duplicates come first among equal heights, so that they always get equal labels.
  ReachabilityTree tree{std::move(leaves.duplicate_merges),
                        std::vector<double>(space.points().rows())};
  const double length_factor = space.is_quadratic() ? std::sqrt(alpha) : alpha;
  for (size_t slot = 0; slot < leaves.count(); ++slot) {
    double& reduced = leaves.core_distances[slot];
    tree.core_distances[leaves.rows[slot]] = space.to_distance(reduced);
    if (alpha != 1) reduced = space.to_reduced(space.to_length(reduced) * length_factor);
    require_no_overflow(reduced, alpha);
  }
  for (Merge& merge : tree.edges)
    tree.core_distances[merge.second] = merge.height = tree.core_distances[merge.first];

  thread_pool.progress().begin_stage("merging", leaves.count() - 1);
  const auto build_edges = [&](auto search) {
    return build_boruvka_mst(leaves.neighbors, leaves.core_distances, std::ref(search),
                             thread_pool);
  };
  for (const Merge& edge : use_kd_tree
                               ? build_edges(ComponentKdTree(space, leaves, thread_pool))
                               : build_edges(PrunedEdgeSearch(space, leaves, thread_pool))) {
    const Index first = leaves.rows[edge.first];
    const Index second = leaves.rows[edge.second];
    // The maximum corrects the rounding of a core distance times alpha.
    tree.edges.push_back({first, second,
                          std::max({space.to_distance(edge.height) / alpha,
                                    tree.core_distances[first], tree.core_distances[second]})});
  }
  return tree;
}

/// Also stores each sample's first neighbors in `neighbors`, which may have no columns.
std::vector<double> find_core_distances(const KnnSearcher& searcher, size_t min_samples,
                                        Matrix<ClusterNeighbor>& neighbors,
                                        ThreadPool& thread_pool) {
  std::vector<double> core_distances(searcher.groups().size());
  const NeighborHandler store_neighbors = [&](NeighborList list, size_t) {
    if (min_samples > 1)
      core_distances[list.query] =
          list.count + 1 < min_samples ? kInfinity<double> : list.distances[min_samples - 2];
    for (size_t i = 0; i < neighbors.cols(); ++i)
      neighbors.row(list.query)[i] = {list.indices[i], list.distances[i]};
  };
  searcher.search_self(std::max({min_samples - 1, neighbors.cols(), size_t{1}}), store_neighbors,
                       thread_pool);
  return core_distances;
}

/// The edges of a sparse distance matrix, followed by infinite edges that connect its components.
std::vector<Merge> list_graph_edges(const Table& distances,
                                    const std::vector<double>& core_distances,
                                    ThreadPool& thread_pool) {
  const size_t n = core_distances.size();
  std::vector<Merge> edges;
  DisjointSet components(n);
  for (Index row = 0; row < n; ++row) {
    for_each_entry(distances, row, [&](Index column, double distance) {
      const double length = std::max({core_distances[row], core_distances[column], distance});
      if (std::isinf(length)) return;
      edges.push_back({row, column, length});
      components.unite(column, row);
    });
    if (row % 1024 == 0) thread_pool.progress().poll();
  }
  for (Index row = 1; row < n; ++row) {
    if (components.unite(0, row)) edges.push_back({0, row, kInfinity<double>});
  }
  return edges;
}

/// For any input, without the searches that need a `MetricSpace`.
ReachabilityTree build_with_searcher(const MetricInput& input, size_t min_samples, double alpha,
                                     ThreadPool& thread_pool) {
  const size_t n = input.size();
  const bool is_precomputed = input.metric() == Metric::precomputed;
  const KnnSearcher searcher(input, SearchAlgorithm::automatic, Duplicates::keep, thread_pool);
  Matrix<ClusterNeighbor> neighbors(n,
                                    is_precomputed ? 0 : std::min(kPairwiseNeighborCount, n - 1));
  ReachabilityTree tree{{}, find_core_distances(searcher, min_samples, neighbors, thread_pool)};
  const std::vector<double> cores = scale_core_distances(tree.core_distances, alpha);
  require(std::isfinite(*std::min_element(cores.begin(), cores.end())), Parameter("min_samples"),
          "=", min_samples, " needs ", min_samples - 1,
          " neighbors per sample, but every row of the sparse distances has fewer");
  thread_pool.progress().begin_stage("merging", n - 1);
  if (!is_precomputed) {
    tree.edges = build_pairwise_mst(input, neighbors, cores, thread_pool);
  } else if (input.is_sparse()) {
    tree.edges = list_graph_edges(input.table(), cores, thread_pool);
  } else {
    tree.edges = build_boruvka_mst(get_values(input.table()), cores, thread_pool);
  }
  for (Merge& edge : tree.edges) edge.height /= alpha;
  return tree;
}

}  // namespace

ReachabilityTree build_reachability_tree(const MetricInput& input, size_t min_samples, double alpha,
                                         ThreadPool& thread_pool) {
  // A chord cannot represent a haversine core distance that alpha scales beyond π.
  const bool uses_space = input.space() && (input.has_tile_kernel() || alpha == 1);
  ReachabilityTree tree =
      uses_space ? build_from_dense_features(*input.space(), min_samples, alpha, thread_pool)
                 : build_with_searcher(input, min_samples, alpha, thread_pool);
  sort_by_height(tree.edges);
  thread_pool.progress().poll();
  return tree;
}

}  // namespace lowdim
