#pragma once

#include "distance/metric_input.hpp"
#include "neighbors/exact/pairwise_index.hpp"
#include "neighbors/index/deduplicated_index.hpp"
#include "neighbors/index/lazy_index.hpp"

namespace lowdim {

/// One query's neighbors, nearest first, with their distances in the metric. Unlike a `KnnResult`,
/// it never holds reduced distances.
struct NeighborList {
  Index query;
  size_t count;
  const Index* indices;
  const double* distances;
};

/// Receives each query's neighbors once, on any worker and in any order.
using NeighborHandler = std::function<void(NeighborList neighbors, size_t worker)>;

enum class Duplicates {
  /// Every sample is its own group.
  keep,
  /// A group of three or more equal samples is represented by the first, so that it cannot fill
  /// another sample's neighbor list.
  collapse,
};

DuplicateGroups group_duplicates(const MetricInput& input, Duplicates duplicates,
                                 ThreadPool& thread_pool);

/// The front end of kNN search, for dense, sparse and precomputed input, which must outlive it. A
/// query gets fewer than `k` neighbors if no more are known. Thread-safe.
///
/// It searches groups of duplicate samples. A `NeighborList` identifies each neighboring group by
/// the index of its first sample.
class KnnSearcher {
 public:
  KnnSearcher(const MetricInput& input, const SearchParameters& parameters, Duplicates duplicates,
              ThreadPool& thread_pool);

  const DuplicateGroups& groups() const { return groups_; }
  bool is_indexed() const { return !dense_index_ || dense_index_->is_built(); }
  /// All sample indices: in locality order for dense features, and otherwise ascending.
  std::vector<Index> get_locality_order(ThreadPool& thread_pool) const;

  /// Finds the `k` nearest groups of each query. `queries` must match the input in feature count
  /// and in metric.
  void search(const MetricInput& queries, size_t k, const NeighborHandler& handle_neighbors,
              ThreadPool& thread_pool) const;
  /// Finds the `k` nearest other groups of each group.
  void search_self(size_t k, const NeighborHandler& handle_neighbors,
                   ThreadPool& thread_pool) const;
  /// Like `search_self`, for the groups at the strictly increasing `group_indices`. A list's
  /// `query` is an offset into them. The metric must not be precomputed.
  void search_subset(const std::vector<Index>& group_indices, size_t k,
                     const NeighborHandler& handle_neighbors, ThreadPool& thread_pool) const;

 private:
  /// Wraps `handle_neighbors` to take an index's results, with group indices and reduced distances.
  KnnResultHandler adapt_handler(const NeighborHandler& handle_neighbors) const;
  /// Searches the dense index for sparse `queries`, which it makes dense a batch at a time.
  void search_in_dense_batches(const MetricInput& queries, size_t k,
                               const KnnResultHandler& handle_result,
                               ThreadPool& thread_pool) const;

  const MetricInput& input_;
  DuplicateGroups groups_;
  std::unique_ptr<SampleSubset> unique_samples_;
  std::unique_ptr<LazyIndex> dense_index_;
  std::unique_ptr<PairwiseIndex> pairwise_index_;
};

/// Checks that `neighbors` has `k` entries, which a row of sparse precomputed distances may lack.
void require_neighbor_count(NeighborList neighbors, size_t k);

/// Checks that precomputed `distances` have a column for each of `sample_count` samples.
void require_column_per_sample(const MetricInput& distances, size_t sample_count);

/// `KnnSearcher::search` for precomputed `distances` to `sample_count` samples, which needs nothing
/// else of those samples.
void search_precomputed(const MetricInput& distances, size_t sample_count, size_t k,
                        const NeighborHandler& handle_neighbors, ThreadPool& thread_pool);

}  // namespace lowdim
