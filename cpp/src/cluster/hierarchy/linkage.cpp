#include "lowdim/linkage.hpp"

#include "base/validation.hpp"
#include "cluster/hierarchy/linkage_algorithms.hpp"
#include "cluster/hierarchy/pairwise_linkage.hpp"
#include "cluster/hierarchy/pruned_edge_search.hpp"

namespace lowdim {
namespace {

std::vector<Merge> build_precomputed_tree(const MetricSpace& space, Linkage linkage,
                                          ThreadPool& thread_pool) {
  const size_t n = space.points().rows();
  thread_pool.progress().begin_stage("merging", n - 1);
  if (linkage == Linkage::single)
    return build_boruvka_mst(space.points(), std::vector<double>(n), thread_pool);
  std::vector<Merge> merges = build_matrix_linkage(copy_distances(space, linkage, thread_pool),
                                                   std::vector<double>(n, 1), linkage, thread_pool);
  if (linkage == Linkage::ward) {
    for (Merge& merge : merges) merge.height = space.to_distance(merge.height);
  }
  return merges;
}

std::vector<Merge> build_single_linkage(const MetricSpace& space, const UniqueSampleGraph& leaves,
                                        ThreadPool& thread_pool) {
  PrunedEdgeSearch search(space, leaves, thread_pool);
  std::vector<Merge> edges =
      build_boruvka_mst(leaves.neighbors, leaves.core_distances, std::ref(search), thread_pool);
  for (Merge& edge : edges) edge.height = space.to_distance(edge.height);
  return edges;
}

std::vector<Merge> build_tree_from_samples(const MetricSpace& space, Linkage linkage,
                                           ThreadPool& thread_pool) {
  constexpr size_t kMstNeighborCount = 16;
  const UniqueSampleGraph leaves(space, linkage == Linkage::single ? kMstNeighborCount : 1,
                                 thread_pool);
  std::vector<Merge> merges = leaves.duplicate_merges;
  if (leaves.count() == 1) return merges;
  thread_pool.progress().begin_stage("merging", leaves.count() - 1);
  for (const Merge& merge :
       linkage == Linkage::single
           ? build_single_linkage(space, leaves, thread_pool)
           : build_centroid_bound_linkage(space, leaves, linkage, thread_pool)) {
    merges.push_back({leaves.rows[merge.first], leaves.rows[merge.second], merge.height});
  }
  return merges;
}

/// The memory needed in addition to the fixed per-sample cost of every linkage.
double estimate_extra_bytes(const Table& x, const LinkageOptions& options) {
  const Points values = get_values(x);
  if (options.metric == Metric::precomputed)
    return options.linkage == Linkage::single
               ? 0
               : PackedSymmetricMatrix::bytes(std::min(values.rows(), values.cols()));
  return (21 + get_metric_space_bytes(options.metric)) *
         static_cast<double>(values.rows() * values.cols());
}

std::vector<Merge> build_tree(const MetricInput& input, Linkage linkage, ThreadPool& thread_pool) {
  if (input.metric() == Metric::precomputed) {
    return build_precomputed_tree(
        {get_values(input.table()), input.max_abs(), input.metric(), thread_pool}, linkage,
        thread_pool);
  }
  // The cluster search has no Chebyshev kernel. Single linkage needs only the order of the
  // distances, which haversine's space has.
  const bool has_cluster_search = input.space() && input.metric() != Metric::chebyshev &&
                                  (input.has_tile_kernel() || linkage == Linkage::single);
  return has_cluster_search ? build_tree_from_samples(*input.space(), linkage, thread_pool)
                            : build_pairwise_linkage(input, linkage, thread_pool);
}

}  // namespace

LinkageResult linkage(const Table& x, const LinkageOptions& options, const Context& context) {
  require(options.linkage != Linkage::ward || options.metric == Metric::euclidean ||
              options.metric == Metric::precomputed,
          Parameter("metric"), " must be precomputed or euclidean for ward linkage, got ",
          get_metric_name(options.metric));
  const auto n = static_cast<double>(get_row_count(x));
  require_memory("linkage", 420 * n + estimate_extra_bytes(x, options));
  ThreadPool thread_pool(context, n * (estimate_pass_cost(x) / 100 + 16 * n));
  const MetricInput input(x, options.metric, thread_pool);
  check_all_distances_known(input, "linkage", thread_pool);
  require(input.size() > 1, "linkage needs at least 2 samples, got 1 sample");
  const double max_abs = input.space() ? input.space()->max_abs() : input.max_abs();
  require(max_abs < 1e290, Parameter("X"), " contains ", max_abs,
          ", so that distances could overflow float64");
  LinkageResult result;
  std::vector<Merge> merges;
  if (options.connectivity) {
    merges = build_constrained_linkage(input, *options.connectivity, options.linkage,
                                       result.n_connected_components, thread_pool);
  } else {
    merges = build_tree(input, options.linkage, thread_pool);
    sort_by_height(merges);
  }
  result.linkage_matrix = to_linkage_matrix(merges, input.size());
  return result;
}

}  // namespace lowdim
