#pragma once

#include "matrix/table.hpp"

namespace lowdim {

/// An owning copy of the transpose of a sparse matrix, with its element type.
class SparseTranspose {
 public:
  SparseTranspose(const SparseRows& x, Progress& progress);

  const SparseRows& view() const { return view_; }

 private:
  Values values_;
  Matrix<std::int32_t> columns_;
  std::vector<std::int64_t> starts_;
  SparseRows view_;
};

}  // namespace lowdim
