#pragma once

#include "base/thread_pool.hpp"
#include "linalg/eigenpairs.hpp"

namespace lowdim {

/// The leading eigenpairs of a positive semidefinite matrix, given its lower triangle.
Eigenpairs compute_dense_eigenpairs(Matrix<double> matrix,
                                    const EigenpairCountFunction& get_pair_count,
                                    ThreadPool& thread_pool);

}  // namespace lowdim
