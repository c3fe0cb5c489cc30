#include "matrix/owned_table.hpp"

#include "matrix/duplicates.hpp"

namespace lowdim {

OwnedTable::OwnedTable(const Table& x, Span<const Index> rows, ThreadPool* thread_pool,
                       Storage storage) {
  const auto for_each_row = [&](const auto& copy_row) {
    const auto copy_block = [&](Range range, size_t) {
      for (size_t i = range.begin; i < range.end; ++i) copy_row(i);
    };
    if (thread_pool == nullptr) return copy_block({0, rows.size()}, 0);
    thread_pool->parallel_for_blocks(rows.size(), 1024, copy_block);
  };
  const auto* sparse = std::get_if<SparseRows>(&x);
  const size_t cols = get_column_count(x);
  get_values(x).visit([&](auto view) {
    using Value = ValueOf<decltype(view)>;
    if (sparse == nullptr || storage == Storage::dense) {
      auto& values = values_.emplace<Matrix<Value>>(rows.size(), cols);
      for_each_row([&](size_t i) {
        Value* out = values.row(i);
        if (sparse == nullptr) return static_cast<void>(std::copy_n(view.row(rows[i]), cols, out));
        std::fill_n(out, cols, Value{0});
        for_each_entry(x, rows[i], [&](size_t column, double value) {
          out[column] = static_cast<Value>(value);
        });
      });
      table_ = Points(values.view());
      return;
    }
    starts_ = make_filled_matrix<std::int64_t>(rows.size() + 1, 1, 0);
    for (size_t i = 0; i < rows.size(); ++i)
      starts_[i + 1] = starts_[i] + sparse->starts[rows[i] + 1] - sparse->starts[rows[i]];
    auto& values = values_.emplace<Matrix<Value>>(starts_[rows.size()]);
    columns_ = Matrix<std::int32_t>(values.size());
    for_each_row([&](size_t i) {
      const Range range = get_nonzero_range(*sparse, rows[i]);
      std::copy_n(view.data + range.begin, range.size(), values.data() + starts_[i]);
      std::copy_n(sparse->columns + range.begin, range.size(), columns_.data() + starts_[i]);
    });
    table_ = SparseRows{values.view(), columns_.data(), starts_.data(), rows.size(), cols};
  });
}

}  // namespace lowdim
