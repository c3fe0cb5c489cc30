#include "neighbors/quantized/pca_rotation.hpp"

#include "linalg/eigen_decompositions.hpp"
#include "linalg/principal_axes.hpp"

namespace lowdim {

PcaRotation::PcaRotation(Matrix<float> sample, ThreadPool& thread_pool) {
  const size_t rank = std::min(sample.cols(), kMaxRank);
  const bool is_dense = sample.cols() <= 2 * rank;
  const Matrix<float> basis =
      compute_randomized_pca_basis(std::move(sample), rank, 2, is_dense, thread_pool);
  if (is_dense) {
    left_ = Panels<float>::from_columns(basis.view());
    return;
  }
  const BlockReflector reflector = make_block_reflector(basis.view(), thread_pool);
  left_ = Panels<float>::from_columns(reflector.left.view());
  right_ = Panels<float>::from_columns(reflector.right.view());
}

void PcaRotation::apply(MatrixView<float> rows, float* scratch, float* out) const {
  if (right_.size() == 0) return multiply_rows(rows, left_, out);
  multiply_rows(rows, left_, scratch);
  multiply_rows(MatrixView<float>{scratch, rows.rows, left_.size()}, right_, out);
  for (size_t i = 0; i < rows.rows * rows.cols; ++i) out[i] = rows.data[i] - out[i];
}

}  // namespace lowdim
