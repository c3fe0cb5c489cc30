#pragma once

#include <vector>

#include "base/arrays.hpp"
#include "simd/dispatch.hpp"

namespace lowdim {

/// Comparisons use the reduced distance: squared for `l2`, and unchanged for the other norms.
enum class Norm { l2, l1, linf };

/// Calls `function` with `norm` as a compile-time constant.
template <class Function>
decltype(auto) dispatch_norm(Norm norm, const Function& function) {
  if (norm == Norm::l2) return function(std::integral_constant<Norm, Norm::l2>());
  if (norm == Norm::l1) return function(std::integral_constant<Norm, Norm::l1>());
  return function(std::integral_constant<Norm, Norm::linf>());
}

/// The power of two that scales `max_abs` to about 2⁴⁰⁰. Sums of squares then cannot overflow, and
/// differences 10²⁷⁰ times smaller do not underflow.
double get_safe_scale(double max_abs);

inline double squared_distance(const double* a, const double* b, size_t cols) {
  double sum = 0;
#pragma omp simd simdlen(8) reduction(+ : sum)
  for (size_t col = 0; col < cols; ++col) sum += (a[col] - b[col]) * (a[col] - b[col]);
  return sum;
}

void scale_row(Points x, size_t row, double scale, double* out);

/// A row times `scale`, zero-padded to a multiple of the vector width.
class ScaledRow {
 public:
  explicit ScaledRow(size_t cols) : values_(round_up(cols, kMaxLanes)) {}
  void load(Points x, size_t row, double scale) { scale_row(x, row, scale, data()); }
  double* data() { return values_.data(); }
  const double* data() const { return values_.data(); }

 private:
  std::vector<double> values_;
};

/// Each column's median over a sample of rows, times `scale`: a center that is robust to outliers.
ScaledRow compute_median_row(Points x, double scale);

/// Reduced distances from `query` to the selected `rows` times `scale`, computed from coordinate
/// differences in float64.
extern const Kernel<void(Points x, double scale, Norm norm, const ScaledRow& query,
                         const Index* rows, size_t count, double* out)>
    compute_reduced_distances;

/// Writes (row * scale - center) * factor, which is rounded to float only at the end.
/// Returns its L2 norm if `norm` is `l2`, and its L1 norm otherwise.
extern const Kernel<double(Points x, size_t row, double scale, const ScaledRow& center,
                           double factor, float* out, Norm norm)>
    center_row;

/// Writes (row - center) * factor for the columns in `cols`.
extern const Kernel<void(Points x, size_t row, Range cols, const double* center, double factor,
                         double* out)>
    center_columns;

}  // namespace lowdim
