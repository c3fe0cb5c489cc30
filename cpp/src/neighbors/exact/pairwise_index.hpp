#pragma once

#include <hwy/cache_control.h>

#include "distance/pairwise_distances.hpp"
#include "neighbors/common/knn_index.hpp"

namespace lowdim {

/// Exact search of samples that have no `MetricSpace`, by computing every distance. Its subclasses
/// skip most of them, with the same results.
class PairwiseIndex {
 public:
  explicit PairwiseIndex(std::unique_ptr<PairwiseDistances> distances)
      : distances_(std::move(distances)) {}
  virtual ~PairwiseIndex() = default;

  const PairwiseDistances& distances() const { return *distances_; }
  /// A result's `query` is an offset into `query_rows`. Adds 1 per query to the progress.
  virtual void search(const MetricInput& queries, const std::vector<Index>& query_rows, size_t k,
                      const KnnResultHandler& handle_result, ThreadPool& thread_pool) const;

 private:
  std::unique_ptr<PairwiseDistances> distances_;
};

/// Prefetches part `part` of `part_count` of a row. Queries read a row's lines in an order that the
/// hardware cannot predict, so each query of a batch prefetches a part of the next row.
template <class T>
void prefetch_row_part(const Matrix<T>& matrix, size_t row, size_t part, size_t part_count) {
  constexpr size_t kLineSize = 64 / sizeof(T);
  for (size_t col = part * kLineSize; col < matrix.cols(); col += part_count * kLineSize)
    hwy::Prefetch(matrix.row(row) + col);
}

/// Indexes the `rows` of `input`, which must outlive the result.
std::unique_ptr<PairwiseIndex> make_pairwise_index(const MetricInput& input,
                                                   const std::vector<Index>& rows,
                                                   ThreadPool& thread_pool);

}  // namespace lowdim
