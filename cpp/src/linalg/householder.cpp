#include "linalg/householder.hpp"

#include <cmath>

#include "linalg/product.hpp"

namespace lowdim {
namespace {

/// The lower triangle times `factor`, with rows padded to a multiple of the vector width.
Matrix<double> copy_padded_triangle(Matrix<double> matrix, double factor, ThreadPool& thread_pool) {
  Matrix<double> result(matrix.rows(), round_up(matrix.rows(), kMaxLanes) + kMaxLanes / 2);
  thread_pool.parallel_for_blocks(matrix.rows(), 64, [&](Range rows, size_t) {
    for (size_t row = rows.begin; row < rows.end; ++row) {
      std::fill_n(result.row(row), result.cols(), 0.0);
      axpy(factor, matrix.row(row), row + 1, result.row(row));
    }
  });
  return result;
}

/// Splits a triangle of `size` rows into parts of equal area, each large enough to be a task.
std::vector<Range> partition_triangle(size_t size, size_t max_part_count) {
  size_t count = 1;
  while (count < max_part_count && size * size > count * 80'000) count *= 2;
  std::vector<Range> parts(count, {0, size});
  for (size_t part = 1; part < count; ++part) {
    const double fraction = std::sqrt(static_cast<double>(part) / static_cast<double>(count));
    parts[part - 1].end = parts[part].begin =
        round_up(static_cast<size_t>(fraction * static_cast<double>(size)), 4);
  }
  return parts;
}

/// Eliminates from the last row to the first, and overwrites the rows with the Householder vectors.
Tridiagonal tridiagonalize(Matrix<double>& matrix, ThreadPool& thread_pool) {
  const size_t n = matrix.rows();
  Tridiagonal result{std::vector<double>(n), std::vector<double>(n - 1)};
  const std::vector<double> zeros(matrix.cols());
  const double* v = zeros.data();
  std::vector<double> w(matrix.cols());
  Matrix<double> partial_products(16, matrix.cols());
  for (size_t i = n; i-- > 0;) {
    double* row = matrix.row(i);
    axpy(-v[i], w.data(), i + 1, row);
    axpy(-w[i], v, i + 1, row);
    result.diagonal[i] = row[i];
    if (i == 0) break;

    const double norm = std::sqrt(dot(row, row, i));
    const double signed_norm = std::copysign(norm, row[i - 1]);
    result.subdiagonal[i - 1] = -signed_norm;
    row[i - 1] += signed_norm;
    const double scale = norm > 1e-100 ? 1 / std::sqrt(signed_norm * row[i - 1]) : 0;
    for (size_t col = 0; col < i; ++col) row[col] *= scale;

    const std::vector<Range> parts = partition_triangle(i, partial_products.rows());
    thread_pool.parallel_for(parts.size(), [&](size_t part, size_t) {
      update_and_multiply(matrix, parts[part], v, w.data(), row, partial_products.row(part));
    });
    std::fill_n(w.data(), i, 0.0);
    for (size_t part = 0; part < parts.size(); ++part)
      axpy(1.0, partial_products.row(part), parts[part].end, w.data());
    axpy(-dot(w.data(), row, i) / 2, row, i, w.data());
    v = row;
  }
  return result;
}

}  // namespace

Householder::Householder(Matrix<double> matrix, double factor, ThreadPool& thread_pool)
    : reflectors_(copy_padded_triangle(std::move(matrix), factor, thread_pool)),
      tridiagonal_(tridiagonalize(reflectors_, thread_pool)) {}

Matrix<double> Householder::back_transform(Matrix<double> vectors, ThreadPool& thread_pool) && {
  constexpr size_t kWidth = Panels<double>::kWidth;
  constexpr size_t kBlockSize = 32;
  const size_t n = reflectors_.rows();
  Panels<double> packed_vectors = pack_rows(vectors.view(), thread_pool);
  vectors = {};  // each copy of all the vectors is as large as the matrix
  PerWorker<Matrix<double>> updates(thread_pool, n, kWidth);
  for (size_t first = 1; first < n; first += kBlockSize) {
    const size_t count = std::min(kBlockSize, n - first);
    Matrix<double> block = make_filled_matrix(count, first + count - 1, 0.0);
    for (size_t i = 0; i < count; ++i)
      std::copy_n(reflectors_.row(first + i), first + i, block.row(i));
    const Matrix<double> block_gram =
        multiply(block.view(), pack_rows(block.view(), thread_pool), thread_pool);
    const Matrix<double> transposed_block = transpose_matrix(block.view(), thread_pool);
    thread_pool.parallel_for(packed_vectors.count(), [&](size_t panel, size_t worker) {
      // The dot product of each Householder vector with each input, after the earlier reflections.
      Panels<double> products(kWidth, count);
      double* items = products.panel(0);
      compute_pairwise(PairwiseOp::product, block.view(), packed_vectors,
                       {panel * kWidth, (panel + 1) * kWidth}, items);
      for (size_t i = 1; i < count; ++i) {
        double correction[kWidth];
        multiply_rows(MatrixView<double>{block_gram.row(i), 1, i}, products, correction);
        axpy(-1.0, correction, kWidth, items + i * kWidth);
      }
      multiply_rows(transposed_block.view(), products, updates[worker].data());
      axpy(-1.0, updates[worker].data(), block.cols() * kWidth, packed_vectors.panel(panel));
    });
  }
  reflectors_ = {};
  vectors = Matrix<double>(packed_vectors.size(), n);
  thread_pool.parallel_for_blocks(vectors.rows(), kWidth, [&](Range rows, size_t) {
    transpose_columns(MatrixView<double>{packed_vectors.panel(rows.begin / kWidth), n, kWidth},
                      Range{0, rows.size()}, vectors.row(rows.begin), n);
  });
  return vectors;
}

}  // namespace lowdim
