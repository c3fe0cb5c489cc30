#pragma once

#include "base/csr.hpp"
#include "neighbors/quantized/code_panels.hpp"

namespace lowdim {

/// The centroids of a k-means partition of codes, in their leading columns. Their Voronoi regions
/// are the cells of an inverted file.
class Centroids {
 public:
  Centroids(const Codes& codes, Norm norm, ThreadPool& thread_pool);

  size_t size() const { return size_; }
  size_t get_column_count() const { return values_.cols(); }

  /// Returns the members of each cell, among the codes at `rows`.
  Csr<Index> assign(MatrixView<std::int16_t> codes, const std::vector<Index>& rows,
                    ThreadPool& thread_pool) const;

 private:
  friend class CellRanker;

  /// Moves the centroid of each nonempty cell to the mean of its `members`.
  void update(MatrixView<std::int16_t> codes, const Csr<Index>& members, ThreadPool& thread_pool);

  size_t size_;
  Matrix<std::int16_t> values_;
  CodePanels panels_;
};

/// Ranks the cells by the reduced distances from queries to their centroids. For one thread.
class CellRanker {
 public:
  /// The number of queries whose keys are computed together.
  static constexpr size_t kBatchSize = kMaxCodeBatchSize;

  explicit CellRanker(const Centroids& centroids);

  /// Calls `function(i, keys)` for each `i` below `count`, with the key of each cell for the code
  /// `get_code(i)`.
  template <class GetCode, class Function>
  void for_each_query(size_t count, const GetCode& get_code, const Function& function);

  /// The `count` cells with the smallest `keys`, and any that tie with them, in no order. Cells
  /// above `max_key` are omitted. Valid until the next call.
  const CandidateList& select_nearest(const DistanceKey* keys, size_t count,
                                      DistanceKey max_key = ScalarQuantizer::kLargestKey);

 private:
  const Centroids& centroids_;
  Matrix<DistanceKey> keys_;
  Matrix<DistanceKey> selected_keys_;
  Matrix<Index> selected_cells_;
  CandidateList selected_{};
};

/// Fills `list` with the `k` smallest of `count` keys, their ties, and their indices, omitting keys
/// above `list.limit`. `count` is a multiple of `kPanel`.
extern const Kernel<void(const DistanceKey* keys, size_t count, size_t k, CandidateList& list)>
    select_smallest_keys;

template <class GetCode, class Function>
void CellRanker::for_each_query(size_t count, const GetCode& get_code, const Function& function) {
  for (size_t first = 0; first < count; first += kBatchSize) {
    const size_t batch_size = std::min(kBatchSize, count - first);
    const std::int16_t* codes[kBatchSize];
    for (size_t i = 0; i < batch_size; ++i) codes[i] = get_code(first + i);
    for (size_t i = first + kBatchSize; i < std::min(count, first + 2 * kBatchSize); ++i)
      prefetch_values(get_code(i), centroids_.get_column_count());
    compute_code_distances(centroids_.panels_, codes, batch_size, keys_.data());
    for (size_t i = 0; i < batch_size; ++i) function(first + i, keys_.row(i));
  }
}

}  // namespace lowdim
