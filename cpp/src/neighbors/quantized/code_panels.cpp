#include "neighbors/quantized/code_panels.hpp"

#include <numeric>

#include "base/random.hpp"

namespace lowdim {

CodePanels::CodePanels(Norm norm, std::vector<Range> stages, size_t max_rows)
    : norm_(norm),
      stages_(std::move(stages)),
      pairs_(ceil_div(max_rows, kPanel), stages_.back().end * kPanel),
      terms_(count(), stages_.size() * kPanel),
      rows_(count(), kPanel) {}

void CodePanels::pack(size_t panel, MatrixView<std::int16_t> codes, const Index* rows,
                      size_t count) {
  const int factor = norm_ == Norm::l2 ? -2 : 1;
  if (count < kPanel) {
    std::fill_n(pairs_.row(panel), pairs_.cols(), 0);
    std::fill_n(rows_.row(panel), kPanel, 0);
    std::fill_n(terms_.row(panel), terms_.cols(), 0);
    std::fill_n(terms_.row(panel), kPanel, ScalarQuantizer::kLargestKey + 1);
  }
  const size_t pairs = stages_.back().end;
  CodePair* packed = pairs_.row(panel);
  for (size_t lane = 0; lane < std::min(count, kPanel); ++lane) {
    const std::int16_t* code = codes.row(rows[lane]);
    rows_.row(panel)[lane] = rows[lane];
    for (size_t pair = 0; pair < pairs; ++pair) {
      const auto first = static_cast<std::uint16_t>(factor * code[2 * pair]);
      const auto second = static_cast<std::uint16_t>(factor * code[2 * pair + 1]);
      packed[pair * kPanel + lane] = static_cast<CodePair>(first | std::uint32_t{second} << 16);
    }
    for (size_t stage = 0; stage < stages_.size(); ++stage) {
      terms_.row(panel)[stage * kPanel + lane] = compute_norm_term(code, stages_[stage]);
    }
  }
}

DistanceKey CodePanels::compute_norm_term(const std::int16_t* code, Range pairs) const {
  return norm_ == Norm::l2 ? compute_squared_norm(code + 2 * pairs.begin, 2 * pairs.size()) : 0;
}

void compute_mean_code(MatrixView<std::int16_t> codes, const Index* rows, size_t count, size_t cols,
                       std::int16_t* mean) {
  for (size_t first = 0; first < cols; first += kMaxLeadingCols) {
    const size_t width = std::min(kMaxLeadingCols, cols - first);
    std::int64_t sums[kMaxLeadingCols] = {};
    for (size_t i = 0; i < count; ++i) {
      for (size_t col = 0; col < width; ++col) sums[col] += codes.row(rows[i])[first + col];
    }
    for (size_t col = 0; col < width; ++col)
      mean[first + col] = static_cast<std::int16_t>(sums[col] / static_cast<std::int64_t>(count));
  }
}

std::vector<double> compute_cumulative_dispersion(const Codes& codes, Norm norm) {
  const size_t pairs = codes.values.cols() / 2;
  const size_t sample_count = std::min<size_t>(codes.encoded_indices.size(), 256);
  std::vector<double> dispersion(pairs);
  for (size_t i = 0; i < sample_count; ++i) {
    const std::int16_t* code = codes.values.row(codes.encoded_indices[draw_stratified_index(
        i, sample_count, codes.encoded_indices.size())]);
    for (size_t col = 0; col < 2 * pairs; ++col) {
      dispersion[col / 2] += norm == Norm::l2 ? code[col] * code[col] : std::abs(code[col]);
    }
  }
  std::partial_sum(dispersion.begin(), dispersion.end(), dispersion.begin());
  const double total = std::max(dispersion.back(), 1.0);
  for (double& fraction : dispersion) fraction /= total;
  return dispersion;
}

size_t count_leading_pairs(const std::vector<double>& dispersion, double fraction) {
  return std::lower_bound(dispersion.begin(), dispersion.end() - 1, fraction) - dispersion.begin() +
         1;
}

std::vector<Range> choose_stages(const Codes& codes, Norm norm, bool has_early_stages) {
  const std::vector<double> dispersion = compute_cumulative_dispersion(codes, norm);
  const size_t pairs = dispersion.size();
  std::vector<Range> stages;
  size_t begin = 0;
  for (const double fraction : {0.5, 0.65, 0.8, 0.92, 0.96, 0.985}) {
    const bool is_early = fraction < 0.8;
    if (is_early && !has_early_stages) continue;
    const size_t min_pairs = is_early ? 16 : 4;
    const size_t end = count_leading_pairs(dispersion, fraction);
    if (end < begin + min_pairs || 4 * end > 3 * pairs || end + min_pairs > pairs) continue;
    stages.push_back({begin, end});
    begin = end;
  }
  stages.push_back({begin, pairs});
  return stages;
}

}  // namespace lowdim
