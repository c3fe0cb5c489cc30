#include "neighbors/index/factory.hpp"

#include "neighbors/approximate/inverted_file_index.hpp"
#include "neighbors/exact/poincare_index.hpp"
#include "neighbors/exact/quantized_exact_index.hpp"
#include "neighbors/exact/vp_tree.hpp"
#include "neighbors/index/deduplicated_index.hpp"
#include "neighbors/index/partitioned_index.hpp"

namespace lowdim {
namespace {

constexpr size_t kMaxPartitionDepth = 8;

std::unique_ptr<KnnIndex> make_quantized_index(const MetricSpace& space,
                                               const SearchParameters& parameters,
                                               ThreadPool& thread_pool) {
  if (parameters.algorithm != SearchAlgorithm::approximate || parameters.recall == 1 ||
      space.points().rows() <
          std::max(kMinApproximateCount, 2 * parameters.calibration_neighbor_count)) {
    return std::make_unique<QuantizedExactIndex>(space, thread_pool);
  }
  return std::make_unique<InvertedFileIndex>(space, parameters.recall,
                                             parameters.calibration_neighbor_count,
                                             parameters.needs_exact_distances, thread_pool);
}

/// A quantized index, partitioned up to `depth` times if the samples have isolated clusters.
std::unique_ptr<KnnIndex> make_partitioned_index(const MetricSpace& space,
                                                 const SearchParameters& parameters, size_t depth,
                                                 ThreadPool& thread_pool) {
  IsolatedClusters clusters;
  if (depth > 0) clusters = find_isolated_clusters(space, thread_pool);
  if (clusters.centers.empty()) return make_quantized_index(space, parameters, thread_pool);
  size_t member_count = 0;
  for (const std::vector<Index>& members : clusters.members) member_count += members.size();
  // For few queries, calibrating on coarse codes would cost more than the exact search.
  const bool has_few_others = 10 * member_count > 9 * space.points().rows();
  const auto make_cluster_index = [&](const MetricSpace& cluster) {
    return make_partitioned_index(cluster, parameters, depth - 1, thread_pool);
  };
  return std::make_unique<PartitionedIndex>(
      space, std::move(clusters), make_cluster_index,
      make_quantized_index(space, has_few_others ? SearchAlgorithm::automatic : parameters,
                           thread_pool),
      thread_pool);
}

}  // namespace

std::unique_ptr<KnnIndex> make_knn_index(const MetricSpace& space,
                                         const SearchParameters& parameters,
                                         ThreadPool& thread_pool) {
  if (has_many_duplicates(space.points(), thread_pool))
    return std::make_unique<DeduplicatedIndex>(space, parameters, thread_pool);
  return make_plain_knn_index(space, parameters, thread_pool);
}

std::unique_ptr<KnnIndex> make_plain_knn_index(const MetricSpace& space,
                                               const SearchParameters& parameters,
                                               ThreadPool& thread_pool) {
  if (parameters.device == Device::cuda) return gpu::make_knn_index(space, parameters, thread_pool);
  // A VP-tree is faster than the quantized index only in very few dimensions.
  const size_t max_tree_dims = space.points().rows() < 500'000 ? 3 : 5;
  // The Chebyshev norm has no quantized tile kernel.
  if (parameters.algorithm == SearchAlgorithm::vp_tree || space.norm() == Norm::linf ||
      (parameters.algorithm != SearchAlgorithm::brute && space.points().cols() <= max_tree_dims)) {
    return std::make_unique<VpTree>(space, thread_pool);
  }
  if (space.poincare_points()) return std::make_unique<PoincareIndex>(space, thread_pool);
  return make_partitioned_index(space, parameters, kMaxPartitionDepth, thread_pool);
}

}  // namespace lowdim
