// bench/native/eigensolvers.cpp replaces this file at link time, so define only one function here.
#include "linalg/dense_eigensolver.hpp"

#include <limits>

#include "linalg/eigen_decompositions.hpp"
#include "linalg/householder.hpp"

namespace lowdim {

Eigenpairs compute_dense_eigenpairs(Matrix<double> matrix,
                                    const EigenpairCountFunction& get_pair_count,
                                    ThreadPool& thread_pool) {
  // Eigen is used unless the whole PCA call is at least 1.3 times faster without it, as measured by
  // `lowdim_eigensolvers` on 5,000 samples.
  constexpr size_t kMaxEigenSize = 96;
  if (matrix.rows() <= kMaxEigenSize) return compute_qr_eigenpairs(matrix.view(), get_pair_count);

  double max_diagonal = std::numeric_limits<double>::min();
  for (size_t i = 0; i < matrix.rows(); ++i)
    max_diagonal = std::max(max_diagonal, matrix.row(i)[i]);
  Householder householder(std::move(matrix), 1 / max_diagonal, thread_pool);
  Eigenpairs pairs = compute_tridiagonal_eigenpairs(householder.tridiagonal(), max_diagonal,
                                                    get_pair_count, thread_pool);
  if (!pairs.values.empty())
    pairs.vectors = std::move(householder).back_transform(std::move(pairs.vectors), thread_pool);
  return pairs;
}

}  // namespace lowdim
