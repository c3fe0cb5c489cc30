#include "linalg/principal_axes.hpp"

#include <cmath>

#include "base/random.hpp"
#include "linalg/eigen_decompositions.hpp"
#include "linalg/product.hpp"
#include "matrix/rows.hpp"

namespace lowdim {
namespace {

/// The eigenvectors of a symmetric matrix as columns, in descending order of eigenvalue.
Matrix<float> compute_eigenvector_columns(const Matrix<float>& matrix) {
  const size_t size = matrix.rows();
  const std::vector<double> entries(matrix.data(), matrix.row(size));
  const Eigenpairs pairs =
      compute_qr_eigenpairs({entries.data(), size, size}, [size](const auto&) { return size; });
  Matrix<float> columns(size, size);
  for (size_t row = 0; row < size; ++row) {
    for (size_t col = 0; col < size; ++col)
      columns.row(row)[col] = static_cast<float>(pairs.vectors.row(col)[row]);
  }
  return columns;
}

/// Scale factors that map `radii` to below 2. The cutoff, a multiple of the median, maps to 1, and
/// larger radii are spaced by rank, so that outliers cannot dominate the other samples.
std::vector<double> compute_robust_scale_factors(const std::vector<double>& radii) {
  constexpr double kCutoffInMedians = 5;
  std::vector<double> sorted;
  std::copy_if(radii.begin(), radii.end(), std::back_inserter(sorted),
               [](double radius) { return radius > 0; });
  std::vector<double> factors(radii.size());
  if (sorted.empty()) return factors;
  const auto median = sorted.begin() + static_cast<std::ptrdiff_t>((sorted.size() - 1) / 2);
  std::nth_element(sorted.begin(), median, sorted.end());
  const double cutoff = kCutoffInMedians * *median;
  const auto outliers =
      std::partition(median, sorted.end(), [&](double radius) { return radius <= cutoff; });
  std::sort(outliers, sorted.end());
  const auto outlier_count = static_cast<double>(sorted.end() - outliers);
  std::transform(radii.begin(), radii.end(), factors.begin(), [&](double radius) {
    if (radius <= cutoff) return 1 / cutoff;
    const auto rank = std::lower_bound(outliers, sorted.end(), radius) - outliers;
    return (1 + static_cast<double>(rank) / outlier_count) / radius;
  });
  return factors;
}

}  // namespace

void subtract_column_means(Matrix<float>& matrix) {
  std::vector<double> means(matrix.cols());
  const double inverse_count = 1.0 / static_cast<double>(matrix.rows());
  for (size_t row = 0; row < matrix.rows(); ++row) {
    for (size_t col = 0; col < means.size(); ++col)
      means[col] += matrix.row(row)[col] * inverse_count;
  }
  for (size_t row = 0; row < matrix.rows(); ++row) {
    for (size_t col = 0; col < means.size(); ++col) {
      matrix.row(row)[col] -= static_cast<float>(means[col]);
    }
  }
}

Matrix<float> compute_randomized_pca_basis(Matrix<float> sample, size_t count, int iteration_count,
                                           bool full_basis, ThreadPool& thread_pool) {
  const size_t cols = sample.cols();
  subtract_column_means(sample);
  const Matrix<float> transposed_sample = transpose_matrix(sample.view(), thread_pool);
  const auto multiply_by_scatter = [&](const Matrix<float>& basis) {
    return multiply(transposed_sample.view(),
                    multiply(sample.view(), basis.view(), thread_pool).view(), thread_pool);
  };

  // A few float32 subspace iterations cost less than the shortest run of block Lanczos.
  Matrix<float> basis(cols, count);
  Random random(0, 0);
  for (size_t i = 0; i < basis.size(); ++i) basis[i] = static_cast<float>(random.uniform() - 0.5);
  for (int iteration = 0; count < cols && iteration < iteration_count; ++iteration) {
    basis = make_orthonormal_basis(multiply_by_scatter(basis).view(), count, thread_pool);
  }
  if (count == cols) basis = make_orthonormal_basis(basis.view(), count, thread_pool);

  // Rayleigh-Ritz: the eigenvectors of the scatter matrix within the subspace.
  const Matrix<float> scatter_product = multiply_by_scatter(basis);
  const Matrix<float> ritz_vectors = compute_eigenvector_columns(multiply(
      transpose_matrix(basis.view(), thread_pool).view(), scatter_product.view(), thread_pool));
  return make_orthonormal_basis(multiply(basis.view(), ritz_vectors.view(), thread_pool).view(),
                                full_basis ? cols : count, thread_pool);
}

Matrix<float> compute_randomized_pca_scores(Points x, double max_abs, size_t count,
                                            ThreadPool& thread_pool,
                                            const OutlierSubstitution& substitute_outliers) {
  constexpr size_t kMinSubspaceDimension = 12;
  constexpr size_t kMinOversampling = 8;
  constexpr int kIterationCount = 5;
  constexpr size_t kBlockSize = 64;
  const size_t cols = x.cols();
  const double scale = get_safe_scale(max_abs);
  const ScaledRow center = compute_median_row(x, scale);

  std::vector<double> radii(x.rows());
  std::vector<Index> rows = make_index_range(x.rows());
  thread_pool.parallel_for_blocks(x.rows(), kBlockSize, [&](Range range, size_t) {
    compute_reduced_distances(x, scale, Norm::l2, center, &rows[range.begin], range.size(),
                              &radii[range.begin]);
    for (size_t row = range.begin; row < range.end; ++row) radii[row] = std::sqrt(radii[row]);
  });
  const std::vector<double> factors = compute_robust_scale_factors(radii);
  std::vector<bool> is_outlier(x.rows());
  for (size_t row = 0; row < x.rows(); ++row) is_outlier[row] = radii[row] * factors[row] >= 1;
  if (substitute_outliers) substitute_outliers(is_outlier, rows);

  const size_t max_sample_count = std::clamp<size_t>((size_t{1} << 22) / cols, 1024, 4096);
  Matrix<float> sample(std::min(x.rows(), max_sample_count), cols);
  thread_pool.parallel_for_blocks(sample.rows(), kBlockSize, [&](Range range, size_t) {
    for (size_t i = range.begin; i < range.end; ++i) {
      const size_t row = rows[draw_stratified_index(i, sample.rows(), x.rows())];
      center_row(x, row, scale, center, factors[row], sample.row(i), Norm::l2);
    }
  });
  const size_t subspace_dimension =
      std::min(cols, std::max(kMinSubspaceDimension, count + kMinOversampling));
  const auto axes = Panels<float>::from_columns(
      compute_randomized_pca_basis(std::move(sample), subspace_dimension, kIterationCount, false,
                                   thread_pool)
          .view());

  Matrix<float> scores = make_filled_matrix(x.rows(), count, 0.0F);
  PerWorker<Matrix<float>> centered(thread_pool, kBlockSize, cols);
  PerWorker<Matrix<float>> projected(thread_pool, kBlockSize, subspace_dimension);
  thread_pool.parallel_for_blocks(x.rows(), kBlockSize, [&](Range range, size_t worker) {
    for (size_t i = 0; i < range.size(); ++i) {
      const size_t row = rows[range.begin + i];
      center_row(x, row, scale, center, factors[row], centered[worker].row(i), Norm::l2);
    }
    multiply_rows(MatrixView<float>{centered[worker].data(), range.size(), cols}, axes,
                  projected[worker].data());
    for (size_t i = 0; i < range.size(); ++i) {
      std::copy_n(projected[worker].row(i), std::min(count, cols), scores.row(range.begin + i));
    }
  });
  subtract_column_means(scores);
  return scores;
}

}  // namespace lowdim
