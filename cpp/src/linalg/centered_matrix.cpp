#include "linalg/centered_matrix.hpp"

#include "linalg/sparse.hpp"
#include "linalg/thin_product.hpp"

namespace lowdim {
namespace {

constexpr size_t kWidth = Panels<double>::kWidth;

}  // namespace

void CenteredMatrix::load_row(size_t row, Range cols, double* out) const {
  if (is_column_major()) {
    return swap_dimensions(std::get<Points>(x_)).visit([&](auto columns) {
      for (size_t col = cols.begin; col < cols.end; ++col)
        out[col - cols.begin] = (columns.row(col)[row] - center_[col]) * factor_;
    });
  }
  const auto* sparse = std::get_if<SparseRows>(&x_);
  if (sparse == nullptr)
    return center_columns(std::get<Points>(x_), row, cols, center_.data(), factor_, out);
  for (size_t i = 0; i < cols.size(); ++i) out[i] = -center_[cols.begin + i] * factor_;
  const Range range = get_nonzero_range(*sparse, row, cols);
  sparse->values.visit([&](auto view) {
    for (size_t entry = range.begin; entry < range.end; ++entry) {
      const size_t col = sparse->columns[entry];
      out[col - cols.begin] = (view.data[entry] - center_[col]) * factor_;
    }
  });
}

void CenteredMatrix::project_rows(const Panels<double>& axes, const ProductHandler& handle_products,
                                  ThreadPool& thread_pool) const {
  const auto* sparse = std::get_if<SparseRows>(&x_);
  if (sparse == nullptr && factor_ == 1 && axes.size() > 0 && axes.size() < kWidth)
    return project_onto_few_axes(axes, handle_products, thread_pool);
  const size_t block_size = sparse != nullptr ? 256 : cols() > 2048 ? 8 : 32;
  std::vector<double> offsets(axes.size());
  if (sparse != nullptr)
    multiply_rows(MatrixView<double>{center_.data(), 1, cols()}, axes, offsets.data());
  PerWorker<Matrix<double>> centered_rows(thread_pool, sparse != nullptr ? 0 : block_size, cols());
  PerWorker<Matrix<double>> products(thread_pool, block_size, axes.size());
  // `source` has the rows `range` from its row `first_row` on.
  const auto project_dense = [&](Points source, size_t first_row, Range range, size_t worker) {
    for (size_t i = 0; i < range.size(); ++i)
      center_columns(source, first_row + i, Range{0, cols()}, center_.data(), factor_,
                     centered_rows[worker].row(i));
    multiply_rows(slice_rows(centered_rows[worker].view(), {0, range.size()}), axes,
                  products[worker].data());
    handle_products(range, products[worker].data());
  };
  if (is_column_major()) {
    PerWorker<RowBlockBuffer> buffers(thread_pool);
    return thread_pool.parallel_for_blocks(rows(), 4 * block_size, [&](Range range, size_t worker) {
      const Points block = buffers[worker].load_block(std::get<Points>(x_), range, {0, cols()});
      for (size_t row = range.begin; row < range.end; row += block_size)
        project_dense(block, row - range.begin, {row, std::min(range.end, row + block_size)},
                      worker);
    });
  }
  thread_pool.parallel_for_blocks(rows(), block_size, [&](Range range, size_t worker) {
    if (sparse == nullptr) return project_dense(std::get<Points>(x_), range.begin, range, worker);
    for (size_t first = 0; first < axes.size(); first += kWidth) {
      for (size_t i = 0; i < range.size(); ++i) {
        double sums[kWidth];
        gather_sparse(*sparse, get_nonzero_range(*sparse, range.begin + i),
                      axes.panel(first / kWidth), sums);
        for (size_t axis = first; axis < std::min(first + kWidth, axes.size()); ++axis) {
          products[worker].row(i)[axis] = (sums[axis - first] - offsets[axis]) * factor_;
        }
      }
    }
    handle_products(range, products[worker].data());
  });
}

/// With samples in the lanes, none is unused, and reading memory overlaps with the products.
void CenteredMatrix::project_onto_few_axes(const Panels<double>& axes,
                                           const ProductHandler& handle_products,
                                           ThreadPool& thread_pool) const {
  std::vector<double> center = center_;
  center.resize(round_up(cols(), kMaxLanes));
  Matrix<double> weights = make_filled_matrix(axes.size(), center.size(), 0.0);
  for (size_t col = 0; col < cols(); ++col) {
    for (size_t axis = 0; axis < axes.size(); ++axis)
      weights.row(axis)[col] = axes.panel(0)[col * kWidth + axis];
  }
  const size_t handled_count = round_up(ceil_div(1 << 13, cols() + 16), kMaxLanes);
  const size_t block_size = is_column_major() ? 1024 : handled_count;
  // The padding prevents cache set conflicts between the rows.
  PerWorker<Matrix<double>> sums(thread_pool, axes.size(), block_size + kMaxLanes);
  PerWorker<Matrix<double>> products(thread_pool, handled_count, axes.size());
  thread_pool.parallel_for_blocks(rows(), block_size, [&](Range range, size_t worker) {
    std::fill_n(sums[worker].data(), sums[worker].size(), 0.0);
    add_projections(std::get<Points>(x_), layout_, range, center.data(), weights.view(),
                    sums[worker]);
    for (size_t first = 0; first < range.size(); first += handled_count) {
      const size_t end = std::min(first + handled_count, range.size());
      transpose_columns(sums[worker].view(), Range{first, end}, products[worker].data(),
                        axes.size());
      handle_products({range.begin + first, range.begin + end}, products[worker].data());
    }
  });
}

Matrix<double> CenteredMatrix::project_rows(MatrixView<double> axes,
                                            ThreadPool& thread_pool) const {
  Matrix<double> result(rows(), axes.rows);
  const auto store_products = [&](Range range, const double* products) {
    std::copy_n(products, range.size() * axes.rows, result.row(range.begin));
  };
  project_rows(pack_rows(axes, thread_pool), store_products, thread_pool);
  return result;
}

Matrix<double> CenteredMatrix::sum_weighted_rows(MatrixView<double> weights,
                                                 ThreadPool& thread_pool) const {
  if (const auto* sparse = std::get_if<SparseRows>(&x_))
    return sum_weighted_sparse_rows(*sparse, weights, thread_pool);
  constexpr size_t kBlockColumns = 256;
  constexpr size_t kBlockRows = 256;
  std::vector<Matrix<double>> transposed_weights;
  for (size_t first = 0; first < rows(); first += kBlockRows) {
    transposed_weights.push_back(transpose_matrix(
        slice_rows(weights, {first, std::min(first + kBlockRows, rows())}), thread_pool));
  }
  Matrix<double> result = make_filled_matrix(weights.cols, cols(), 0.0);
  thread_pool.parallel_for_blocks(cols(), kBlockColumns, [&](Range column_range, size_t) {
    Panels<double> block(column_range.size(), kBlockRows);
    Matrix<double> sums(weights.cols, column_range.size());
    for (size_t first = 0; first < rows(); first += kBlockRows) {
      const MatrixView<double> left = transposed_weights[first / kBlockRows].view();
      for (size_t i = 0; i < left.cols; ++i) {
        double values[kBlockColumns];
        load_row(first + i, column_range, values);
        block.set_item(i, values);
      }
      multiply_rows(left, block, sums.data());
      for (size_t i = 0; i < sums.rows(); ++i)
        axpy(1.0, sums.row(i), column_range.size(), result.row(i) + column_range.begin);
    }
  });
  return result;
}

/// Each task owns a range of columns and adds the rows in order, so the result does not depend on
/// the task count.
Matrix<double> CenteredMatrix::sum_weighted_sparse_rows(const SparseRows& x,
                                                        MatrixView<double> weights,
                                                        ThreadPool& thread_pool) const {
  const auto packed_weights = Panels<double>::from_columns(weights);
  const size_t task_count = transpose_ ? ceil_div(cols(), 256)
                                       : std::max({thread_pool.size(), x.values.rows() >> 25,
                                                   std::min<size_t>(cols() >> 12, 16)});
  Matrix<double> result(weights.cols, cols());
  Matrix<double> sums(cols(), kWidth);
  for (size_t first = 0; first < weights.cols; first += kWidth) {
    const double* panel = packed_weights.panel(first / kWidth);
    double weight_sums[kWidth] = {};
    for (size_t entry = 0; entry < rows() * kWidth; ++entry)
      weight_sums[entry % kWidth] += panel[entry];
    thread_pool.parallel_for_blocks(
        cols(), ceil_div(cols(), task_count), [&](Range column_range, size_t) {
          if (transpose_) {
            const SparseRows& columns = transpose_->view();
            for (size_t col = column_range.begin; col < column_range.end; ++col)
              gather_sparse(columns, get_nonzero_range(columns, col), panel, sums.row(col));
          } else {
            std::fill(sums.row(column_range.begin), sums.row(column_range.end), 0.0);
            for (size_t row = 0; row < rows(); ++row)
              scatter_sparse(x, get_nonzero_range(x, row, column_range), panel + row * kWidth,
                             sums.data());
          }
          for (size_t lane = 0; lane < std::min(kWidth, weights.cols - first); ++lane) {
            for (size_t col = column_range.begin; col < column_range.end; ++col) {
              result.row(first + lane)[col] =
                  (sums.row(col)[lane] - center_[col] * weight_sums[lane]) * factor_;
            }
          }
        });
  }
  return result;
}

}  // namespace lowdim
