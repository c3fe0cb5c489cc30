#include <optional>
#include <utility>

#include "base/system_resources.hpp"
#include "cluster/hierarchy/centroids.hpp"
#include "cluster/hierarchy/linkage_algorithms.hpp"
#include "cluster/hierarchy/nearest_cluster_search.hpp"

namespace lowdim {
namespace {

/// Searches clusters by their centroids. Distances are reduced distances.
///
/// Ward distance is a function of the centroids, as is average linkage under the cosine metric.
/// Otherwise the centroids give a lower bound, and the distance is computed over all pairs of
/// members. That cost grows with cluster size, so the last clusters switch to a distance matrix.
class CentroidBoundBackend final : public LinkageBackend {
 public:
  CentroidBoundBackend(const MetricSpace& space, const UniqueSampleGraph& leaves, Linkage linkage,
                       ThreadPool& thread_pool)
      : space_(space),
        leaves_(leaves),
        linkage_(linkage),
        thread_pool_(thread_pool),
        centroids_(space, leaves.rows, leaves.sizes, thread_pool),
        nearest_search_(centroids_.means(), space, thread_pool),
        members_(leaves.count()),
        scratch_(thread_pool, space.points().cols()),
        cluster_count_(leaves.count()) {
    for (Index slot = 0; slot < cluster_count_; ++slot) {
      if (!has_centroid_formula()) members_[slot] = {slot};
      if (leaves.sizes[slot] > 1) update_bounds(slot);
    }
  }

  void search(const std::vector<Index>& slots, std::vector<ClusterNeighbor>& nearest) override {
    for (const Index slot : slots) nearest[slot] = {};
    nearest_search_.search(
        slots,
        [&](Index a, Index b, double limit, size_t worker) {
          return compute_distance(a, b, limit, scratch_[worker]);
        },
        nearest);
    for (size_t worker = 0; worker < thread_pool_.size(); ++worker)
      pair_count_ += std::exchange(scratch_[worker].pair_count, 0);
  }

  void merge(const std::vector<Merge>& merges) override {
    thread_pool_.parallel_for_blocks(merges.size(), 64, [&](Range range, size_t) {
      for (size_t i = range.begin; i < range.end; ++i) {
        const Merge& merge = merges[i];
        centroids_.merge_clusters(merge.first, merge.second);
        update_bounds(merge.first);
        const std::vector<Index> added = std::exchange(members_[merge.second], {});
        members_[merge.first].insert(members_[merge.first].end(), added.begin(), added.end());
      }
    });
    for (const Merge& merge : merges) nearest_search_.remove(merge.second);
    cluster_count_ -= merges.size();
  }

  bool should_switch_to_matrix() const override {
    if (has_centroid_formula()) return false;
    const auto entry_count = static_cast<double>(cluster_count_ * cluster_count_);
    const auto all_pairs = static_cast<double>(leaves_.count() * leaves_.count());
    const double bytes = PackedSymmetricMatrix::bytes(cluster_count_);
    const auto evaluated_pairs = static_cast<double>(pair_count_);
    // Where the centroid bound is loose, as on noise, member pairs alone would take cubic time.
    if (bytes > kMatrixBudgetBytes)
      return evaluated_pairs > all_pairs && 2 * bytes < get_available_memory();
    return (evaluated_pairs > entry_count / 2 || 64 * entry_count < all_pairs) &&
           (entry_count < 1e6 || 1.125 * bytes < get_available_memory());
  }

  /// The leaves of each remaining cluster, by ascending size. A list's first leaf is its slot.
  std::vector<std::vector<Index>> take_members() {
    members_.erase(std::remove_if(members_.begin(), members_.end(),
                                  [](const auto& list) { return list.empty(); }),
                   members_.end());
    std::sort(members_.begin(), members_.end(), [](const auto& a, const auto& b) {
      return std::pair(a.size(), a[0]) < std::pair(b.size(), b[0]);
    });
    return std::move(members_);
  }
  double size(Index slot) const { return centroids_.size(slot); }

 private:
  struct Scratch {
    explicit Scratch(size_t cols) : query(cols) {}
    ScaledRow query;
    std::vector<Index> rows;
    std::vector<double> reduced;
    size_t pair_count = 0;
  };

  bool has_centroid_formula() const {
    return linkage_ == Linkage::ward || (linkage_ == Linkage::average && space_.is_quadratic());
  }

  /// The mean squared pairwise distance is the centroids' squared distance plus both variances.
  void update_bounds(Index slot) {
    const bool bound_uses_variance =
        space_.is_quadratic() ||
        (linkage_ == Linkage::complete && space_.metric() == Metric::euclidean);
    nearest_search_.update(slot, bound_uses_variance ? centroids_.variance(slot) : 0,
                           linkage_ == Linkage::ward ? 0.5 / size(slot) : 0.5);
  }

  double compute_distance(Index a, Index b, double limit, Scratch& scratch) const {
    if (linkage_ == Linkage::ward) return centroids_.compute_squared_ward_distance(a, b);
    if (has_centroid_formula())
      return centroids_.squared_distance(a, b) + (centroids_.variance(a) + centroids_.variance(b));
    if (std::pair(members_[a].size(), a) > std::pair(members_[b].size(), b)) std::swap(a, b);
    const std::vector<Index>& others = members_[b];
    scratch.rows.resize(others.size());
    scratch.reduced.resize(others.size());
    for (size_t i = 0; i < others.size(); ++i) scratch.rows[i] = leaves_.rows[others[i]];
    double max_distance = 0;
    double sum = 0;
    for (const Index leaf : members_[a]) {
      scratch.query.load(space_.points(), leaves_.rows[leaf], space_.scale());
      space_.measure_reduced_distances(scratch.query, scratch.rows.data(), others.size(),
                                       scratch.reduced.data());
      scratch.pair_count += others.size() + 4;
      if (linkage_ == Linkage::complete) {
        max_distance = std::max(max_distance,
                                *std::max_element(scratch.reduced.begin(), scratch.reduced.end()));
        if (max_distance > limit) break;
      } else {
        for (size_t i = 0; i < others.size(); ++i)
          sum +=
              leaves_.sizes[leaf] * leaves_.sizes[others[i]] * space_.to_length(scratch.reduced[i]);
      }
    }
    return linkage_ == Linkage::complete ? max_distance
                                         : space_.to_reduced(sum / (size(a) * size(b)));
  }

  const MetricSpace& space_;
  const UniqueSampleGraph& leaves_;
  Linkage linkage_;
  ThreadPool& thread_pool_;
  DenseCentroids centroids_;
  NearestClusterSearch nearest_search_;
  std::vector<std::vector<Index>> members_;
  PerWorker<Scratch> scratch_;
  size_t cluster_count_;
  /// The number of member distances computed, plus a fixed overhead per call.
  size_t pair_count_ = 0;
};

}  // namespace

std::vector<Merge> build_centroid_bound_linkage(const MetricSpace& space,
                                                const UniqueSampleGraph& leaves, Linkage linkage,
                                                ThreadPool& thread_pool) {
  std::vector<ClusterNeighbor> nearest(leaves.count());
  for (Index slot = 0; slot < nearest.size(); ++slot) {
    // Duplicates increase the Ward distance, so the nearest sample may not be the nearest cluster.
    const ClusterNeighbor neighbor = leaves.neighbors.row(slot)[0];
    if (linkage != Linkage::ward || leaves.sizes[slot] * leaves.sizes[neighbor.slot] == 1)
      nearest[slot] = neighbor;
  }
  std::optional<CentroidBoundBackend> clusters(std::in_place, space, leaves, linkage, thread_pool);
  std::vector<Merge> merges = merge_reciprocal_pairs(*clusters, std::move(nearest), thread_pool);
  std::vector<double> heights(leaves.count());
  for (Merge& merge : merges) heights[merge.first] = merge.height = space.to_distance(merge.height);
  if (merges.size() + 1 == leaves.count()) return merges;

  const std::vector<std::vector<Index>> members = clusters->take_members();
  std::vector<double> sizes(members.size());
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = clusters->size(members[i][0]);
  clusters.reset();
  for (const Merge& merge :
       build_matrix_linkage(compute_cluster_distances(space, leaves, members, linkage, thread_pool),
                            std::move(sizes), linkage, thread_pool)) {
    const Index first = members[merge.first][0];
    const Index second = members[merge.second][0];
    heights[first] = std::max({merge.height, heights[first], heights[second]});
    merges.push_back({first, second, heights[first]});
  }
  return merges;
}

}  // namespace lowdim
