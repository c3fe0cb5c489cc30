#pragma once

#include "base/thread_pool.hpp"
#include "linalg/panels.hpp"
#include "matrix/rows.hpp"
#include "simd/dispatch.hpp"

namespace lowdim {

/// The reduction over the coordinates of a row and a point.
enum class PairwiseOp {
  product,
  l1,
  l2_squared,
  l2,
  linf,
  /// `l2_squared` over all items but the last, times both last items.
  weighted,
  /// The Poincaré distance, 2 asinh(sqrt(weighted)).
  ball,
};

extern const Kernel<void(PairwiseOp, MatrixView<float>, const Panels<float>&, Range, float*,
                         size_t)>
    compute_pairwise_float;
extern const Kernel<void(PairwiseOp, MatrixView<double>, const Panels<double>&, Range, double*,
                         size_t)>
    compute_pairwise_double;

/// Applies `pairwise_op` to each of `rows` and each point in `range`, which must start at a panel
/// boundary. The rows of `out` are `stride` apart, or contiguous by default.
template <class T>
void compute_pairwise(PairwiseOp pairwise_op, MatrixView<T> rows, const Panels<T>& points,
                      Range range, T* out, size_t stride = 0) {
  stride = std::max(stride, range.size());
  if constexpr (std::is_same_v<T, float>) {
    compute_pairwise_float(pairwise_op, rows, points, range, out, stride);
  } else {
    compute_pairwise_double(pairwise_op, rows, points, range, out, stride);
  }
}

/// Writes `left` times the matrix whose columns are `right`.
template <class T>
void multiply_rows(MatrixView<T> left, const Panels<T>& right, T* out) {
  compute_pairwise(PairwiseOp::product, left, right, {0, right.size()}, out);
}

template <class T>
Matrix<T> multiply(MatrixView<T> left, const Panels<T>& right, ThreadPool& thread_pool) {
  Matrix<T> result(left.rows, right.size());
  thread_pool.parallel_for_blocks(left.rows, 32, [&](Range rows, size_t) {
    multiply_rows(slice_rows(left, rows), right, result.row(rows.begin));
  });
  return result;
}

template <class T>
Matrix<T> multiply(MatrixView<T> left, MatrixView<T> right, ThreadPool& thread_pool) {
  return multiply(left, Panels<T>::from_columns(right), thread_pool);
}

/// Writes the columns `cols` as rows that are `stride` apart. `out` has the type of `matrix`.
extern const Kernel<void(Points matrix, Range cols, void* out, size_t stride)> transpose_columns;

template <class T>
Panels<T> pack_rows(MatrixView<T> rows, ThreadPool& thread_pool) {
  constexpr size_t kWidth = Panels<T>::kWidth;
  Panels<T> result(rows.rows, rows.cols);
  thread_pool.parallel_for_blocks(rows.rows, 8 * kPanel, [&](Range range, size_t) {
    for (size_t first = range.begin; first < range.end; first += kWidth) {
      transpose_columns(slice_rows(rows, {first, std::min(range.end, first + kWidth)}),
                        Range{0, rows.cols}, result.panel(first / kWidth), kWidth);
    }
  });
  return result;
}

template <class T>
Matrix<T> transpose_matrix(MatrixView<T> matrix, ThreadPool& thread_pool) {
  Matrix<T> result(matrix.cols, matrix.rows);
  thread_pool.parallel_for_blocks(matrix.rows, 64, [&](Range rows, size_t) {
    transpose_columns(slice_rows(matrix, rows), Range{0, matrix.cols}, result.data() + rows.begin,
                      matrix.rows);
  });
  return result;
}

extern const Kernel<double(const double* a, const double* b, size_t count)> dot;

/// Adds `factor` times `values` to `sums`.
extern const Kernel<void(double factor, const double* values, size_t count, double* sums)> axpy;

}  // namespace lowdim
