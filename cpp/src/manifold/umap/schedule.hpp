#pragma once

#include "base/arrays.hpp"
#include "lowdim/umap.hpp"

namespace lowdim {

size_t choose_epoch_count(const UmapOptions& options);

struct UmapIterationParameters {
  /// About the distance that a point moves, in units of `spread`.
  double step_size;
  /// Multiplies the repulsion. A low value acts as t-SNE's exaggeration does.
  double repulsion_factor;
  size_t negative_count;
  bool preserves_density;
  /// Multiplies all positions.
  double expansion;
  /// How far a wide curve has moved from the default curve to its own shape, from 0 to 1.
  double curve_fraction;
};

constexpr size_t kMaxNegativeCount = 16;

/// Repulsion starts weak, so that a cluster that the initialization has split can merge. The
/// embedding is then expanded, since the weak forces between clusters would take hundreds of
/// iterations to do that.
UmapIterationParameters get_iteration_parameters(const UmapOptions& options, size_t iteration);

}  // namespace lowdim
