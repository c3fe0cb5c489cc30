#pragma once

#include <vector>

#include "linalg/column_major.hpp"
#include "linalg/product.hpp"
#include "matrix/sparse_transpose.hpp"

namespace lowdim {

/// The matrix (X - center) * factor, which is never materialized.
class CenteredMatrix {
 public:
  CenteredMatrix(const Table& x, std::vector<double> center, double factor,
                 Layout layout = Layout::row_major)
      : x_(x), center_(std::move(center)), factor_(factor), layout_(layout) {}

  size_t rows() const { return get_row_count(x_); }
  size_t cols() const { return center_.size(); }
  const Table& table() const { return x_; }
  const std::vector<double>& center() const { return center_; }
  double factor() const { return factor_; }
  bool is_column_major() const { return layout_ == Layout::column_major; }

  /// Stores the transpose of sparse input, from which products with Aᵀ gather instead of
  /// scattering. Their results are bitwise the same.
  void store_transpose(Progress& progress) {
    transpose_ = std::make_unique<SparseTranspose>(std::get<SparseRows>(x_), progress);
  }
  /// Null before `store_transpose`.
  const SparseTranspose* get_transpose() const { return transpose_.get(); }

  /// Writes the columns `cols` of row `row`.
  void load_row(size_t row, Range cols, double* out) const;

  /// Receives the products of a range of rows, which it may overwrite.
  using ProductHandler = std::function<void(Range rows, double* products)>;
  /// Multiplies the matrix by each vector in `axes`.
  void project_rows(const Panels<double>& axes, const ProductHandler& handle_products,
                    ThreadPool& thread_pool) const;
  Matrix<double> project_rows(MatrixView<double> axes, ThreadPool& thread_pool) const;

  /// Returns `weights`ᵀ times the matrix.
  Matrix<double> sum_weighted_rows(MatrixView<double> weights, ThreadPool& thread_pool) const;

 private:
  void project_onto_few_axes(const Panels<double>& axes, const ProductHandler& handle_products,
                             ThreadPool& thread_pool) const;
  Matrix<double> sum_weighted_sparse_rows(const SparseRows& x, MatrixView<double> weights,
                                          ThreadPool& thread_pool) const;

  Table x_;
  std::vector<double> center_;
  double factor_;
  Layout layout_;
  std::unique_ptr<SparseTranspose> transpose_;
};

}  // namespace lowdim
