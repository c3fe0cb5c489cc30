#pragma once

#include "linalg/product.hpp"

namespace lowdim {

/// An orthogonal transform whose leading output columns are approximate principal components. With
/// many columns it is the identity minus a matrix of low rank, so its cost is linear in their
/// count.
class PcaRotation {
 public:
  static constexpr size_t kMaxRank = 128;

  PcaRotation(Matrix<float> sample, ThreadPool& thread_pool);

  /// `out` has the shape of `rows`, and `scratch` has `kMaxRank` values per row.
  void apply(MatrixView<float> rows, float* scratch, float* out) const;

 private:
  /// The transform is I - `left_` `right_`, or `left_` itself if `right_` is empty.
  Panels<float> left_;
  Panels<float> right_;
};

}  // namespace lowdim
