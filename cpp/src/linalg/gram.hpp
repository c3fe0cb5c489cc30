#pragma once

#include "linalg/centered_matrix.hpp"

namespace lowdim {

/// The type in which products are accumulated, a few hundred at a time. These partial sums are
/// added in float64.
enum class GramPrecision {
  float64,
  float32,
  /// Exact, for integers of magnitude at most 1024.
  int16,
};

/// AᵀA over the selected `cols` of A, which are in ascending order.
extern const Kernel<Matrix<double>(const CenteredMatrix& a, const std::vector<Index>& cols,
                                   GramPrecision precision, ThreadPool& thread_pool)>
    compute_column_gram;

/// Writes the scatter matrix of `x` as Xᵀ(X - `mean`), so that one operand stays sparse. Products
/// are scaled by `factor`², and accumulated as for `GramPrecision::float32`. The error grows with
/// the ratio of a column's mean to its standard deviation.
extern const Kernel<void(const SparseRows& x, const std::vector<double>& mean, double factor,
                         Matrix<double>& scatter, ThreadPool& thread_pool)>
    compute_sparse_scatter;

/// AAᵀ. `precision` cannot be `int16`.
extern const Kernel<Matrix<double>(const CenteredMatrix& a, GramPrecision precision,
                                   ThreadPool& thread_pool)>
    compute_row_gram;

}  // namespace lowdim
