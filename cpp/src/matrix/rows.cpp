#include "matrix/rows.hpp"

#include <cmath>

#include "base/random.hpp"

namespace lowdim {
namespace {

constexpr size_t kBandWidth = 32;

/// Sorts each column by Batcher's odd-even merge network, which has no data-dependent branch.
template <class T>
void sort_columns(Matrix<T>& band) {
  const auto compare_exchange = [](T* lower, T* upper) {
#pragma omp simd
    for (size_t col = 0; col < kBandWidth; ++col) {
      const T minimum = lower[col] < upper[col] ? lower[col] : upper[col];
      upper[col] = lower[col] > upper[col] ? lower[col] : upper[col];
      lower[col] = minimum;
    }
  };
  for (size_t run_length = 1; run_length < band.rows(); run_length *= 2) {
    for (size_t gap = run_length; gap > 0; gap /= 2) {
      for (size_t first = gap % run_length; first + gap < band.rows(); first += 2 * gap) {
        for (size_t row = first; row < std::min(first + gap, band.rows() - gap); ++row) {
          // Both rows must be in the same pair of runs.
          if ((row ^ (row + gap)) < 2 * run_length)
            compare_exchange(band.row(row), band.row(row + gap));
        }
      }
    }
  }
}

}  // namespace

double get_safe_scale(double max_abs) {
  return max_abs == 0 ? 1 : std::ldexp(1.0, std::min(400 - std::ilogb(max_abs), 1000));
}

void scale_row(Points x, size_t row, double scale, double* out) {
  x.visit([=](auto view) {
    for (size_t col = 0; col < view.cols; ++col) out[col] = view.row(row)[col] * scale;
  });
}

ScaledRow compute_median_row(Points x, double scale) {
  ScaledRow center(x.cols());
  const std::vector<Index> rows = draw_stratified_indices(std::min<size_t>(x.rows(), 63), x.rows());
  x.visit([&](auto view) {
    auto band = make_filled_matrix(rows.size(), kBandWidth, ValueOf<decltype(view)>{0});
    for (size_t first = 0; first < view.cols; first += kBandWidth) {
      const size_t count = std::min(kBandWidth, view.cols - first);
      for (size_t i = 0; i < rows.size(); ++i)
        std::copy_n(view.row(rows[i]) + first, count, band.row(i));
      sort_columns(band);
      for (size_t i = 0; i < count; ++i)
        center.data()[first + i] = band.row(rows.size() / 2)[i] * scale;
    }
  });
  return center;
}

}  // namespace lowdim
