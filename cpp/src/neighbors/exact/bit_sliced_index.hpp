#pragma once

#include "distance/bit_distances.hpp"
#include "neighbors/exact/pairwise_index.hpp"

namespace lowdim {

/// The samples of a block, which has one cache line of bits for each feature.
constexpr size_t kBitBlockSize = 64 * kLineWords;
/// The features that one tree of carry-save adders sums.
constexpr size_t kAdderInputCount = 8;

/// Exact Jaccard or Hamming search of binary samples, which are stored transposed. Adding the lines
/// of a query's set bits gives its intersections with a whole block, in time proportional to the
/// number of those bits. The samples are sorted by bit count, so one threshold on the intersection
/// suits a whole block, and many blocks need no scan (Swamidass and Baldi, 2007).
class BitSlicedIndex final : public PairwiseIndex {
 public:
  BitSlicedIndex(const MetricInput& input, const std::vector<Index>& rows, ThreadPool& thread_pool);

  void search(const MetricInput& queries, const std::vector<Index>& query_rows, size_t k,
              const KnnResultHandler& handle_result, ThreadPool& thread_pool) const override;

 private:
  /// Pushes the samples of `block` that may be within the selector's limit.
  void scan_block(size_t block, const std::vector<Index>& features, Index bit_count,
                  TopKSelector& selector) const;

  const BitDistances& samples_;
  /// The samples by ascending bit count, and those counts.
  std::vector<Index> order_;
  std::vector<Index> sorted_bit_counts_;
  /// The index of each block's last line, which is all zeros.
  Index padding_feature_;
  Matrix<std::uint64_t> blocks_;
};

struct SharedBitCount {
  /// The sample's offset in its block.
  Index offset;
  Index count;
};

/// Lists the samples of `block` that have at least `min_count` of the `features`, and returns their
/// number. The feature count must be a multiple of `kAdderInputCount`, and at least `min_count`.
extern const Kernel<size_t(const std::uint64_t* block, Span<const Index> features, Index min_count,
                           SharedBitCount* out)>
    filter_bit_block;

}  // namespace lowdim
