#include "neighbors/quantized/head_panels.hpp"

#include <numeric>

#include "base/random.hpp"

namespace lowdim {
namespace {

constexpr size_t kSubsampleSize = 256;

/// Few heads should be out of range, by their widest column or their norm.
float choose_scale(const Codes& codes) {
  constexpr double kMaxColumnDeviations = 3;
  constexpr double kMaxTypicalNorm = 130;
  const std::vector<Index> rows = draw_subsample(codes.encoded_indices, kSubsampleSize);
  std::vector<double> mean_squares(HeadPanels::kCols);
  for (const Index row : rows) {
    const std::int16_t* code = codes.values.row(row);
    for (size_t col = 0; col < mean_squares.size(); ++col)
      mean_squares[col] += code[col] * code[col] / static_cast<double>(rows.size());
  }
  const double deviation = std::sqrt(*std::max_element(mean_squares.begin(), mean_squares.end()));
  const double norm = std::sqrt(std::accumulate(mean_squares.begin(), mean_squares.end(), 0.0));
  // The scale is at most 1/4, so that a lane's integer factor can resolve its weight.
  return static_cast<float>(
      1 / std::max({4.0, kMaxColumnDeviations * deviation / kMaxByte, norm / kMaxTypicalNorm}));
}

/// Between 0.6 and 1, so that a head key is within the range of keys.
float compute_weight(const std::int16_t* code, size_t cols) {
  const DistanceKey head = compute_squared_norm(code, HeadPanels::kCols);
  const DistanceKey tail = compute_squared_norm(code + HeadPanels::kCols, cols - HeadPanels::kCols);
  return 0.6F + 0.39F * static_cast<float>(tail) / static_cast<float>(head + tail + 1);
}

}  // namespace

bool HeadPanels::is_suitable(const Codes& codes) {
  // In byte units. Adjacent samples are about twice as far apart as neighbors, in squared distance,
  // whose rounding error is then 3%.
  constexpr double kMinSquaredDistance = 1400;
  const std::vector<Index>& order = codes.encoded_indices;
  const size_t cols = codes.values.cols();
  if (2 * cols < 3 * kCols || order.size() <= kSubsampleSize) return false;
  // The head's columns must also vary twice as much as the others, which excludes isotropic noise.
  const double min_head_fraction = std::max(0.35, 2.0 * kCols / static_cast<double>(cols + kCols));
  const double scale = choose_scale(codes);
  size_t suitable_count = 0;
  for (size_t i = 0; i < kSubsampleSize; ++i) {
    const size_t position = draw_stratified_index(i, kSubsampleSize, order.size() - 1);
    const auto compute_key = [&](size_t count) {
      return compute_code_distance(Norm::l2, codes.values.row(order[position]),
                                   codes.values.row(order[position + 1]), count);
    };
    const double key = compute_key(kCols);
    const bool is_accurate = key * scale * scale >= kMinSquaredDistance;
    suitable_count += is_accurate && key >= min_head_fraction * compute_key(cols) ? 1 : 0;
  }
  return 4 * suitable_count >= 3 * kSubsampleSize;
}

HeadPanels::HeadPanels(const Codes& codes, size_t panel_count)
    : scale_(choose_scale(codes)),
      byte_key_(1 / (scale_ * scale_)),
      heads_(panel_count, kQuads * kPanel),
      lanes_(panel_count),
      weights_(codes.values.rows()) {}

std::uint16_t HeadPanels::encode(const std::int16_t* code, int sign, int offset,
                                 ByteQuad* head) const {
  // Within this norm, half of a squared distance is below 2¹⁶. A longer head is shortened.
  constexpr float kMaxNorm = 180;
  float scale = static_cast<float>(sign) * scale_;
  RoundedSums sums = round_to_bytes(code, scale, offset, head);
  while (static_cast<float>(sums.squared_sum) > kMaxNorm * kMaxNorm) {
    scale *= (kMaxNorm - 1) / std::sqrt(static_cast<float>(sums.squared_sum));
    sums = round_to_bytes(code, scale, offset, head);
  }
  // A sample's term also cancels its products with the query's offset. Rounding up keeps the
  // distance from wrapping below 0.
  return static_cast<std::uint16_t>((sums.squared_sum + 1) / 2 - (kMaxByte - offset) * sums.sum);
}

void HeadPanels::pack(size_t panel, MatrixView<std::int16_t> codes, const Index* rows,
                      size_t count) {
  Lanes& lanes = lanes_[panel];
  for (size_t lane = 0; lane < kPanel; ++lane) {
    const Index row = lanes.rows[lane] = rows[std::min(lane, count - 1)];
    prefetch_values(codes.row(rows[std::min(lane + 2, count - 1)]), codes.cols);
    ByteQuad head[kQuads];
    lanes.terms[lane] = encode(codes.row(row), -1, 0, head);
    for (size_t quad = 0; quad < kQuads; ++quad)
      heads_.row(panel)[quad * kPanel + lane] = head[quad];
    weights_[row] = compute_weight(codes.row(row), codes.cols);
    lanes.factors[lane] = static_cast<std::int32_t>(2 * byte_key_ * weights_[row]);
    lanes.min_keys[lane] = lane < count ? 0 : ScalarQuantizer::kLargestKey + 1;
  }
}

std::uint16_t HeadPanels::encode_query(const std::int16_t* code, ByteQuad* head) const {
  return encode(code, 1, kMaxByte, head);
}

float HeadPanels::compute_key(const std::int16_t* code, MatrixView<std::int16_t> codes,
                              Index row) const {
  return weights_[row] *
         static_cast<float>(compute_code_distance(Norm::l2, code, codes.row(row), kCols));
}

}  // namespace lowdim
