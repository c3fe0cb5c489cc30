#include "matrix/sparse_transpose.hpp"

#include <numeric>

namespace lowdim {

SparseTranspose::SparseTranspose(const SparseRows& x, Progress& progress)
    : columns_(x.values.rows()), starts_(x.cols + 2) {
  // Counting sort. `starts_[col + 1]` advances from the column's start to its end.
  for (size_t entry = 0; entry < columns_.size(); ++entry) ++starts_[x.columns[entry] + size_t{2}];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  x.values.visit([&](auto view) {
    auto& values = values_.emplace<Matrix<ValueOf<decltype(view)>>>(view.rows);
    for (size_t row = 0; row < x.rows; ++row) {
      for (auto entry = x.starts[row]; entry < x.starts[row + 1]; ++entry) {
        const auto offset = starts_[x.columns[entry] + size_t{1}]++;
        values[offset] = view.data[entry];
        columns_[offset] = static_cast<std::int32_t>(row);
      }
      if (row % 256 == 0) progress.poll();
    }
    view_ = {values.view(), columns_.data(), starts_.data(), x.cols, x.rows};
  });
}

}  // namespace lowdim
