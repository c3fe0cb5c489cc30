#pragma once

#include "linalg/tridiagonal_eigensolver.hpp"

namespace lowdim {

/// Householder tridiagonalization of a symmetric matrix. Unlike Eigen's, it has run-time SIMD
/// dispatch, is parallel, and can be canceled.
class Householder {
 public:
  /// Reads the lower triangle, times `factor`.
  Householder(Matrix<double> matrix, double factor, ThreadPool& thread_pool);

  const Tridiagonal& tridiagonal() const { return tridiagonal_; }
  /// Converts eigenvectors of the tridiagonal matrix, one per row, to those of the input matrix.
  Matrix<double> back_transform(Matrix<double> vectors, ThreadPool& thread_pool) &&;

 private:
  /// Row i holds the Householder vector v, of length i, of the reflection I - v vᵀ.
  Matrix<double> reflectors_;
  Tridiagonal tridiagonal_;
};

/// One tridiagonalization step on `rows` of the lower triangle: subtracts v wᵀ + w vᵀ, and sets
/// `product` to those rows' contribution to the updated matrix times `next_v`. Every array must be
/// padded to a multiple of the vector width.
extern const Kernel<void(Matrix<double>& matrix, Range rows, const double* v, const double* w,
                         const double* next_v, double* product)>
    update_and_multiply;

}  // namespace lowdim
