#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <vector>

#include "base/thread_pool.hpp"
#include "distance/metric_space.hpp"
#include "distance/ordering.hpp"

namespace lowdim {

/// One query's neighbors, nearest first, with reduced distances. The handler may overwrite them.
struct KnnResult {
  Index query;
  size_t count;
  Index* indices;
  double* reduced_distances;
};

/// Top-k selection by buffering and `std::nth_element`. It is reused for consecutive queries.
class TopKSelector {
 public:
  explicit TopKSelector(size_t k) : k_(k) {}

  /// An upper bound on the k-th key. Most candidates exceed it, and cost one comparison.
  double limit() const { return limit_; }
  void push(KeyIndexPair row) {
    if (row.key > limit_) return;
    buffer_.push_back(row);
    if (buffer_.size() > 2 * k_) truncate_to_k();
  }

  /// Returns the `k` nearest candidates, valid until the next call, and resets the selector.
  KnnResult pop_sorted(Index query);

 private:
  void truncate_to_k();

  size_t k_;
  double limit_ = std::numeric_limits<double>::infinity();
  std::vector<KeyIndexPair> buffer_;
  std::vector<Index> rows_;
  std::vector<double> keys_;
};

/// Receives each query's result once, on any worker and in any order.
using KnnResultHandler = std::function<void(KnnResult result, size_t worker)>;

/// A k-nearest-neighbor (kNN) index over the samples of a `MetricSpace`, which must outlive it.
class KnnIndex {
 public:
  explicit KnnIndex(const MetricSpace& space) : space_(space) {}
  virtual ~KnnIndex() = default;

  /// Finds the `k` nearest neighbors of each query. `queries` may be the indexed space itself. Adds
  /// 1 per query to the progress of `thread_pool`.
  virtual void search(const MetricSpace& queries, size_t k, const KnnResultHandler& handle_result,
                      ThreadPool& thread_pool) const = 0;

  /// All sample indices in locality order, in which nearby samples are adjacent.
  virtual const std::vector<Index>& locality_order() const = 0;

 protected:
  /// Whether `queries` is the indexed space, whose order and encoding can then be reused.
  bool is_self_query(const MetricSpace& queries) const { return &queries == &space_; }

  const MetricSpace& space_;
};

/// Checks that the queries are compatible with the fitted samples, given the feature count and
/// maximum absolute value of each.
void check_query_compatibility(size_t cols, size_t fitted_cols, double max_abs,
                               double fitted_max_abs, Metric metric);

/// Wraps `handle_result` for a self-query of k + 1 neighbors, and removes the query from its
/// result. If the queries are a subset of the samples, `rows` holds their indices.
KnnResultHandler exclude_self(KnnResultHandler handle_result, const Index* rows = nullptr);

}  // namespace lowdim
