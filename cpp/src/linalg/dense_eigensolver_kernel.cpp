#include <cmath>

#include "linalg/householder.hpp"
#include "linalg/tridiagonal_eigensolver.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/dense_eigensolver_kernel.cpp"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// Updating `kRows` rows together amortizes the loads of `v`, `w`, `next_v` and `product`.
template <size_t kRows>
HWY_INLINE void update_rows(Matrix<double>& matrix, size_t first_row, const double* v,
                            const double* w, const double* next_v, double* product) {
  double* rows[kRows];
  Doubles row_v[kRows];
  Doubles row_w[kRows];
  Doubles row_next_v[kRows];
  Doubles sums[kRows];
  LOWDIM_UNROLL
  for (size_t r = 0; r < kRows; ++r) {
    rows[r] = matrix.row(first_row + r);
    row_v[r] = constant(v[first_row + r]);
    row_w[r] = constant(w[first_row + r]);
    row_next_v[r] = constant(next_v[first_row + r]);
    sums[r] = hn::Zero(kF64);
  }
  const auto update_columns = [&](size_t col, const auto& mask_lanes) HWY_ATTR {
    const Doubles col_v = load_doubles(v + col);
    const Doubles col_w = load_doubles(w + col);
    const Doubles col_next_v = load_doubles(next_v + col);
    Doubles col_product = hn::Load(kF64, product + col);
    LOWDIM_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      const Doubles entry = hn::NegMulAdd(
          row_v[r], col_w, hn::NegMulAdd(row_w[r], col_v, hn::Load(kF64, rows[r] + col)));
      hn::Store(entry, kF64, rows[r] + col);
      sums[r] = hn::MulAdd(mask_lanes(entry, first_row + r + 1, col), col_next_v, sums[r]);
      col_product = hn::MulAdd(mask_lanes(entry, first_row + r, col), row_next_v[r], col_product);
    }
    hn::Store(col_product, kF64, product + col);
  };
  size_t col = 0;
  for (; col + kDoubleLanes <= first_row; col += kDoubleLanes)
    update_columns(col, [](Doubles entry, size_t, size_t) HWY_ATTR { return entry; });
  for (; col < first_row + kRows; col += kDoubleLanes) {
    update_columns(col, [](Doubles entry, size_t end, size_t first) HWY_ATTR {
      return hn::IfThenElseZero(hn::FirstN(kF64, end - std::min(end, first)), entry);
    });
  }
  LOWDIM_UNROLL
  for (size_t r = 0; r < kRows; ++r) product[first_row + r] += hn::ReduceSum(kF64, sums[r]);
}

void update_and_multiply(Matrix<double>& matrix, Range rows, const double* v, const double* w,
                         const double* next_v, double* product) {
  constexpr size_t kRows = kLanes == 16 ? 4 : 2;
  std::fill_n(product, round_up(rows.end, kDoubleLanes), 0.0);
  size_t first_row = rows.begin;
  for (; first_row + kRows <= rows.end; first_row += kRows)
    update_rows<kRows>(matrix, first_row, v, w, next_v, product);
  for (; first_row < rows.end; ++first_row)
    update_rows<1>(matrix, first_row, v, w, next_v, product);
}

/// Sturm count: T - x I has as many negative pivots as T has eigenvalues below x.
void bisect_eigenvalues(const double* diagonal, const double* squared_subdiagonal, size_t size,
                        size_t first, double* out) {
  constexpr size_t kVectors = kBisectionBatchSize / kDoubleLanes;
  std::fill_n(out, kBisectionBatchSize, 1.5);
  for (int iteration = 0; iteration < 56; ++iteration) {
    Doubles pivots[kVectors];
    Doubles sturm_counts[kVectors];
    for (size_t v = 0; v < kVectors; ++v) {
      pivots[v] = constant(std::numeric_limits<double>::infinity());
      sturm_counts[v] = hn::Iota(kF64, first + v * kDoubleLanes);
    }
    for (size_t i = 0; i < size; ++i) {
      LOWDIM_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        pivots[v] = constant(diagonal[i]) - load_doubles(out + v * kDoubleLanes) -
                    constant(squared_subdiagonal[i]) / pivots[v];
        sturm_counts[v] += hn::IfThenElseZero(hn::IsNegative(pivots[v]), constant(1));
      }
    }
    const Doubles step = constant(std::ldexp(1.0, -iteration));
    for (size_t v = 0; v < kVectors; ++v) {
      const auto is_too_low = hn::Lt(sturm_counts[v], constant(static_cast<double>(size)));
      store_doubles(
          load_doubles(out + v * kDoubleLanes) + hn::IfThenElse(is_too_low, step, hn::Neg(step)),
          out + v * kDoubleLanes);
    }
  }
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(update_and_multiply);
LOWDIM_KERNEL(bisect_eigenvalues);
}  // namespace lowdim
#endif
