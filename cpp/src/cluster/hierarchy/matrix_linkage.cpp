#include <utility>

#include "cluster/hierarchy/linkage_algorithms.hpp"

namespace lowdim {
namespace {

class MatrixBackend final : public LinkageBackend {
 public:
  MatrixBackend(PackedSymmetricMatrix distances, std::vector<double> sizes, Linkage linkage,
                ThreadPool& thread_pool)
      : distances_(std::move(distances)),
        sizes_(std::move(sizes)),
        linkage_(linkage),
        thread_pool_(thread_pool),
        active_slots_(make_index_range(sizes_.size())),
        pending_merges_(sizes_.size()) {}

  /// The queries of a block share one pass over the rows, so column reads are batched.
  void search(const std::vector<Index>& slots, std::vector<ClusterNeighbor>& nearest) override {
    constexpr size_t kMaxBlockSize = 64;
    const size_t block_size =
        std::clamp<size_t>(slots.size() / (4 * thread_pool_.size()), 1, kMaxBlockSize);
    thread_pool_.parallel_for_blocks(slots.size(), block_size, [&](Range range, size_t) {
      const Index* queries = &slots[range.begin];
      ClusterNeighbor best[kMaxBlockSize];
      auto other = active_slots_.cbegin();
      for (size_t i = 0; i < range.size(); ++i, ++other) {
        for (; *other < queries[i]; ++other) {
          const double* row = distances_.row(*other);
          for (size_t j = i; j < range.size(); ++j)
            update_nearest(best[j], *other, row[queries[j]]);
        }
        const double* row = distances_.row(queries[i]);
        for (size_t j = i + 1; j < range.size(); ++j)
          update_nearest(best[j], queries[i], row[queries[j]]);
        ClusterNeighbor closest = best[i];
        std::for_each(other + 1, active_slots_.cend(),
                      [&](Index slot) { update_nearest(closest, slot, row[slot]); });
        nearest[queries[i]] = closest;
      }
    });
  }

  void merge(const std::vector<Merge>& merges) override {
    if (merges.empty()) return;
    std::vector<Index> merged_slots;
    for (const Merge& merge : merges) {
      const double first_size = sizes_[merge.first];
      const double second_size = std::exchange(sizes_[merge.second], 0);
      sizes_[merge.first] += second_size;
      pending_merges_[merge.first] = {merge.second, second_size / sizes_[merge.first], first_size,
                                      second_size, distances_.at(merge.first, merge.second)};
      merged_slots.push_back(merge.first);
    }
    std::sort(merged_slots.begin(), merged_slots.end());
    active_slots_.erase(std::remove_if(active_slots_.begin(), active_slots_.end(),
                                       [&](Index slot) { return sizes_[slot] == 0; }),
                        active_slots_.end());
    thread_pool_.parallel_for_blocks(
        active_slots_.size(), ceil_div(512, merges.size()), [&](Range range, size_t) {
          for (size_t position = range.begin; position < range.end; ++position)
            update_row(active_slots_[position], merged_slots);
        });
    for (const Index slot : merged_slots) pending_merges_[slot] = {};
  }

 private:
  /// The cluster that is merged into a slot in the current round, and its fraction of the merged
  /// size.
  struct PendingMerge {
    Index slot = ClusterNeighbor::kNone;
    double fraction = 0;
    /// The two children's sizes and distance, for Ward linkage.
    double first_size = 0;
    double second_size = 0;
    double distance = 0;
  };

  /// A merged cluster's distance to a cluster of `size` samples, from its children's distances.
  double compute_merged_distance(const PendingMerge& pending, double first, double second,
                                 double size) const {
    return linkage_ == Linkage::ward
               ? combine_ward_distances(first, second, pending.distance, pending.first_size,
                                        pending.second_size, size)
               : combine_distances(linkage_, first, second, pending.fraction);
  }

  static void update_nearest(ClusterNeighbor& best, Index slot, double distance) {
    if (distance < best.distance) best = {slot, distance};
  }

  /// Thread-safe: outside row `a` it reads only entries of removed clusters, which no thread
  /// writes.
  void update_row(Index a, const std::vector<Index>& merged_slots) {
    double* row = distances_.row(a);
    const PendingMerge row_merge = pending_merges_[a];
    const bool is_merged = row_merge.slot != ClusterNeighbor::kNone;
    const auto distance_to = [&](Index b, double size) {
      return is_merged ? compute_merged_distance(row_merge, row[b],
                                                 distances_.at(row_merge.slot, b), size)
                       : row[b];
    };
    const std::vector<Index>& changed = is_merged ? active_slots_ : merged_slots;
    std::for_each(std::upper_bound(changed.begin(), changed.end(), a), changed.end(), [&](Index b) {
      const PendingMerge& other = pending_merges_[b];
      row[b] = other.slot == ClusterNeighbor::kNone
                   ? distance_to(b, sizes_[b])
                   : compute_merged_distance(other, distance_to(b, other.first_size),
                                             distance_to(other.slot, other.second_size), sizes_[a]);
    });
  }

  PackedSymmetricMatrix distances_;
  std::vector<double> sizes_;
  Linkage linkage_;
  ThreadPool& thread_pool_;
  std::vector<Index> active_slots_;
  std::vector<PendingMerge> pending_merges_;
};

}  // namespace

PackedSymmetricMatrix copy_distances(const MetricSpace& space, Linkage linkage,
                                     ThreadPool& thread_pool) {
  PackedSymmetricMatrix distances(space.points().rows());
  space.points().visit([&](auto view) {
    thread_pool.parallel_for(view.rows, [&](size_t row, size_t) {
      std::transform(view.row(row) + row, view.row(row + 1), distances.row(row) + row,
                     [linkage, scale = space.scale()](double value) {
                       const double distance = std::max(value, 0.0);
                       return linkage == Linkage::ward ? distance * scale * (distance * scale)
                                                       : distance;
                     });
    });
  });
  return distances;
}

std::vector<Merge> build_matrix_linkage(PackedSymmetricMatrix distances, std::vector<double> sizes,
                                        Linkage linkage, ThreadPool& thread_pool) {
  std::vector<ClusterNeighbor> nearest(sizes.size());
  MatrixBackend clusters(std::move(distances), std::move(sizes), linkage, thread_pool);
  return merge_reciprocal_pairs(clusters, std::move(nearest), thread_pool);
}

}  // namespace lowdim
