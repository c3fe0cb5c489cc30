// Products of a matrix with a few vectors. They read the matrix in place, since packing it in
// panels would cost more than the product.
#pragma once

#include "linalg/column_major.hpp"
#include "matrix/table.hpp"
#include "simd/dispatch.hpp"

namespace lowdim {

/// The number of vectors that share one read of the matrix.
constexpr size_t kThinWidth = 4;

/// Writes `rows` times the transpose of `vectors` to `out`.
extern const Kernel<void(MatrixView<double> rows, MatrixView<double> vectors, double* out)>
    compute_dot_products;

/// Adds `weights` times `rows` to `sums`, in the columns `cols`.
extern const Kernel<void(MatrixView<double> weights, MatrixView<double> rows, Range cols,
                         Matrix<double>& sums)>
    add_weighted_rows;

/// Adds `vectors` times AᵀA to `sums`, where A = (`x` - `center`) * `factor`, in one pass over `x`.
/// The products have the type of `x`, as must the values of `center`, and `factor` must be far from
/// that type's limits. There are at most `kThinWidth` vectors.
extern const Kernel<void(Points x, const double* center, double factor, MatrixView<double> vectors,
                         Matrix<double>& sums)>
    add_gram_products;

/// Adds `axes` times the transpose of the `rows` of `x` - `center` to `sums`, in the order of
/// `multiply_rows`. `center` and the rows of `axes` and `sums` are padded with zeros to a multiple
/// of `kMaxLanes`.
extern const Kernel<void(Points x, Layout layout, Range rows, const double* center,
                         MatrixView<double> axes, Matrix<double>& sums)>
    add_projections;

/// Writes the `rows` of `x` times `vectors` to the same rows of `products`. Both of these are
/// row-major, with `kThinWidth` columns.
extern const Kernel<void(const SparseRows& x, Range rows, const double* vectors, double* products)>
    multiply_sparse_rows;

/// Adds the transpose of the columns `cols` of `x` times `weights` to the same rows of `sums`. Both
/// of these are row-major, with `kThinWidth` columns.
extern const Kernel<void(const SparseRows& x, Range cols, const double* weights, double* sums)>
    add_sparse_column_products;

}  // namespace lowdim
