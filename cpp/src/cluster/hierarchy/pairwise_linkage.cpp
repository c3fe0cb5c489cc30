#include "cluster/hierarchy/pairwise_linkage.hpp"

#include "base/system_resources.hpp"
#include "cluster/hierarchy/linkage_algorithms.hpp"
#include "neighbors/index/knn_searcher.hpp"

namespace lowdim {
namespace {

/// Ward, average or complete linkage, from the members' distances to all samples. Nothing is stored
/// between searches, so the last clusters switch to a distance matrix. Ward distances are reduced.
class RowBackend final : public LinkageBackend {
 public:
  RowBackend(const MetricInput& input, const PairwiseDistances& distances, Linkage linkage,
             ThreadPool& thread_pool)
      : input_(input),
        distances_(distances),
        linkage_(linkage),
        thread_pool_(thread_pool),
        active_slots_(make_index_range(input.size())),
        members_(input.size()),
        sums_of_squares_(input.size()) {
    for (Index slot = 0; slot < members_.size(); ++slot) members_[slot] = {slot};
  }

  void search(const std::vector<Index>& slots, std::vector<ClusterNeighbor>& nearest) override {
    for_each_cluster_row(slots, [&](size_t query, const double* distances, size_t) {
      ClusterNeighbor best;
      for (size_t i = 0; i < active_slots_.size(); ++i) {
        if (distances[i] < best.distance && active_slots_[i] != slots[query])
          best = {active_slots_[i], distances[i]};
      }
      nearest[slots[query]] = best;
    });
  }

  void merge(const std::vector<Merge>& merges) override {
    for (const Merge& merge : merges) {
      const std::vector<Index> added = std::exchange(members_[merge.second], {});
      members_[merge.first].insert(members_[merge.first].end(), added.begin(), added.end());
      sums_of_squares_[merge.first] += sums_of_squares_[merge.second] + merge.height / 2;
    }
    active_slots_.erase(std::remove_if(active_slots_.begin(), active_slots_.end(),
                                       [&](Index slot) { return members_[slot].empty(); }),
                        active_slots_.end());
  }

  bool should_switch_to_matrix() const override {
    const double bytes = PackedSymmetricMatrix::bytes(active_slots_.size());
    // A large cluster that grows one sample at a time would take cubic time.
    const bool is_slow = computed_row_count_ > 8 * members_.size();
    return (bytes <= kMatrixBudgetBytes || is_slow) &&
           (bytes < 4e6 || 2 * bytes < get_available_memory());
  }

  /// Merges the remaining clusters with a distance matrix, and appends those merges.
  void finish_with_matrix(std::vector<Merge>& merges) {
    const size_t count = active_slots_.size();
    PackedSymmetricMatrix matrix(count);
    for_each_cluster_row(active_slots_, [&](size_t row, const double* distances, size_t) {
      std::copy(distances + row, distances + count, matrix.row(row) + row);
    });
    std::vector<double> heights(members_.size());
    for (const Merge& merge : merges) heights[merge.first] = merge.height;
    for (const Merge& merge :
         build_matrix_linkage(std::move(matrix), get_sizes(), linkage_, thread_pool_)) {
      const Index first = active_slots_[merge.first];
      const Index second = active_slots_[merge.second];
      heights[first] = std::max({merge.height, heights[first], heights[second]});
      merges.push_back({first, second, heights[first]});
    }
  }

 private:
  std::vector<double> get_sizes() const {
    std::vector<double> sizes;
    sizes.reserve(active_slots_.size());
    for (const Index slot : active_slots_)
      sizes.push_back(static_cast<double>(members_[slot].size()));
    return sizes;
  }

  /// Converts the mean squared distances from cluster `slot` to squared Ward distances. Such a mean
  /// is the centroids' squared distance plus both variances.
  void convert_to_ward(Index slot, const std::vector<double>& sizes, double* values) const {
    const auto size = static_cast<double>(members_[slot].size());
    for (size_t i = 0; i < sizes.size(); ++i) {
      const double variances =
          sums_of_squares_[slot] / size + sums_of_squares_[active_slots_[i]] / sizes[i];
      values[i] = std::max(values[i] - variances, 0.0) * (2 * size * sizes[i] / (size + sizes[i]));
    }
  }

  /// Calls `handle_row` with each offset into `slots`, and its distances to the active clusters.
  void for_each_cluster_row(const std::vector<Index>& slots, const DistanceRowHandler& handle_row) {
    const size_t n = members_.size();
    const std::vector<double> sizes = get_sizes();
    std::vector<Index> clusters(n);
    std::vector<double> fractions(n);
    for (Index i = 0; i < sizes.size(); ++i) {
      for (const Index member : members_[active_slots_[i]])
        std::tie(clusters[member], fractions[member]) = std::pair(i, 1 / sizes[i]);
    }
    std::vector<Index> rows;
    std::vector<size_t> starts = {0};
    for (const Index slot : slots) {
      rows.insert(rows.end(), members_[slot].begin(), members_[slot].end());
      starts.push_back(rows.size());
    }
    computed_row_count_ += rows.size();
    const auto add_row = [&](double* values, double fraction, std::vector<double>& totals) {
      if (linkage_ != Linkage::ward) distances_.to_distances(values, n);
      for (size_t sample = 0; sample < n; ++sample) {
        double& total = totals[clusters[sample]];
        total = linkage_ == Linkage::complete
                    ? std::max(total, values[sample])
                    : total + values[sample] * (fraction * fractions[sample]);
      }
    };
    // The totals of the cluster whose members continue in the next batch.
    std::vector<double> unfinished;
    const DistanceBatchHandler reduce_batch = [&](Range batch, double* values) {
      const auto find_query = [&](size_t row) -> size_t {
        return std::upper_bound(starts.begin(), starts.end(), row) - starts.begin() - 1;
      };
      const size_t first = find_query(batch.begin);
      std::vector<double> continued = std::exchange(unfinished, {});
      thread_pool_.parallel_for(
          find_query(batch.end - 1) + 1 - first, [&](size_t i, size_t worker) {
            const size_t query = first + i;
            std::vector<double> totals;
            if (i == 0) totals.swap(continued);
            totals.resize(sizes.size());
            for (size_t row = std::max(starts[query], batch.begin);
                 row < std::min(starts[query + 1], batch.end); ++row)
              add_row(values + (row - batch.begin) * n, fractions[rows[row]], totals);
            if (starts[query + 1] > batch.end) return unfinished.swap(totals);
            if (linkage_ == Linkage::ward) convert_to_ward(slots[query], sizes, totals.data());
            handle_row(query, totals.data(), worker);
          });
    };
    for_each_reduced_batch(distances_, input_, rows, reduce_batch, thread_pool_);
  }

  const MetricInput& input_;
  const PairwiseDistances& distances_;
  Linkage linkage_;
  ThreadPool& thread_pool_;
  std::vector<Index> active_slots_;
  std::vector<std::vector<Index>> members_;
  /// For Ward linkage, each cluster's sum of squared distances to its centroid.
  std::vector<double> sums_of_squares_;
  size_t computed_row_count_ = 0;
};

std::vector<Merge> build_single_linkage(const MetricInput& input, ThreadPool& thread_pool) {
  const size_t n = input.size();
  const KnnSearcher searcher(input, SearchAlgorithm::automatic, Duplicates::keep, thread_pool);
  Matrix<ClusterNeighbor> neighbors(n, std::min(kPairwiseNeighborCount, n - 1));
  const NeighborHandler store_neighbors = [&](NeighborList list, size_t) {
    for (size_t i = 0; i < list.count; ++i)
      neighbors.row(list.query)[i] = {list.indices[i], list.distances[i]};
  };
  searcher.search_self(neighbors.cols(), store_neighbors, thread_pool);
  return build_pairwise_mst(input, neighbors, std::vector<double>(n), thread_pool);
}

}  // namespace

std::vector<Merge> build_pairwise_mst(const MetricInput& input,
                                      const Matrix<ClusterNeighbor>& neighbors,
                                      const std::vector<double>& core_distances,
                                      ThreadPool& thread_pool) {
  const size_t n = input.size();
  thread_pool.progress().begin_stage("merging", n - 1);
  const auto distances = make_pairwise_distances(input, make_index_range(n), thread_pool);
  const OutgoingEdgeSearch search = [&](const std::vector<Index>& queries, BoruvkaRound& round) {
    const DistanceRowHandler scan_row = [&](size_t offset, double* values, size_t) {
      const Index query = queries[offset];
      distances->to_distances(values, n);
      ClusterNeighbor best;
      for (Index other = 0; other < n; ++other) {
        if (values[other] > best.distance || round.components[other] == round.components[query])
          continue;
        const double length =
            std::max({values[other], core_distances[query], core_distances[other]});
        // Of edges with equal lengths, the one to the nearest sample is kept.
        if (length < best.distance ||
            (length == best.distance && values[other] < values[best.slot]))
          best = {other, length};
      }
      round.outgoing[query] = best;
    };
    for_each_reduced_row(*distances, input, queries, scan_row, thread_pool);
  };
  return build_boruvka_mst(neighbors, core_distances, search, thread_pool);
}

std::vector<Merge> build_pairwise_linkage(const MetricInput& input, Linkage linkage,
                                          ThreadPool& thread_pool) {
  if (linkage == Linkage::single) return build_single_linkage(input, thread_pool);
  const size_t n = input.size();
  thread_pool.progress().begin_stage("merging", n - 1);
  const auto distances = make_pairwise_distances(input, make_index_range(n), thread_pool);
  RowBackend clusters(input, *distances, linkage, thread_pool);
  std::vector<Merge> merges =
      merge_reciprocal_pairs(clusters, std::vector<ClusterNeighbor>(n), thread_pool);
  if (merges.size() + 1 < n) clusters.finish_with_matrix(merges);
  if (linkage == Linkage::ward) {
    for (Merge& merge : merges) distances->to_distances(&merge.height, 1);
  }
  return merges;
}

}  // namespace lowdim
