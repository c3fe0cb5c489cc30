#include <hwy/cache_control.h>

#include <cmath>

#include "matrix/rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/rows_kernel.cpp"
#include <hwy/foreach_target.h>

#include "matrix/norm-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// Interleaving several rows hides the latency of each row's sum.
constexpr size_t kInterleavedRows = 4;

template <Norm kNorm, class T>
void compute_typed_distances(MatrixView<T> x, double scale, const double* query, const Index* rows,
                             size_t count, double* out) {
  const Doubles factor = hn::Set(kF64, scale);
  const size_t prefetched_cols = std::min(x.cols, 256 / sizeof(T));
  for (size_t first = 0; first < count; first += kInterleavedRows) {
    const T* values[kInterleavedRows];
    const T* next_values[kInterleavedRows];
    Doubles sums[kInterleavedRows];
    LOWDIM_UNROLL
    for (size_t r = 0; r < kInterleavedRows; ++r) {
      values[r] = x.row(rows[std::min(first + r, count - 1)]);
      next_values[r] = x.row(rows[std::min(first + r + kInterleavedRows, count - 1)]);
      sums[r] = hn::Zero(kF64);
      // The rows are not contiguous, and a short row ends before the hardware prefetcher starts.
      const T* prefetch_row = x.row(rows[std::min(first + r + 2 * kInterleavedRows, count - 1)]);
      for (size_t col = 0; col < prefetched_cols; col += 64 / sizeof(T))
        hwy::Prefetch(prefetch_row + col);
    }
    const auto add_columns = [&](size_t col, size_t cols) HWY_ATTR {
      const Doubles origin = hn::LoadU(kF64, query + col);
      LOWDIM_UNROLL
      for (size_t r = 0; r < kInterleavedRows; ++r) {
        sums[r] = accumulate_difference<kNorm>(
            hn::MulSub(load_doubles(values[r] + col, cols), factor, origin), sums[r]);
      }
    };
    size_t col = 0;
    // Long rows are prefetched as they are read, one group ahead.
    for (constexpr size_t kLineCols = 64 / sizeof(T); col + prefetched_cols + kLineCols <= x.cols;
         col += kLineCols) {
      LOWDIM_UNROLL
      for (const T* next : next_values) hwy::Prefetch(next + prefetched_cols + col);
      LOWDIM_UNROLL
      for (size_t offset = 0; offset < kLineCols; offset += kDoubleLanes)
        add_columns(col + offset, kDoubleLanes);
    }
    for_each_vector(x.cols - col,
                    [&](size_t offset, size_t cols) HWY_ATTR { add_columns(col + offset, cols); });
    LOWDIM_UNROLL
    for (size_t r = 0; r < kInterleavedRows; ++r) {
      out[std::min(first + r, count - 1)] = reduce_differences<kNorm>(sums[r]);
    }
  }
}

void compute_reduced_distances(Points x, double scale, Norm norm, const ScaledRow& query,
                               const Index* rows, size_t count, double* out) {
  x.visit([&](auto view) HWY_ATTR {
    dispatch_norm(norm, [&](auto norm_constant) {
      compute_typed_distances<norm_constant()>(view, scale, query.data(), rows, count, out);
    });
  });
}

template <Norm kNorm, class T, class Out>
HWY_INLINE double center_typed_row(const T* values, size_t cols, double scale, const double* center,
                                   double factor, Out* out) {
  Doubles sum = hn::Zero(kF64);
  for_each_vector(cols, [=, &sum](size_t col, size_t lane_count) HWY_ATTR {
    const Doubles difference =
        hn::MulSub(load_doubles(values + col, lane_count), hn::Set(kF64, scale),
                   load_doubles(center + col, lane_count));
    const Doubles value = hn::Mul(difference, hn::Set(kF64, factor));
    store_doubles(value, out + col, lane_count);
    sum = accumulate_difference<kNorm>(value, sum);
  });
  return kNorm == Norm::l2 ? std::sqrt(reduce_differences<kNorm>(sum))
                           : reduce_differences<kNorm>(sum);
}

double center_row(Points x, size_t row, double scale, const ScaledRow& center, double factor,
                  float* out, Norm norm) {
  return x.visit([=, origin = center.data()](auto view) HWY_ATTR {
    return norm == Norm::l2
               ? center_typed_row<Norm::l2>(view.row(row), view.cols, scale, origin, factor, out)
               : center_typed_row<Norm::l1>(view.row(row), view.cols, scale, origin, factor, out);
  });
}

void center_columns(Points x, size_t row, Range cols, const double* center, double factor,
                    double* out) {
  x.visit([=](auto view) HWY_ATTR {
    center_typed_row<Norm::l1>(view.row(row) + cols.begin, cols.size(), 1, center + cols.begin,
                               factor, out);
  });
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(compute_reduced_distances);
LOWDIM_KERNEL(center_row);
LOWDIM_KERNEL(center_columns);
}  // namespace lowdim
#endif
