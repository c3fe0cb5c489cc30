#pragma once

#include "base/thread_pool.hpp"
#include "linalg/eigenpairs.hpp"

namespace lowdim {

/// Returns the product of a matrix with each vector in `rows`.
using LinearOperator = std::function<Matrix<double>(MatrixView<double> rows)>;

/// Block Lanczos on a positive semidefinite operator of dimension `size`, until each residual is
/// below `tolerance` times the largest eigenvalue. A smaller `block_size` needs fewer products with
/// vectors in all, but more calls of `apply`.
Eigenpairs compute_lanczos_eigenpairs(const LinearOperator& apply, size_t size,
                                      const EigenpairCountFunction& get_pair_count,
                                      double tolerance, size_t block_size, ThreadPool& thread_pool);

}  // namespace lowdim
