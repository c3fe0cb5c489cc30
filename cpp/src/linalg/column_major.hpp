// Reads a column-major matrix in place, in blocks that stay in cache.
#pragma once

#include "matrix/columns.hpp"

namespace lowdim {

/// The storage order of a dense `Table`. Its shape is samples by features in both.
enum class Layout { row_major, column_major };

/// The same memory with the row and column counts swapped.
Points swap_dimensions(Points x);

/// Converts blocks of a column-major matrix to row-major order.
class RowBlockBuffer {
 public:
  /// The result is valid until the next call.
  Points load_block(Points x, Range rows, Range cols);

 private:
  Matrix<std::byte> buffer_;
};

/// Like `throw_if_non_finite`, it is slow.
void check_column_major_values(Points x);

/// Bitwise equal to `summarize_columns` of a row-major copy, without weights or NaN.
ColumnSummary summarize_column_major(Points x, ThreadPool& thread_pool);

}  // namespace lowdim
