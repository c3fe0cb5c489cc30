#pragma once

#include "base/thread_pool.hpp"
#include "linalg/eigenpairs.hpp"
#include "simd/dispatch.hpp"

namespace lowdim {

/// A symmetric tridiagonal matrix.
struct Tridiagonal {
  std::vector<double> diagonal;
  std::vector<double> subdiagonal;
};

/// The leading eigenpairs of `scale` times `t`, by bisection and inverse iteration. `t` must be
/// positive semidefinite, and either 0 or of norm at least 1.
Eigenpairs compute_tridiagonal_eigenpairs(Tridiagonal t, double scale,
                                          const EigenpairCountFunction& get_pair_count,
                                          ThreadPool& thread_pool);

constexpr size_t kBisectionBatchSize = 32;

/// Writes `kBisectionBatchSize` eigenvalues of a tridiagonal matrix in descending order, from index
/// `first`. They must be in [0, 3]. `squared_subdiagonal[i]` is the square of the entry before
/// `diagonal[i]`, and must be nonzero for i > 0.
extern const Kernel<void(const double* diagonal, const double* squared_subdiagonal, size_t size,
                         size_t first, double* out)>
    bisect_eigenvalues;

}  // namespace lowdim
