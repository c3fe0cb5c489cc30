#pragma once

#include <cmath>

#include "matrix/rows.hpp"

namespace lowdim {

/// Converts scaled samples to float32, centered and rescaled so that their squares neither overflow
/// nor underflow.
class Float32Transform {
 public:
  /// `max_abs` is the maximum absolute value in `x`.
  Float32Transform(Points x, double scale, double max_abs)
      : center_(compute_median_row(x, scale)),
        factor_(max_abs > 0 ? 0x1p40 / (max_abs * scale) : 1) {}

  const ScaledRow& center() const { return center_; }
  /// The ratio of float32 coordinates to scaled coordinates.
  double factor() const { return factor_; }

  /// Writes the float32 coordinates of row `row` times `scale`, and returns their norm.
  float load(Points x, size_t row, double scale, Norm norm, float* out) const {
    return static_cast<float>(center_row(x, row, scale, center_, factor_, out, norm));
  }

  /// An upper bound on the rounding error of a sample at distance `radius` from the center.
  static float rounding(float radius) { return 0x1.1p-24F * radius + 1e-15F; }
  /// The relative error bound of a float32 sum of `cols` coordinate differences.
  static float get_sum_error_bound(size_t cols) { return static_cast<float>(cols + 8) * 0x1p-24F; }

 private:
  ScaledRow center_;
  double factor_;
};

}  // namespace lowdim
