#pragma once

#include <optional>

#include "neighbors/common/candidate_list.hpp"
#include "neighbors/quantized/pca_rotation.hpp"

namespace lowdim {

/// Samples quantized to int16. Distances between codes are exact, and twice as fast as in float32.
struct Codes {
  /// An even number of columns, since the tile kernel takes them in pairs.
  Matrix<std::int16_t> values;
  /// The samples within the quantizer's range, which have a code.
  std::vector<Index> encoded_indices;
  /// The samples outside that range, which have no code.
  std::vector<Index> outlier_indices;
  /// The maximum quantization error of a sample, in code units.
  double error = 0;
};

/// Centers samples, rotates them by PCA so that the leading columns have the most variance, and
/// rounds them to int16.
class ScalarQuantizer {
 public:
  /// An upper bound on the reduced distance between two codes.
  static constexpr DistanceKey kLargestKey = 1 << 30;

  /// Fits the quantizer to the samples of `space`, and writes their `codes`.
  ScalarQuantizer(const MetricSpace& space, Codes& codes, ThreadPool& thread_pool);

  Codes encode(Points x, ThreadPool& thread_pool) const {
    return encode(x, compute_radii(x, thread_pool), thread_pool);
  }

  /// An upper bound on `Codes::error`, for any samples.
  double get_max_error() const {
    return 1.01 * space_.to_length(space_.to_reduced(0.5) *
                                   static_cast<double>(space_.points().cols())) +
           float32_error_;
  }
  /// The key of two samples at the reduced distance `reduced`, if they had no quantization error.
  double to_key(double reduced) const {
    return space_.to_reduced(space_.to_length(reduced) * code_scale_);
  }
  /// Returns the largest key possible for two samples that are as close as a pair whose key is
  /// `key`. `error_sum` is the sum of `Codes::error` for the queries and the indexed samples.
  DistanceKey widen(DistanceKey key, double error_sum) const;

 private:
  /// Returns each sample's distance from the center: Euclidean for `l2`, and Chebyshev for `l1`.
  std::vector<double> compute_radii(Points x, ThreadPool& thread_pool) const;
  void fit_rotation(const std::vector<double>& sample_radii, ThreadPool& thread_pool);
  Codes encode(Points x, const std::vector<double>& sample_radii, ThreadPool& thread_pool) const;

  const MetricSpace& space_;
  ScaledRow center_;
  /// Only samples within this radius are encoded.
  double max_radius_;
  /// Code units per unit of the scaled samples.
  double code_scale_;
  std::optional<PcaRotation> rotation_;
  /// A bound on a sample's float32 error before it is rounded to int16, in code units.
  double float32_error_;
};

/// Rounds `count` values to the nearest integers. Returns the reduced norm of the rounding error.
extern const Kernel<float(const float* values, size_t count, Norm norm, std::int16_t* out)>
    round_to_codes;

/// The sum of the squares of `count` columns, which is an even number.
extern const Kernel<DistanceKey(const std::int16_t* code, size_t count)> compute_squared_norm;

/// Writes the keys from the code `query` to the `codes` at `rows`.
extern const Kernel<void(Norm norm, const std::int16_t* query, MatrixView<std::int16_t> codes,
                         const Index* rows, size_t count, DistanceKey* keys)>
    compute_row_keys;

}  // namespace lowdim
