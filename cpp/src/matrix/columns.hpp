#pragma once

#include <vector>

#include "lowdim/scaler.hpp"
#include "matrix/table.hpp"
#include "simd/dispatch.hpp"

namespace lowdim {

/// Per-feature count, mean and sum of squared deviations, computed in one pass. NaN is skipped.
struct ColumnSummary {
  explicit ColumnSummary(size_t cols);

  /// Sets a column from its total weight, and the weighted sums of x - shift and of its square.
  void set(size_t col, double weight, double shift, double sum, double squared_sum);
  /// Merges the statistics of `other` into these (Chan, Golub and LeVeque, 1979).
  void include(const ColumnSummary& other);

  std::vector<double> count;
  std::vector<double> mean;
  /// Σ w (x - mean)²
  std::vector<double> squares;
  /// Whether the input is dense and unweighted, and every value is an integer of magnitude at most
  /// `kMaxSmallInteger`.
  bool has_only_small_integers = true;
  static constexpr double kMaxSmallInteger = 512;
};

/// `weights` may be null. Throws if `x` has an infinity, or a NaN unless `allow_nan`.
ColumnSummary summarize_columns(const Table& x, const double* weights, bool allow_nan,
                                ThreadPool& thread_pool);

/// Merges `summarize_block(rows, out)` over fixed blocks of the rows of `x`, which determine the
/// rounding. `out` is newly constructed.
ColumnSummary summarize_blocks(Points x,
                               const std::function<void(Range, ColumnSummary&)>& summarize_block,
                               ThreadPool& thread_pool);

/// Computes the statistics of a range of rows into `out`, which must be newly constructed.
extern const Kernel<void(Points x, Range rows, const double* weights, ColumnSummary& out)>
    summarize_row_range;

/// The same without weights, where `columns` is the transpose of `x`. NaN is not skipped.
extern const Kernel<void(Points columns, Range rows, ColumnSummary& out)> summarize_column_runs;

/// Applies `scaling` to a range of rows. `out` has the shape and type of `x`, and may alias it.
/// Returns whether any of the values is infinite.
extern const Kernel<bool(Points x, Range rows, const Scaling& scaling, void* out)> scale_rows;

}  // namespace lowdim
