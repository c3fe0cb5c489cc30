#include "linalg/column_major.hpp"

#include <hwy/cache_control.h>

#include "base/validation.hpp"
#include "linalg/product.hpp"

namespace lowdim {
namespace {

/// The number of columns that are read together.
constexpr size_t kBandWidth = 8;

template <class T>
void transpose_block(MatrixView<T> columns, Range rows, Range cols, T* out) {
  // The hardware prefetcher takes over in longer runs.
  const size_t prefetch_count = rows.size() <= 256 ? rows.size() : 0;
  for (size_t first = cols.begin; first < cols.end; first += kBandWidth) {
    const size_t end = std::min(cols.end, first + kBandWidth);
    for (size_t col = end; col < std::min(cols.end, end + kBandWidth); ++col) {
      for (size_t i = 0; i < prefetch_count; i += 64 / sizeof(T))
        hwy::Prefetch(columns.row(col) + rows.begin + i);
    }
    transpose_columns(slice_rows(columns, {first, end}), rows, out + first - cols.begin,
                      cols.size());
  }
}

}  // namespace

Points swap_dimensions(Points x) {
  return x.visit([](auto view) -> Points {
    std::swap(view.rows, view.cols);
    return view;
  });
}

Points RowBlockBuffer::load_block(Points x, Range rows, Range cols) {
  return swap_dimensions(x).visit([&](auto columns) -> Points {
    using T = ValueOf<decltype(columns)>;
    const size_t byte_count = rows.size() * cols.size() * sizeof(T);
    if (buffer_.size() < byte_count) buffer_ = Matrix<std::byte>(byte_count);
    T* out = reinterpret_cast<T*>(buffer_.data());
    transpose_block(columns, rows, cols, out);
    return MatrixView<T>{out, rows.size(), cols.size()};
  });
}

void check_column_major_values(Points x) {
  swap_dimensions(x).visit([](auto columns) {
    for (size_t row = 0; row < columns.cols; ++row) {
      for (size_t col = 0; col < columns.rows; ++col)
        require_finite("X", columns.row(col)[row], row, col);
    }
  });
}

ColumnSummary summarize_column_major(Points x, ThreadPool& thread_pool) {
  const auto summarize_block = [&](Range rows, ColumnSummary& out) {
    summarize_column_runs(swap_dimensions(x), rows, out);
  };
  ColumnSummary summary = summarize_blocks(x, summarize_block, thread_pool);
  for (size_t col = 0; col < x.cols(); ++col) {
    if (std::isfinite(summary.mean[col] + summary.squares[col])) continue;
    check_column_major_values(x);
    throw_input_error("the variance of column ", Column{col}, " of ", Parameter("X"),
                      " is too large for float64");
  }
  return summary;
}

}  // namespace lowdim
