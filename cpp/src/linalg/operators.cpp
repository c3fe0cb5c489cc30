#include "linalg/operators.hpp"

#include <array>

#include "linalg/thin_product.hpp"

namespace lowdim {
namespace {

template <class T, class Source>
Matrix<T> convert_matrix(MatrixView<Source> matrix) {
  Matrix<T> result(matrix.rows, matrix.cols);
  std::copy_n(matrix.data, result.size(), result.data());
  return result;
}

template <class T>
LinearOperator make_typed_packed_operator(const Matrix<double>& matrix, ThreadPool& thread_pool) {
  constexpr size_t kWidth = Panels<T>::kWidth;
  const size_t side = matrix.rows();
  const auto panels = std::make_shared<Panels<T>>(side, side);
  thread_pool.parallel_for_blocks(side, 64, [&](Range rows, size_t) {
    for (size_t col = 0; col < side; col += kWidth) {
      for (size_t row = rows.begin; row < rows.end; ++row) {
        std::copy_n(matrix.row(row) + col, std::min(kWidth, side - col),
                    panels->panel(col / kWidth) + row * kWidth);
      }
    }
  });
  return [panels, side, &thread_pool](MatrixView<double> rows) {
    const Matrix<T> vectors = convert_matrix<T>(rows);
    Matrix<T> images(rows.rows, side);
    thread_pool.parallel_for_blocks(side, kPanel, [&](Range cols, size_t) {
      compute_pairwise(PairwiseOp::product, vectors.view(), *panels, cols,
                       images.data() + cols.begin, side);
    });
    return convert_matrix<double>(images.view());
  };
}

/// Adds `vectors` times AᵀA to `images`, where A is centered on `center` instead.
void add_fused_products(const CenteredMatrix& a, const std::vector<double>& center,
                        MatrixView<double> vectors, double* images, ThreadPool& thread_pool) {
  constexpr size_t kPartCount = 8;
  constexpr size_t kMaxTaskRows = 384;
  const size_t task_rows =
      ceil_div(a.rows(), kPartCount * ceil_div(a.rows(), kPartCount * kMaxTaskRows));
  std::vector<Matrix<double>> parts(
      ceil_div(std::min(a.rows(), kPartCount * task_rows), task_rows));
  for (size_t first = 0; first < a.rows(); first += kPartCount * task_rows) {
    const size_t count = std::min(kPartCount * task_rows, a.rows() - first);
    thread_pool.parallel_for_blocks(count, task_rows, [&](Range rows, size_t) {
      Matrix<double>& sums = parts[rows.begin / task_rows];
      if (first == 0) sums = make_filled_matrix(vectors.rows, a.cols(), 0.0);
      get_values(a.table()).visit([&](auto view) {
        add_gram_products(slice_rows(view, {first + rows.begin, first + rows.end}), center.data(),
                          a.factor(), vectors, sums);
      });
    });
  }
  thread_pool.parallel_for_blocks(parts[0].size(), 2048, [&](Range range, size_t) {
    for (const Matrix<double>& sums : parts)
      axpy(1.0, &sums[range.begin], range.size(), images + range.begin);
  });
}

/// A times the `kThinWidth` columns of `vectors`, where A is sparse.
Matrix<double> multiply_thin(const CenteredMatrix& a, const Matrix<double>& vectors,
                             ThreadPool& thread_pool) {
  std::array<double, kThinWidth> offsets{};
  for (size_t col = 0; col < a.cols(); ++col) {
    for (size_t v = 0; v < kThinWidth; ++v) offsets[v] += a.center()[col] * vectors.row(col)[v];
  }
  Matrix<double> products(a.rows(), kThinWidth);
  thread_pool.parallel_for_blocks(a.rows(), 256, [&](Range rows, size_t) {
    multiply_sparse_rows(std::get<SparseRows>(a.table()), rows, vectors.data(), products.data());
    for (size_t i = rows.begin * kThinWidth; i < rows.end * kThinWidth; ++i)
      products[i] = (products[i] - offsets[i % kThinWidth]) * a.factor();
  });
  return products;
}

/// The same for Aᵀ. Each task owns a range of columns and adds the rows in order, so the result
/// does not depend on the task count.
Matrix<double> multiply_thin_transposed(const CenteredMatrix& a, const Matrix<double>& weights,
                                        ThreadPool& thread_pool) {
  const auto& x = std::get<SparseRows>(a.table());
  std::array<double, kThinWidth> weight_sums{};
  for (size_t row = 0; row < a.rows(); ++row) {
    for (size_t v = 0; v < kThinWidth; ++v) weight_sums[v] += weights.row(row)[v];
  }
  Matrix<double> sums(a.cols(), kThinWidth);
  const SparseTranspose* transpose = a.get_transpose();
  const size_t task_count = transpose != nullptr
                                ? ceil_div(a.cols(), 512)
                                : std::max(thread_pool.size(), x.values.rows() >> 25);
  thread_pool.parallel_for_blocks(
      a.cols(), ceil_div(a.cols(), task_count), [&](Range cols, size_t) {
        if (transpose != nullptr) {
          multiply_sparse_rows(transpose->view(), cols, weights.data(), sums.data());
        } else {
          std::fill(sums.row(cols.begin), sums.row(cols.end), 0.0);
          add_sparse_column_products(x, cols, weights.data(), sums.data());
        }
        for (size_t col = cols.begin; col < cols.end; ++col) {
          for (size_t v = 0; v < kThinWidth; ++v)
            sums.row(col)[v] = (sums.row(col)[v] - a.center()[col] * weight_sums[v]) * a.factor();
        }
      });
  return sums;
}

bool is_thin_sparse_product(const CenteredMatrix& a, MatrixView<double> rows) {
  return rows.rows == kThinWidth && std::holds_alternative<SparseRows>(a.table());
}

}  // namespace

LinearOperator make_matrix_operator(const Matrix<double>& matrix, ThreadPool& thread_pool) {
  return [&](MatrixView<double> rows) {
    return transpose_matrix(
        multiply(matrix.view(), pack_rows(rows, thread_pool), thread_pool).view(), thread_pool);
  };
}

LinearOperator make_packed_operator(const Matrix<double>& matrix, GramPrecision precision,
                                    ThreadPool& thread_pool) {
  return precision == GramPrecision::float32
             ? make_typed_packed_operator<float>(matrix, thread_pool)
             : make_typed_packed_operator<double>(matrix, thread_pool);
}

LinearOperator make_data_operator(const CenteredMatrix& a, ThreadPool& thread_pool) {
  return [&](MatrixView<double> rows) {
    if (is_thin_sparse_product(a, rows)) {
      const Matrix<double> scores =
          multiply_thin(a, transpose_matrix(rows, thread_pool), thread_pool);
      return transpose_matrix(multiply_thin_transposed(a, scores, thread_pool).view(), thread_pool);
    }
    return a.sum_weighted_rows(a.project_rows(rows, thread_pool).view(), thread_pool);
  };
}

LinearOperator make_sample_operator(const CenteredMatrix& a, ThreadPool& thread_pool) {
  return [&](MatrixView<double> rows) {
    if (is_thin_sparse_product(a, rows)) {
      const Matrix<double> sums =
          multiply_thin_transposed(a, transpose_matrix(rows, thread_pool), thread_pool);
      return transpose_matrix(multiply_thin(a, sums, thread_pool).view(), thread_pool);
    }
    const Matrix<double> sums =
        a.sum_weighted_rows(transpose_matrix(rows, thread_pool).view(), thread_pool);
    return transpose_matrix(a.project_rows(sums.view(), thread_pool).view(), thread_pool);
  };
}

LinearOperator make_fused_data_operator(const CenteredMatrix& a, ThreadPool& thread_pool) {
  // Rounding the mean to the input's precision shifts A by δ, which adds n δδᵀ to the operator.
  std::vector<double> center = a.center();
  std::vector<double> shift(a.cols());
  get_values(a.table()).visit([&](auto view) {
    for (size_t col = 0; col < a.cols(); ++col) {
      center[col] = static_cast<ValueOf<decltype(view)>>(center[col]);
      shift[col] = (a.center()[col] - center[col]) * a.factor();
    }
  });
  return [&a, &thread_pool, center, shift](MatrixView<double> rows) {
    Matrix<double> images = make_filled_matrix(rows.rows, a.cols(), 0.0);
    for (size_t i = 0; i < rows.rows; ++i) {
      axpy(-static_cast<double>(a.rows()) * dot(shift.data(), rows.row(i), a.cols()), shift.data(),
           a.cols(), images.row(i));
    }
    for (size_t first = 0; first < rows.rows; first += kThinWidth) {
      add_fused_products(a, center,
                         slice_rows(rows, {first, std::min(rows.rows, first + kThinWidth)}),
                         images.row(first), thread_pool);
    }
    return images;
  };
}

}  // namespace lowdim
