// Distances are filtered by products of residuals: differences from the center of a cell, rounded
// to the 11 significant bits of tensor cores. The error is thus relative to the cell's size,
// however far the cell is from the origin.
#pragma once

#include "gpu/neighbors/samples.hpp"
#include "gpu/runtime/lanes.hpp"

namespace lowdim::gpu {

/// Four coordinates from `first_col` on of the residual of `row`, or 0 beyond the last feature.
LOWDIM_DEVICE inline Vector<4> compute_residual(SampleView samples, Index row, Index first_col,
                                                double scale, DevicePointer<const double> center) {
  Vector<4> residual{};
  LOWDIM_UNROLL
  for (Index lane = 0; lane < 4; ++lane) {
    const Index col = first_col + lane;
    if (col >= samples.cols) continue;
    const auto value = static_cast<float>(samples.get_value(row, col) * scale - center[col]);
    residual[lane] = hn::BitCast(kF32, (hn::BitCast(std::uint32_t{}, value) + 0x1000) & ~0x1fffU);
  }
  return residual;
}

LOWDIM_DEVICE inline float compute_squared_norm(DevicePointer<const Vector<4>> vectors,
                                                Index count) {
  float sum = 0;
  for (Index index = 0; index < count; ++index) {
    const Vector<4> vector = vectors[index];
    for (size_t lane = 0; lane < 4; ++lane) sum += vector[lane] * vector[lane];
  }
  return sum;
}

/// Bounds on a distance, in filter units.
struct Bounds {
  float lower;
  float upper;
};

/// With a and b the squared norms of two residuals and p their product, a + b - 2 p estimates their
/// squared distance.
class ErrorModel {
 public:
  explicit ErrorModel(size_t cols)
      : summation_error_(static_cast<float>(cols + 16) * 0x1p-22F),
        underflow_error_(static_cast<float>(cols + 16) * 0x1p-123F) {}

  LOWDIM_DEVICE Bounds compute_bounds(float a, float b, float product) const {
    // A query may be far larger than the samples.
    if (!(a < 1e37F)) return {0, kInfinity<float>};
    const float estimate = a + b - 2 * product;
    const float error = summation_error_ * (a + b) + underflow_error_;
    const float displacement = kRoundingError * (std::sqrt(a) + std::sqrt(b));
    return {std::sqrt(hn::Max(estimate - error, 0)) - displacement,
            std::sqrt(estimate + error) + displacement};
  }

  /// A pair is farther apart than `limit` if `get_norm_weight() * b - 2 p` exceeds this threshold.
  /// The two follow from the lower bound, by (x + y)² ≤ (1 + δ) x² + (1 + 1 / δ) y².
  LOWDIM_DEVICE float get_threshold(float a, float limit) const {
    if (!(a < 1e37F)) return kInfinity<float>;
    const float reach = limit + kRoundingError * std::sqrt(a);
    return (1 + kDelta) * reach * reach - (1 - summation_error_) * a + underflow_error_;
  }
  LOWDIM_DEVICE float get_norm_weight() const {
    return 1 - summation_error_ - (1 + 1 / kDelta) * kRoundingError * kRoundingError;
  }

  /// An upper bound on the norm of a residual before rounding.
  LOWDIM_DEVICE float get_max_norm(float squared_norm) const {
    return std::sqrt(squared_norm * (1 + summation_error_) + underflow_error_) *
           (1 + kRoundingError);
  }
  /// A lower bound on the norm of a vector whose float32 squared norm is given.
  LOWDIM_DEVICE float get_min_norm(float squared_norm) const {
    return std::sqrt(hn::Max(squared_norm * (1 - summation_error_) - underflow_error_, 0));
  }

 private:
  /// That of 11 bits, with a margin for the float32 arithmetic here.
  static constexpr float kRoundingError = 1.01F * 0x1p-11F;
  static constexpr float kDelta = 0x1p-9F;

  float summation_error_;
  float underflow_error_;
};

}  // namespace lowdim::gpu
