#pragma once

#include "distance/pairwise_distances.hpp"

namespace lowdim {

/// The words of a cache line, to which packed rows are padded.
constexpr size_t kLineWords = 8;

/// Whether the metric sees each value of `input` as one bit: Jaccard, or Hamming on zeros and ones.
bool is_binary(const MetricInput& input, ThreadPool& thread_pool);

/// Whether `input` is binary, and its bits take no more than a few times its own memory.
bool should_pack_bits(const MetricInput& input, ThreadPool& thread_pool);

/// The Jaccard distance of two sets, from the sum of their sizes and the size of their
/// intersection.
inline double compute_jaccard_distance(double size_sum, double shared_count) {
  return (size_sum - 2 * shared_count) / std::max(size_sum - shared_count, 1.0);
}

/// Jaccard or Hamming distances to binary samples, as packed bits. The reduced Hamming distance is
/// the number of features that differ.
class BitDistances final : public PairwiseDistances {
 public:
  BitDistances(const MetricInput& input, const std::vector<Index>& rows, ThreadPool& thread_pool);

  void compute_reduced(const DistanceBlock& block, DistanceWorkspace& counts) const override;
  void to_distances(double* reduced, size_t count) const override;
  double estimate_pair_cost() const override { return static_cast<double>(bits_.cols()); }

  bool is_jaccard() const { return is_jaccard_; }
  MatrixView<std::uint64_t> bits() const { return bits_.view(); }
  /// The number of set bits of each sample.
  const std::vector<Index>& bit_counts() const { return bit_counts_; }
  double to_reduced(double bit_count_sum, double shared_count) const {
    return is_jaccard_ ? compute_jaccard_distance(bit_count_sum, shared_count)
                       : bit_count_sum - 2 * shared_count;
  }

 private:
  bool is_jaccard_;
  size_t feature_count_;
  Matrix<std::uint64_t> bits_;
  std::vector<Index> bit_counts_;
};

/// Writes the number of bits that `query` shares with each of the rows `samples` of `bits`.
extern const Kernel<void(MatrixView<std::uint64_t> bits, Span<const Index> samples,
                         const std::uint64_t* query, Index* counts)>
    count_shared_bits;

}  // namespace lowdim
