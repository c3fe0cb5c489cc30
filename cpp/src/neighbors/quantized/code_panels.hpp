#pragma once

#include <hwy/cache_control.h>

#include <array>

#include "neighbors/quantized/quantizer.hpp"

namespace lowdim {

/// The maximum number of leading columns used for the locality order and the panels' bounding
/// spheres.
constexpr size_t kMaxLeadingCols = 64;

/// The most stages that `choose_stages` returns.
constexpr size_t kMaxStageCount = 7;

/// Two adjacent int16 columns of a code: the element type of the tile kernel.
using CodePair = std::int32_t;

/// GCC removes the call unless it is inlined.
template <class T>
HWY_INLINE void prefetch_values(const T* values, size_t count) {
  for (size_t i = 0; i < count; i += 64 / sizeof(T)) hwy::Prefetch(values + i);
}

/// Codes packed for the tile kernel, which accumulates their distances in stages.
///
/// For `l2` a panel stores -2y, so that a stage adds |y|² - 2x·y. The other operand's |x|² is added
/// last.
class CodePanels {
 public:
  /// `stages` are consecutive ranges of pairs, starting at 0.
  CodePanels(Norm norm, std::vector<Range> stages, size_t max_rows);

  /// Packs up to `kPanel` of the `rows` into `panel`. Unused lanes get a key above every limit.
  void pack(size_t panel, MatrixView<std::int16_t> codes, const Index* rows, size_t count);

  /// Returns the squared norm of `code` over `pairs` for `l2`, and otherwise 0.
  DistanceKey compute_norm_term(const std::int16_t* code, Range pairs) const;

  /// Prefetches the first `pair_count` pairs of `panel`.
  HWY_INLINE void prefetch(size_t panel, size_t pair_count) const {
    prefetch_values(pairs(panel), pair_count * kPanel);
    prefetch_values(terms_.row(panel), terms_.cols());
    prefetch_values(rows(panel), kPanel);
  }

  Norm norm() const { return norm_; }
  const std::vector<Range>& stages() const { return stages_; }
  size_t count() const { return pairs_.rows(); }
  const CodePair* pairs(size_t panel) const { return pairs_.row(panel); }
  const DistanceKey* terms(size_t panel, size_t stage) const {
    return terms_.row(panel) + stage * kPanel;
  }
  const Index* rows(size_t panel) const { return rows_.row(panel); }

 private:
  Norm norm_;
  std::vector<Range> stages_;
  Matrix<CodePair> pairs_;
  Matrix<DistanceKey> terms_;
  Matrix<Index> rows_;
};

constexpr size_t kMaxCodeBatchSize = 16;

/// Computes the keys from each of `count` codes, at most `kMaxCodeBatchSize`, to the lanes of
/// `panels`, which have one stage. `keys` has a column for every lane, and its row count is `count`
/// rounded up to a multiple of 8.
extern const Kernel<void(const CodePanels& panels, const std::int16_t* const* codes, size_t count,
                         DistanceKey* keys)>
    compute_code_distances;

/// Writes the mean of the codes at `rows` over the first `cols` columns, rounded toward 0.
void compute_mean_code(MatrixView<std::int16_t> codes, const Index* rows, size_t count, size_t cols,
                       std::int16_t* mean);

/// The reduced distance between two codes over the first `cols` columns.
inline DistanceKey compute_code_distance(Norm norm, const std::int16_t* a, const std::int16_t* b,
                                         size_t cols) {
  DistanceKey reduced = 0;
  for (size_t col = 0; col < cols; ++col) {
    const auto difference = static_cast<std::int16_t>(a[col] - b[col]);
    reduced += norm == Norm::l2 ? difference * difference : std::abs(difference);
  }
  return reduced;
}

/// Returns the cumulative fraction of the codes' dispersion at each column pair. The dispersion is
/// the sum of squares for `l2`, and of absolute values otherwise.
std::vector<double> compute_cumulative_dispersion(const Codes& codes, Norm norm);

/// Returns the number of leading pairs that hold `fraction` of the cumulative `dispersion`.
size_t count_leading_pairs(const std::vector<double>& dispersion, double fraction);

/// Ends stages at fixed fractions of the codes' dispersion, unless the stage or the remainder would
/// be too short for early termination to save time. `has_early_stages` adds stages that are useful
/// only if a partial distance must be well below the limit.
std::vector<Range> choose_stages(const Codes& codes, Norm norm, bool has_early_stages = false);

}  // namespace lowdim
