#include "base/validation.hpp"

#include <cmath>
#include <iomanip>
#include <limits>

#include "base/system_resources.hpp"

namespace lowdim {
namespace {

/// The maximum absolute value of `count` values, or NaN if any is not finite.
template <class T>
double compute_max_abs(const T* values, size_t count) {
  T max_abs = 0;
  T nan_accumulator = 0;
#pragma omp simd simdlen(16) reduction(max : max_abs) reduction(+ : nan_accumulator)
  for (size_t i = 0; i < count; ++i) {
    const T magnitude = std::abs(values[i]);
    max_abs = magnitude > max_abs ? magnitude : max_abs;
    nan_accumulator += magnitude * 0;
  }
  return max_abs + nan_accumulator;
}

/// Distances are sums of squares, and float64 cannot represent the squares of ordinary values at
/// the same scale as that of a fill value such as the float64 maximum.
template <class T>
void check_dynamic_range(std::string_view name, const T* values, size_t count,
                         double max_magnitude) {
  constexpr double kMaxRatio = 1e260;
  if (max_magnitude < kMaxRatio) return;
  size_t nonzero_count = 0;
  size_t underflow_count = 0;
  for (size_t i = 0; i < count; ++i) {
    nonzero_count += values[i] != 0 ? 1 : 0;
    underflow_count += values[i] != 0 && std::abs(values[i]) < max_magnitude / kMaxRatio ? 1 : 0;
  }
  require(10 * underflow_count < nonzero_count, Parameter(name), " contains a value of magnitude ",
          max_magnitude, ", beside which the squares of ", underflow_count,
          " other values underflow. If it is a fill value, remove or impute it");
}

}  // namespace

std::string format_bytes(double bytes) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(bytes < 1e9 ? 0 : 1) << bytes / (bytes < 1e9 ? 1e6 : 1e9)
       << (bytes < 1e9 ? " MB" : " GB");
  return text.str();
}

void require_positive(std::string_view name, double value) {
  require(value > 0, Parameter(name), " must be positive, got ", value);
  require(std::isfinite(value), Parameter(name), " must be finite, got ", value);
}

std::optional<std::string> get_memory_error(std::string_view description, double bytes) {
  // Querying the system takes about as long as filling a megabyte, so small requests skip it.
  const double available_bytes = bytes < 2e7 ? bytes : get_available_memory();
  if (bytes <= available_bytes) return std::nullopt;
  return std::string(description) + " needs " + format_bytes(bytes) +
         " of memory, but the available memory is " + format_bytes(available_bytes);
}

void require_memory(std::string_view description, double bytes) {
  if (const auto message = get_memory_error(description, bytes)) throw_input_error(*message);
}

void require_shape(std::string_view name, size_t rows, size_t cols) {
  constexpr size_t kMaxRows = std::numeric_limits<std::int32_t>::max();
  require(rows > 0, Parameter(name), " has no samples");
  require(cols > 0, Parameter(name), " has no features");
  require(rows <= kMaxRows, Parameter(name), " has ", rows, " samples, but the maximum is ",
          kMaxRows);
}

void require_square(size_t rows, size_t cols) {
  require(rows == cols, Parameter("X"),
          " must be a square matrix of distances when metric is precomputed, got ", rows, " x ",
          cols);
}

double compute_distance_tolerance(Points values, double max_abs) {
  // The error of a similarity is relative to 1, and may be float32's whatever the type of `values`.
  constexpr double kFloat32Error = 4e-6;
  const double relative_error = get_element_size(values) == sizeof(float) ? kFloat32Error : 1e-10;
  return std::max(relative_error * max_abs, std::min(kFloat32Error, 1e-3 * max_abs));
}

void require_distance(double value, size_t row, size_t col, double tolerance) {
  if (value >= -tolerance) return;
  throw_input_error("Negative values in data: the distance at row ", Row{row}, ", column ",
                    Column{col}, " of ", Parameter("X"), " is ", value);
}

void check_distances(Points x, ThreadPool& thread_pool) {
  x.visit([&](auto view) {
    std::vector<double> row_minima(view.rows);
    thread_pool.parallel_for(view.rows, [&](size_t row, size_t) {
      const auto* values = view.row(row);
      auto minimum = values[0];
#pragma omp simd simdlen(16) reduction(min : minimum)
      for (size_t col = 0; col < view.cols; ++col)
        minimum = values[col] < minimum ? values[col] : minimum;
      row_minima[row] = minimum;
    });
    if (*std::min_element(row_minima.begin(), row_minima.end()) >= 0) return;
    const double tolerance =
        compute_distance_tolerance(x, validate_and_get_max_abs("X", x, thread_pool));
    for (size_t row = 0; row < view.rows; ++row) {
      for (size_t col = 0; row_minima[row] < -tolerance; ++col)
        require_distance(view.row(row)[col], row, col, tolerance);
    }
  });
}

std::vector<double> validate_weights(const std::optional<std::vector<double>>& weights,
                                     size_t row_count) {
  std::vector<double> result = weights.value_or(std::vector<double>(row_count, 1.0));
  require(result.size() == row_count, Parameter("sample_weight"), " has ", result.size(),
          " values for ", row_count, " samples");
  for (size_t row = 0; row < row_count; ++row) {
    require(result[row] >= 0 && std::isfinite(result[row]), Parameter("sample_weight"),
            " must be finite and not negative, got ", result[row], " at row ", Row{row});
  }
  require(*std::max_element(result.begin(), result.end()) > 0, Parameter("sample_weight"),
          " must not be all zero");
  return result;
}

double validate_and_get_max_abs(std::string_view name, Points x, ThreadPool& thread_pool) {
  constexpr size_t kBlockSize = 1 << 16;
  require_shape(name, x.rows(), x.cols());
  return x.visit([&](auto view) {
    require(view.data != nullptr, Parameter(name), " has a null data pointer");
    const size_t count = view.rows * view.cols;
    std::vector<double> block_maxima(ceil_div(count, kBlockSize));
    thread_pool.parallel_for_blocks(count, kBlockSize, [&](Range range, size_t) {
      block_maxima[range.begin / kBlockSize] =
          compute_max_abs(view.data + range.begin, range.size());
    });
    for (size_t block = 0; block < block_maxima.size(); ++block) {
      for (size_t i = block * kBlockSize; std::isnan(block_maxima[block]); ++i) {
        require_finite(name, view.data[i], i / view.cols, i % view.cols);
      }
    }
    const double max_magnitude = *std::max_element(block_maxima.begin(), block_maxima.end());
    check_dynamic_range(name, view.data, count, max_magnitude);
    return max_magnitude;
  });
}

}  // namespace lowdim
