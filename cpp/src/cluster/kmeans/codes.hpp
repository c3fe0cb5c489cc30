// The int16 codes that filter k-means' distance computations.
//
// A code is a float32 vector scaled to the length `kCodeLength` and rounded. The product of two
// codes bounds the cosine of their vectors, and with their norms, their distance. It takes half of
// the memory traffic of float32 differences, and half of the instructions.
#pragma once

#include <cmath>

#include "linalg/panels.hpp"
#include "simd/dispatch.hpp"

namespace lowdim {

/// With fewer features, finding the minimum costs more than the products.
constexpr size_t kMinCodedColumns = 32;
constexpr float kCodeLength = 32767;
/// Squares of larger norms could overflow float32.
constexpr float kMaxCodedNorm = 1e18F;

/// Uninitialized codes. An item is two coordinates, and rows are padded to the vector width.
inline Matrix<std::int32_t> make_codes(size_t rows, size_t cols) {
  return Matrix<std::int32_t>(rows, round_up(ceil_div(cols, 2), kMaxLanes));
}

/// Writes one row of `make_codes`. `norm` is the length of `values`. Returns an upper bound on the
/// length of the rounding error.
extern const Kernel<float(const float* values, size_t cols, float norm, std::int32_t* code)>
    encode_direction;

/// The codes of the centers, by slot.
struct CenterCodes {
  /// The relative error bound of the float32 arithmetic on squared norms.
  static constexpr float kNormError = 0x1p-20F;

  CenterCodes(size_t count, size_t cols)
      : item_count(ceil_div(cols, 2)),
        rows(make_codes(count, cols)),
        panels(has_panels() ? count : 0, item_count),
        norms(round_up(count, kPanel) + kMaxLanes),
        squared_norms(norms.size(), std::numeric_limits<float>::infinity()),
        code_errors(count) {
    const float max_error = 0.5F * std::sqrt(static_cast<float>(cols));
    set_error_bound(max_error, max_error);
  }

  /// Long codes are multiplied row by row instead.
  bool has_panels() const { return item_count < 256; }
  void set_center(size_t slot, const float* values, size_t cols, float norm) {
    code_errors[slot] = encode_direction(values, cols, norm, rows.row(slot));
    if (has_panels()) panels.set_point(slot, rows.row(slot));
    norms[slot] = norm;
    squared_norms[slot] = norm * norm * (1 - kNormError);
  }
  /// Replaces the worst-case rounding errors by those of the centers, and by `sample_error`.
  void tighten_error_bound(float sample_error) {
    set_error_bound(sample_error, *std::max_element(code_errors.begin(), code_errors.end()));
  }
  bool is_usable() const {
    return std::all_of(norms.begin(), norms.end(), [](float norm) { return norm < kMaxCodedNorm; });
  }

  size_t item_count;
  Matrix<std::int32_t> rows;
  Panels<std::int32_t> panels;
  std::vector<float> norms;
  /// Lower bounds. They are infinite in the padding.
  std::vector<float> squared_norms;
  std::vector<float> code_errors;
  float cosine_error;
  /// Added to a product of codes, it gives an upper bound on the unrounded product.
  std::int32_t product_bias;

 private:
  void set_error_bound(float sample_error, float center_error) {
    // The mean length of the two rounding errors, relative to that of a code. The constant covers
    // the float32 arithmetic.
    const float error = (0.5F * (sample_error + center_error) + 0.05F) / kCodeLength;
    cosine_error = error * (2.01F + error);
    product_bias = static_cast<std::int32_t>(cosine_error * kCodeLength * kCodeLength) + 1;
  }
};

/// Writes estimates of the squared distances from each of `centers` to the samples with these
/// `codes` and `norms`, as one row of `out` for each center. There are at most `kPanel` centers.
extern const Kernel<void(MatrixView<std::int32_t> codes, const float* norms,
                         const CenterCodes& centers, float* out)>
    estimate_squared_distances;

}  // namespace lowdim
