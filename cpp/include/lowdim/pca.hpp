#pragma once

#include <optional>
#include <vector>

#include "lowdim/context.hpp"
#include "lowdim/table.hpp"

namespace lowdim {

struct PcaOptions {
  /// Selects the component count by Minka's method. It requires n_samples >= n_features.
  struct Mle {};

  /// All components, a component count, the fraction of explained variance to exceed, or `Mle`.
  std::variant<std::monostate, std::int64_t, double, Mle> n_components;
};

/// The sufficient statistics of PCA for a set of samples.
struct Scatter {
  std::int64_t n_samples = 0;
  std::vector<double> mean;
  /// Σ (x - mean)(x - mean)ᵀ
  Matrix<double> matrix;
};

struct PcaResult {
  /// Orthonormal rows, in descending order of variance. Each row's entry of largest magnitude is
  /// positive.
  Matrix<double> components;
  /// 0 for a component whose variance is within the rounding error of the features that it
  /// combines.
  std::vector<double> explained_variance;
  std::vector<double> mean;
  double total_variance = 0;
  std::int64_t n_samples = 0;
  /// For merging with later batches by `pool`. Its matrix is empty if the solver did not compute
  /// it.
  Scatter scatter;
  /// The variance that the components do not explain. Deriving it from `total_variance` by
  /// subtraction can suffer cancellation.
  double residual_variance = 0;
};

/// Principal component analysis, exact up to rounding for tall, wide and sparse input.
/// @throws std::invalid_argument naming the invalid option or row.
PcaResult pca(const Table& x, const PcaOptions& options = {}, const Context& context = {});

/// Incremental PCA: compute each batch's `scatter`, merge them with `pool`, and call
/// `pca_of_scatter` once.
Scatter scatter(const Table& x, const Context& context = {});
Scatter pool(const Scatter& first, const Scatter& second);
PcaResult pca_of_scatter(const Scatter& rows, const PcaOptions& options = {},
                         const Context& context = {});

struct Projection {
  MatrixView<double> components;
  std::vector<double> mean;
  /// If not empty, the components' variances, by which the scores are whitened. A component with
  /// zero variance gets scores of 0.
  std::vector<double> whiten;
};

Values pca_transform(const Table& x, const Projection& projection, const Context& context = {});
Values pca_inverse_transform(Points scores, const Projection& projection,
                             const Context& context = {});

/// Each sample's log-likelihood under probabilistic PCA (Tipping and Bishop), with variances
/// `projection.whiten` along the components, and `noise_variance` in every other direction.
std::vector<double> pca_score_samples(const Table& x, const Projection& projection,
                                      double noise_variance, const Context& context = {});

}  // namespace lowdim
