#include "matrix/columns.hpp"

#include <cmath>

#include "base/validation.hpp"

namespace lowdim {
namespace {

/// Computes the stored values' statistics from shifted sums, and merges in the implicit zeros.
ColumnSummary summarize_sparse(const SparseRows& x, const double* weights,
                               ThreadPool& thread_pool) {
  struct ShiftedSums {
    double shift = 0;
    double count = 0;
    double sum = 0;
    double squared_sum = 0;
    double missing_weight = 0;
  };
  std::vector<ShiftedSums> sums(x.cols);
  ColumnSummary values(x.cols);
  double total_weight = 0;
  x.values.visit([&](auto view) {
    for (size_t row = 0; row < x.rows; ++row) {
      const double weight = weights != nullptr ? weights[row] : 1;
      total_weight += weight;
      for (auto entry = x.starts[row]; entry < x.starts[row + 1]; ++entry) {
        ShiftedSums& column = sums[x.columns[entry]];
        if (std::isnan(view.data[entry])) {
          column.missing_weight += weight;
          continue;
        }
        if (column.count == 0) column.shift = view.data[entry];
        const double deviation = view.data[entry] - column.shift;
        column.count += weight;
        column.sum += weight * deviation;
        column.squared_sum += weight * deviation * deviation;
      }
      if (row % 256 == 0) thread_pool.progress().poll();
    }
  });
  ColumnSummary zeros(x.cols);
  for (size_t col = 0; col < x.cols; ++col) {
    const ShiftedSums& column = sums[col];
    values.set(col, column.count, column.shift, column.sum, column.squared_sum);
    zeros.count[col] = std::max(0.0, total_weight - column.count - column.missing_weight);
  }
  values.include(zeros);
  values.has_only_small_integers = false;
  return values;
}

}  // namespace

ColumnSummary::ColumnSummary(size_t cols) : count(cols), mean(cols), squares(cols) {}

void ColumnSummary::set(size_t col, double weight, double shift, double sum, double squared_sum) {
  if (weight == 0) return;
  count[col] = weight;
  mean[col] = shift + sum / weight;
  squares[col] = std::max(squared_sum - sum * (sum / weight), 0.0);
}

void ColumnSummary::include(const ColumnSummary& other) {
  for (size_t col = 0; col < count.size(); ++col) {
    if (other.count[col] == 0) continue;
    const double fraction = other.count[col] / (count[col] + other.count[col]);
    const double delta = other.mean[col] - mean[col];
    squares[col] += other.squares[col] + delta * (delta * fraction * count[col]);
    mean[col] += delta * fraction;
    count[col] += other.count[col];
  }
  has_only_small_integers = has_only_small_integers && other.has_only_small_integers;
}

ColumnSummary summarize_blocks(Points x,
                               const std::function<void(Range, ColumnSummary&)>& summarize_block,
                               ThreadPool& thread_pool) {
  const size_t block_size = std::clamp<size_t>((size_t{1} << 20) / x.cols(), 128, 4096);
  std::vector<ColumnSummary> block_summaries(ceil_div(x.rows(), block_size), ColumnSummary(0));
  thread_pool.parallel_for_blocks(x.rows(), block_size, [&](Range rows, size_t) {
    summarize_block(rows, block_summaries[rows.begin / block_size] = ColumnSummary(x.cols()));
  });
  for (size_t block = 1; block < block_summaries.size(); ++block)
    block_summaries[0].include(block_summaries[block]);
  return std::move(block_summaries[0]);
}

ColumnSummary summarize_columns(const Table& x, const double* weights, bool allow_nan,
                                ThreadPool& thread_pool) {
  const auto* sparse = std::get_if<SparseRows>(&x);
  const auto summarize_block = [&](Range rows, ColumnSummary& out) {
    summarize_row_range(std::get<Points>(x), rows, weights, out);
  };
  ColumnSummary summary = sparse != nullptr
                              ? summarize_sparse(*sparse, weights, thread_pool)
                              : summarize_blocks(std::get<Points>(x), summarize_block, thread_pool);
  for (size_t col = 0; col < summary.count.size(); ++col) {
    const bool is_finite = std::isfinite(summary.mean[col] + summary.squares[col]);
    const bool is_complete =
        allow_nan || summary.count[col] == static_cast<double>(get_row_count(x));
    if (!is_finite || !is_complete) throw_if_non_finite(x, allow_nan);
    require(is_finite, "the variance of column ", Column{col}, " of ", Parameter("X"),
            " is too large for float64");
  }
  return summary;
}

}  // namespace lowdim
