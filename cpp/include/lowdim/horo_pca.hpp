#pragma once

#include <cstdint>
#include <vector>

#include "lowdim/context.hpp"
#include "lowdim/matrix.hpp"

namespace lowdim {

struct HoroPcaOptions {
  std::int64_t n_components = 2;
  /// The number of random initializations. The worst are discarded during the optimization.
  std::int64_t n_init = 256;
  /// The number of iterations for an initialization that is never discarded.
  std::int64_t max_iter = 140;
  std::uint64_t seed = 0;
};

struct HoroPcaResult {
  /// The Fréchet mean, which is moved to the origin before projecting.
  std::vector<double> mean;
  /// Orthonormal ideal points (points at infinity), in descending order of the variance of their
  /// Busemann coordinates.
  Matrix<double> components;
  /// The increase in the projection's Fréchet variance when each component is added to the
  /// preceding ones.
  std::vector<double> explained_variance;
  /// `explained_variance` divided by the input's Fréchet variance.
  std::vector<double> explained_variance_ratio;
  /// The mean and standard deviation of each Busemann coordinate.
  std::vector<double> coordinate_mean;
  std::vector<double> coordinate_deviation;
};

/// HoroPCA (Chami, Gu, Nguyen and Ré, 2021): finds the directions whose horospherical projection of
/// points in the Poincaré ball has the largest variance.
/// @throws std::invalid_argument naming the invalid option or row.
HoroPcaResult horo_pca(Points x, const HoroPcaOptions& options = {}, const Context& context = {});

/// The fields of a `HoroPcaResult` that `horo_pca_transform` needs.
struct HoroProjection {
  std::vector<double> mean;
  MatrixView<double> components;
  /// Set both to whiten the result. Otherwise leave both empty.
  std::vector<double> coordinate_mean;
  std::vector<double> coordinate_deviation;
};

/// Returns points in the lower-dimensional Poincaré ball or, with whitening, standardized Busemann
/// coordinates, which are Euclidean features.
Matrix<double> horo_pca_transform(Points x, const HoroProjection& projection,
                                  const Context& context = {});

}  // namespace lowdim
