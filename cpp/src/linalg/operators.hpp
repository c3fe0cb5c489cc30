// The symmetric operators that Lanczos is run on. All but the packed one refer to their arguments.
#pragma once

#include "linalg/block_lanczos.hpp"
#include "linalg/gram.hpp"

namespace lowdim {

LinearOperator make_matrix_operator(const Matrix<double>& matrix, ThreadPool& thread_pool);

/// Like `make_matrix_operator`, from a copy in `precision` that is packed for few vectors.
LinearOperator make_packed_operator(const Matrix<double>& matrix, GramPrecision precision,
                                    ThreadPool& thread_pool);

/// AᵀA, applied without forming the matrix.
LinearOperator make_data_operator(const CenteredMatrix& a, ThreadPool& thread_pool);

/// AAᵀ, applied without forming the matrix.
LinearOperator make_sample_operator(const CenteredMatrix& a, ThreadPool& thread_pool);

/// Like `make_data_operator`, in one pass over dense input, and in its precision. `a` must be
/// centered on its column means, and its factor must be far from the limits of that precision.
LinearOperator make_fused_data_operator(const CenteredMatrix& a, ThreadPool& thread_pool);

}  // namespace lowdim
