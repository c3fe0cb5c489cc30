// The decompositions from Eigen, whose templates are compiled in this one translation unit. They
// use the baseline instruction set and cannot be canceled, so they are for small matrices.
#pragma once

#include "base/thread_pool.hpp"
#include "linalg/eigenpairs.hpp"

namespace lowdim {

/// The leading eigenpairs of a symmetric matrix, given its lower triangle, by the QR algorithm.
Eigenpairs compute_qr_eigenpairs(MatrixView<double> matrix,
                                 const EigenpairCountFunction& get_pair_count);

/// Returns `count` orthonormal columns, by Householder QR in float64. The first j span the first j
/// of `columns`, whatever their rank. It completes a basis several times faster than Gram-Schmidt.
Matrix<float> make_orthonormal_basis(MatrixView<float> columns, size_t count,
                                     ThreadPool& thread_pool);

/// The orthogonal matrix I - `left` `right`. The rows of `right` are orthonormal, so that applying
/// it in float32 is accurate.
struct BlockReflector {
  Matrix<float> left;
  Matrix<float> right;
};

/// The square Q of the QR decomposition of `columns`, which differs from I by their rank.
BlockReflector make_block_reflector(MatrixView<float> columns, ThreadPool& thread_pool);

}  // namespace lowdim
