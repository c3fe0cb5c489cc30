#include "matrix/table.hpp"

#include <cmath>

#include "base/validation.hpp"

namespace lowdim {

size_t get_row_count(const Table& x) {
  const auto* sparse = std::get_if<SparseRows>(&x);
  return sparse != nullptr ? sparse->rows : std::get<Points>(x).rows();
}

size_t get_column_count(const Table& x) {
  const auto* sparse = std::get_if<SparseRows>(&x);
  return sparse != nullptr ? sparse->cols : std::get<Points>(x).cols();
}

Points get_values(const Table& x) {
  const auto* sparse = std::get_if<SparseRows>(&x);
  return sparse != nullptr ? sparse->values : std::get<Points>(x);
}

Values make_values_like(Points prototype, size_t rows, size_t cols) {
  return prototype.visit([&](auto view) -> Values {
    using Value = ValueOf<decltype(view)>;
    require_memory("the result", static_cast<double>(rows * cols * sizeof(Value)));
    return Matrix<Value>(rows, cols);
  });
}

double estimate_pass_cost(const Table& x) {
  return 100 * static_cast<double>(get_values(x).rows() * get_values(x).cols());
}

Range get_nonzero_range(const SparseRows& x, size_t row, Range cols) {
  const auto find_column_offset = [&](size_t col) -> size_t {
    if (col == 0 || col == x.cols) return x.starts[col == 0 ? row : row + 1];
    return std::lower_bound(x.columns + x.starts[row], x.columns + x.starts[row + 1],
                            static_cast<std::int32_t>(col)) -
           x.columns;
  };
  return {find_column_offset(cols.begin), find_column_offset(cols.end)};
}

void check_layout(const Table& x, ThreadPool& thread_pool) {
  require_shape("X", get_row_count(x), get_column_count(x));
  const auto* sparse = std::get_if<SparseRows>(&x);
  const bool has_values = get_values(x).visit([](auto view) { return view.data != nullptr; });
  require(has_values || get_values(x).rows() == 0, Parameter("X"), " has a null data pointer");
  if (sparse == nullptr) return;
  const std::int64_t* starts = sparse->starts;
  require(starts != nullptr && (sparse->columns != nullptr || sparse->values.rows() == 0),
          "sparse ", Parameter("X"), " has a null pointer in starts or columns");
  require(starts[0] == 0 && std::is_sorted(starts, starts + sparse->rows + 1) &&
              sparse->values.cols() == 1 &&
              static_cast<size_t>(starts[sparse->rows]) == sparse->values.rows(),
          "the row offsets of sparse ", Parameter("X"),
          " must increase from 0 to the number of stored values");
  thread_pool.parallel_for_blocks(sparse->rows, 256, [&](Range rows, size_t) {
    for (size_t row = rows.begin; row < rows.end; ++row) {
      const std::int32_t* begin = sparse->columns + starts[row];
      const std::int32_t* end = sparse->columns + starts[row + 1];
      require(begin == end || (*begin >= 0 && static_cast<size_t>(end[-1]) < sparse->cols &&
                               std::adjacent_find(begin, end, std::greater_equal<>()) == end),
              "the column indices in row ", Row{row}, " of sparse ", Parameter("X"),
              " must be strictly increasing, and less than ", sparse->cols);
    }
  });
}

double check_values(const Table& x, ThreadPool& thread_pool) {
  check_layout(x, thread_pool);
  if (std::holds_alternative<SparseRows>(x)) throw_if_non_finite(x, false);
  return get_values(x).rows() > 0 ? validate_and_get_max_abs("X", get_values(x), thread_pool) : 0;
}

void check_table(const Table& x, const Context& context) {
  ThreadPool thread_pool(context, estimate_pass_cost(x));
  check_values(x, thread_pool);
}

void throw_if_non_finite(const Table& x, bool allow_nan) {
  const auto* sparse = std::get_if<SparseRows>(&x);
  get_values(x).visit([&](auto view) {
    for (size_t row = 0; row < get_row_count(x); ++row) {
      const Range range = sparse != nullptr ? get_nonzero_range(*sparse, row)
                                            : Range{row * view.cols, (row + 1) * view.cols};
      for (size_t entry = range.begin; entry < range.end; ++entry) {
        if (allow_nan && std::isnan(view.data[entry])) continue;
        require_finite("X", view.data[entry], row,
                       sparse != nullptr ? sparse->columns[entry] : entry - range.begin);
      }
    }
  });
}

}  // namespace lowdim
