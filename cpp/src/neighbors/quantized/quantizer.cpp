#include "neighbors/quantized/quantizer.hpp"

#include "base/random.hpp"

namespace lowdim {
namespace {

constexpr size_t kBlockSize = 64;

/// Returns a range that covers all samples, with a margin for later queries, unless outliers would
/// make the quantization too coarse for the other samples.
double choose_max_radius(std::vector<double> radii) {
  const double largest = *std::max_element(radii.begin(), radii.end());
  double* percentile_99 = &radii[(radii.size() - 1) * 99 / 100];
  std::nth_element(radii.data(), percentile_99, radii.data() + radii.size());
  if (*percentile_99 > 0) return std::min(1.25 * largest, 4 * *percentile_99);
  return largest > 0 ? largest : 1;
}

/// With fewer samples, fitting and applying the rotation costs more than it saves.
bool should_rotate(size_t rows, size_t cols) {
  return cols > 8 && rows > 2000 + 16 * std::min(cols, 4 * PcaRotation::kMaxRank);
}

}  // namespace

ScalarQuantizer::ScalarQuantizer(const MetricSpace& space, Codes& codes, ThreadPool& thread_pool)
    : space_(space), center_(compute_median_row(space.points(), space.scale())) {
  const Points x = space.points();
  const auto cols = static_cast<double>(x.cols());
  const std::vector<double> sample_radii = compute_radii(x, thread_pool);
  max_radius_ = choose_max_radius(sample_radii);

  // Rounded codes stay below 2¹⁴, in norm for l2 and in each column for l1, and keys below 2³⁰.
  const bool is_euclidean = space.norm() == Norm::l2;
  const double largest_code =
      is_euclidean ? std::max(1.0, 16300 - std::sqrt(cols)) : std::min(16300.0, 0x1p27 / cols);
  code_scale_ = largest_code / max_radius_;
  float32_error_ = 0x1p-22 * largest_code * (is_euclidean ? 1 : cols);

  if (is_euclidean && should_rotate(x.rows(), x.cols())) {
    fit_rotation(sample_radii, thread_pool);
    float32_error_ += cols * 0x1p-22 * largest_code;
  }
  codes = encode(x, sample_radii, thread_pool);
}

void ScalarQuantizer::fit_rotation(const std::vector<double>& sample_radii,
                                   ThreadPool& thread_pool) {
  const Points x = space_.points();
  Matrix<float> sample = make_filled_matrix(2048, x.cols(), 0.0F);
  thread_pool.parallel_for(sample.rows(), [&](size_t i, size_t) {
    const size_t row = draw_stratified_index(i, sample.rows(), x.rows());
    if (sample_radii[row] <= max_radius_)
      center_row(x, row, space_.scale(), center_, 1 / max_radius_, sample.row(i), Norm::l2);
  });
  rotation_.emplace(std::move(sample), thread_pool);
}

std::vector<double> ScalarQuantizer::compute_radii(Points x, ThreadPool& thread_pool) const {
  const Norm norm = space_.norm() == Norm::l2 ? Norm::l2 : Norm::linf;
  const std::vector<Index> rows = make_index_range(x.rows());
  std::vector<double> result(x.rows());
  thread_pool.parallel_for_blocks(x.rows(), 4 * kBlockSize, [&](Range range, size_t) {
    compute_reduced_distances(x, space_.scale(), norm, center_, &rows[range.begin], range.size(),
                              &result[range.begin]);
    for (size_t row = range.begin; row < range.end; ++row)
      result[row] = space_.to_length(result[row]);
  });
  return result;
}

Codes ScalarQuantizer::encode(Points x, const std::vector<double>& sample_radii,
                              ThreadPool& thread_pool) const {
  const size_t cols = x.cols();
  Codes codes{Matrix<std::int16_t>(x.rows(), round_up(cols, 2)), {}, {}};
  for (Index row = 0; row < x.rows(); ++row)
    (sample_radii[row] <= max_radius_ ? codes.encoded_indices : codes.outlier_indices)
        .push_back(row);

  std::vector<float> rounding_errors(ceil_div(codes.encoded_indices.size(), kBlockSize) + 1);
  PerWorker<Matrix<float>> scratch(thread_pool, std::min(kBlockSize, x.rows()),
                                   2 * cols + PcaRotation::kMaxRank);
  thread_pool.parallel_for_blocks(
      codes.encoded_indices.size(), kBlockSize, [&](Range range, size_t worker) {
        float* values = scratch[worker].data();
        for (size_t i = 0; i < range.size(); ++i) {
          center_row(x, codes.encoded_indices[range.begin + i], space_.scale(), center_,
                     code_scale_, values + i * cols, Norm::l2);
        }
        if (rotation_) {
          float* rotated = values + range.size() * cols;
          rotation_->apply({values, range.size(), cols}, rotated + range.size() * cols, rotated);
          values = rotated;
        }
        for (size_t i = 0; i < range.size(); ++i) {
          std::int16_t* code = codes.values.row(codes.encoded_indices[range.begin + i]);
          code[codes.values.cols() - 1] = 0;
          float& rounding_error = rounding_errors[range.begin / kBlockSize];
          rounding_error = std::max(rounding_error,
                                    round_to_codes(values + i * cols, cols, space_.norm(), code));
        }
      });
  codes.error =
      1.01 * space_.to_length(*std::max_element(rounding_errors.begin(), rounding_errors.end())) +
      float32_error_;
  return codes;
}

DistanceKey ScalarQuantizer::widen(DistanceKey key, double error_sum) const {
  // `error_sum` counts twice: once for the k-th neighbor's distance, and once for the candidate's.
  const double length = space_.to_length(key) + 2 * error_sum;
  const double widened = space_.norm() == Norm::l2 ? length * length : length;
  return static_cast<DistanceKey>(std::min<double>(widened + 1, kLargestKey));
}

}  // namespace lowdim
