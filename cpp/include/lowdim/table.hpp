#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "lowdim/context.hpp"
#include "lowdim/matrix.hpp"

namespace lowdim {

/// A compressed sparse row (CSR) matrix that the caller owns. The entries of row i are in
/// [`starts[i]`, `starts[i + 1]`), with column indices in ascending order.
struct SparseRows {
  /// The stored values, as one column.
  Points values;
  const std::int32_t* columns = nullptr;
  const std::int64_t* starts = nullptr;
  std::size_t rows = 0;
  std::size_t cols = 0;
};

/// A CSR matrix that owns its entries. Row i is [`starts[i]`, `starts[i + 1]`), in any column
/// order.
struct CsrMatrix {
  std::vector<std::int64_t> starts;
  std::vector<std::int64_t> columns;
  std::vector<float> values;
};

/// A dense or sparse matrix.
using Table = std::variant<Points, SparseRows>;

/// Throws the same errors as the other functions if `x` is empty, malformed or not finite.
void check_table(const Table& x, const Context& context = {});

/// A result with the same floating-point precision as its input.
using Values = std::variant<Matrix<float>, Matrix<double>>;

/// A strided view of a numeric matrix in any layout, such as a column-major data frame.
struct StridedRows {
  std::variant<const std::uint8_t*, const std::int32_t*, const std::int64_t*, const float*,
               const double*>
      data;
  std::size_t rows = 0;
  std::size_t cols = 0;
  /// The strides, in elements.
  std::ptrdiff_t row_step = 0;
  std::ptrdiff_t col_step = 0;
};

/// Copies `x` to the contiguous row-major layout that the other functions require.
Values contiguous_rows(const StridedRows& x, bool single_precision, const Context& context = {});

}  // namespace lowdim
