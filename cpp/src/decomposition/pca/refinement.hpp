// Recovers the small eigenvalues that an eigensolver loses in the rounding error of the largest.
#pragma once

#include "linalg/block_lanczos.hpp"

namespace lowdim {

struct Spectrum {
  Eigenpairs pairs;
  /// The sum of the eigenvalues that are not in `pairs`.
  double residual = 0;
};

/// A scatter matrix S, given by its products with vectors.
struct ScatterOperator {
  LinearOperator apply;
  std::vector<double> diagonal;
  /// The rounding error of vᵀSv is at most `relative_error` times Σ v_j² S_jj.
  double relative_error;
};

/// Recomputes `estimate` by deflation: each stage solves for the eigenvalues within a few orders
/// of magnitude of the largest remaining one, and projects their eigenvectors out of the operator.
/// An eigenvalue within the operator's rounding error is returned as 0.
Spectrum refine_spectrum(const Eigenpairs& estimate, const ScatterOperator& scatter,
                         ThreadPool& thread_pool);

/// Σ v_j² diagonal_j, which is the scale of the terms of vᵀSv.
double compute_diagonal_form(const double* vector, const std::vector<double>& diagonal);

}  // namespace lowdim
