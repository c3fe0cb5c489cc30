#pragma once

#include "distance/term_distances.hpp"
#include "neighbors/exact/pairwise_index.hpp"

namespace lowdim {

/// The samples of a tile of `SparseIndex`'s dense columns.
constexpr size_t kSparseTileSize = 64;

/// A float32 value of a sparse row or column.
struct SparseEntry {
  Index index;
  float value;
};

/// Exact Euclidean or cosine search of sparse samples. Float32 dot products select the candidates:
/// from an inverted index for the rare columns, and from dense tiles for the frequent ones. The
/// candidates that their error bound cannot exclude are ranked in float64.
class SparseIndex final : public PairwiseIndex {
 public:
  SparseIndex(const MetricInput& input, const std::vector<Index>& rows, ThreadPool& thread_pool);

  void search(const MetricInput& queries, const std::vector<Index>& query_rows, size_t k,
              const KnnResultHandler& handle_result, ThreadPool& thread_pool) const override;

 private:
  class QueryFilter;

  const TermDistances& samples_;
  /// Converts the values of `samples_` to the float32 range.
  double factor_;
  /// For each column, its row in a tile, or `kRare`.
  std::vector<Index> tile_rows_;
  /// The rare columns' entries, by ascending sample.
  Csr<SparseEntry> postings_;
  /// Each tile has a row of half the squared norms, and then a row for each frequent column.
  Matrix<float> tiles_;
};

/// Adds `entries` times their rows of `tile` to the `kSparseTileSize` `sums`, which it then clears.
/// Returns a bit for each total that is not below `threshold`, and if any is set, writes `totals`.
extern const Kernel<std::uint64_t(const float* tile, Span<const SparseEntry> entries,
                                  float threshold, float* sums, float* totals)>
    filter_sparse_tile;

}  // namespace lowdim
