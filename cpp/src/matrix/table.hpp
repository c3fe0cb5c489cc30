#pragma once

#include "base/thread_pool.hpp"
#include "lowdim/table.hpp"

namespace lowdim {

size_t get_row_count(const Table& x);
size_t get_column_count(const Table& x);
/// The dense matrix, or the stored values of a sparse matrix.
Points get_values(const Table& x);

/// An uninitialized matrix with the element type of `prototype`.
Values make_values_like(Points prototype, size_t rows, size_t cols);

/// The estimated operation count of one pass over `x`, for the `ThreadPool`.
double estimate_pass_cost(const Table& x);

/// Checks the shape, and the CSR structure of a sparse matrix.
void check_layout(const Table& x, ThreadPool& thread_pool);

/// Checks the layout, and that every value is finite. Returns the maximum absolute value.
double check_values(const Table& x, ThreadPool& thread_pool);

/// Throws for the first infinity, or NaN too unless `allow_nan`. It is slow, so it is called only
/// after a faster pass has detected such a value.
void throw_if_non_finite(const Table& x, bool allow_nan);

inline Range get_nonzero_range(const SparseRows& x, size_t row) {
  return {static_cast<size_t>(x.starts[row]), static_cast<size_t>(x.starts[row + 1])};
}

/// The offsets of the stored values of row `row` whose columns are in `cols`.
Range get_nonzero_range(const SparseRows& x, size_t row, Range cols);

}  // namespace lowdim
