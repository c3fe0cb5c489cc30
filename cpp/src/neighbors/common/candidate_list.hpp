#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "distance/ordering.hpp"
#include "linalg/panels.hpp"
#include "neighbors/common/knn_index.hpp"

namespace lowdim {

/// An approximate distance: an integer that increases with the distance, up to a known error.
using DistanceKey = std::int32_t;

/// For keys that are the high 32 bits of float64 reduced distances: the key of infinity, minus 1.
constexpr DistanceKey kLargestFiniteKey = 0x7fefffff;
/// The error bound for such keys. Adding 2 covers rounding from a different order of summation.
inline DistanceKey widen_high_word_key(DistanceKey key, Index /*query*/) {
  return key + 2;
}

/// The samples that may still be among one query's nearest neighbors.
struct CandidateList {
  DistanceKey* keys;
  Index* rows;
  size_t count;
  /// A sample whose key exceeds this cannot be a nearest neighbor.
  DistanceKey limit;
  /// The list is pruned when `count` exceeds both this and the reranker's minimum threshold.
  size_t prune_threshold = 0;
  /// Used when the keys cannot separate the candidates: a sample whose reduced distance exceeds
  /// `reduced_limit` cannot be a nearest neighbor, and the first `checked_count` candidates are
  /// known to be within it.
  double reduced_limit = std::numeric_limits<double>::infinity();
  size_t checked_count = 0;
};

/// The candidate lists of a block of queries, and their memory.
class CandidateLists {
 public:
  CandidateLists(size_t list_count, size_t capacity)
      : keys_(list_count, capacity), rows_(list_count, capacity), lists_(list_count) {}

  size_t size() const { return lists_.size(); }
  /// Empties a list. It must be called before the list's first use.
  void reset(size_t index, DistanceKey limit) {
    lists_[index] = {keys_.row(index), rows_.row(index), 0, limit};
  }
  CandidateList& operator[](size_t index) { return lists_[index]; }
  const CandidateList& operator[](size_t index) const { return lists_[index]; }

 private:
  Matrix<DistanceKey> keys_;
  Matrix<Index> rows_;
  std::vector<CandidateList> lists_;
};

/// Prunes candidate lists by their keys, and re-ranks them by exact distances, computed from
/// coordinate differences.
class Reranker {
 public:
  /// Maps a query's k-th key to the largest key possible for a sample as near as the k-th neighbor.
  using ErrorBoundFunction = std::function<DistanceKey(DistanceKey, Index query)>;

  Reranker(const MetricSpace& space, const MetricSpace& queries, size_t k,
           ErrorBoundFunction widen);

  size_t k() const { return k_; }
  /// The largest `prune_threshold` of a list.
  static size_t get_max_size(size_t k) { return k + 2 * get_headroom(k) + 4 * kPanel; }
  /// The number of elements to allocate for each of a candidate list's `keys` and `rows`.
  static size_t capacity(size_t k) {
    return round_up(get_max_size(k) + kPanel + kMaxLanes, kMaxLanes);
  }
  /// Whether `list` must be pruned before another panel is appended.
  bool needs_pruning(const CandidateList& list) const {
    return list.count > std::max(min_prune_threshold_, list.prune_threshold);
  }

  void prune(CandidateList& list, Index query);
  /// Appends a sample if `key` is within the limit. Returns whether the list was then pruned.
  bool append(CandidateList& list, Index query, Index row, DistanceKey key) {
    list.keys[list.count] = key;
    list.rows[list.count] = row;
    list.count += key <= list.limit ? 1 : 0;
    if (!needs_pruning(list)) return false;
    prune(list, query);
    return true;
  }

  /// Returns the k nearest samples among `list` and `extra_indices`, valid until the next call.
  KnnResult rerank(CandidateList& list, Index query, const std::vector<Index>& extra_indices = {});
  /// Like `rerank`, with the keys times `factor` as the reduced distances.
  KnnResult rank_by_keys(const CandidateList& list, Index query, double factor);

 private:
  /// The number of candidates that a list accepts between prunings.
  static size_t get_headroom(size_t k) { return k / 2 + kPanel; }
  void prune_by_keys(CandidateList& list, Index query, size_t slack);
  void prune_by_distances(CandidateList& list, Index query);
  /// Sorts the first `count` entries of `rows_` and `reduced_`, and keeps at most k. Returns the
  /// number kept.
  size_t keep_nearest(size_t count);

  const MetricSpace& space_;
  const MetricSpace& queries_;
  size_t k_;
  size_t min_prune_threshold_;
  ErrorBoundFunction widen_;
  ScaledRow query_;
  std::vector<Index> rows_;
  std::vector<double> reduced_;
  std::vector<KeyIndexPair> sorted_;
};

/// Returns a bound with at least `k` keys of `list` at or below it, and if possible at most
/// `k + slack`.
extern const Kernel<DistanceKey(const CandidateList& list, size_t k, size_t slack)>
    find_kth_key_bound;

/// Removes the candidates whose keys exceed `list.limit`.
extern const Kernel<void(CandidateList& list)> apply_limit;

/// Sorts candidates by reduced distance, then by index.
extern const Kernel<void(const double* reduced, const Index* rows, size_t count,
                         KeyIndexPair* sorted)>
    sort_by_distance;

}  // namespace lowdim
