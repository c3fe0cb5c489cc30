#pragma once

#include "base/arrays.hpp"

namespace lowdim {

/// The upper triangle of a symmetric matrix, including the diagonal.
class PackedSymmetricMatrix {
 public:
  explicit PackedSymmetricMatrix(size_t size) : size_(size), values_(size * (size + 1) / 2) {}

  static double bytes(size_t size) { return 4.0 * static_cast<double>(size * (size + 1)); }

  /// Indexed like a full row, but only the columns from `a` onward are valid.
  double* row(size_t a) { return values_.data() + a * size_ - a * (a + 1) / 2; }
  double at(size_t a, size_t b) { return row(std::min(a, b))[std::max(a, b)]; }

 private:
  size_t size_;
  Matrix<double> values_;
};

}  // namespace lowdim
