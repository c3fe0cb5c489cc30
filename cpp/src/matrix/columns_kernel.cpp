#include <hwy/cache_control.h>

#include <cmath>

#include "matrix/columns.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/columns_kernel.cpp"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

constexpr size_t kRowBlockSize = 8;

template <class T>
bool are_small_integers(const T* values, size_t count) {
  const hn::ScalableTag<T> d;
  const auto limit = hn::Set(d, static_cast<T>(ColumnSummary::kMaxSmallInteger));
  auto is_other = hn::MaskFalse(d);
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto magnitude = hn::Abs(count - i >= hn::Lanes(d) ? hn::LoadU(d, values + i)
                                                             : hn::LoadN(d, values + i, count - i));
    is_other = hn::Or(is_other, hn::Ne(magnitude, hn::Round(hn::Min(magnitude, limit))));
  }
  return hn::AllFalse(d, is_other);
}

/// Values are shifted by each column's first value, to avoid cancellation from a large offset.
template <class T>
void summarize_typed_rows(MatrixView<T> x, Range rows, const double* weights, ColumnSummary& out) {
  Matrix<double> state = make_filled_matrix(4, round_up(x.cols, kMaxLanes), 0.0);
  for (size_t block_begin = rows.begin; block_begin < rows.end; block_begin += kRowBlockSize) {
    const size_t block_end = std::min(block_begin + kRowBlockSize, rows.end);
    for_each_vector(x.cols, [&](size_t col, size_t lane_count) HWY_ATTR {
      Doubles count = hn::Load(kF64, state.row(0) + col);
      Doubles shift = hn::Load(kF64, state.row(1) + col);
      Doubles sum = hn::Load(kF64, state.row(2) + col);
      Doubles squared_sum = hn::Load(kF64, state.row(3) + col);
      for (size_t row = block_begin; row < block_end; ++row) {
        const Doubles value = load_doubles(x.row(row) + col, lane_count);
        const auto is_missing = hn::IsNaN(value);
        const Doubles weight =
            hn::IfThenZeroElse(is_missing, hn::Set(kF64, weights != nullptr ? weights[row] : 1));
        shift = hn::IfThenElse(hn::Eq(count, hn::Zero(kF64)), value, shift);
        const Doubles deviation = hn::IfThenZeroElse(is_missing, hn::Sub(value, shift));
        const Doubles weighted = hn::Mul(weight, deviation);
        count = hn::Add(count, weight);
        sum = hn::Add(sum, weighted);
        squared_sum = hn::MulAdd(weighted, deviation, squared_sum);
      }
      hn::Store(count, kF64, state.row(0) + col);
      hn::Store(shift, kF64, state.row(1) + col);
      hn::Store(sum, kF64, state.row(2) + col);
      hn::Store(squared_sum, kF64, state.row(3) + col);
    });
  }
  for (size_t col = 0; col < x.cols; ++col)
    out.set(col, state.row(0)[col], state.row(1)[col], state.row(2)[col], state.row(3)[col]);
  out.has_only_small_integers = false;
}

/// The same for unweighted rows. Returns false, with `out` unchanged, if a sum is NaN.
template <class T>
bool summarize_complete_rows(MatrixView<T> x, Range rows, ColumnSummary& out) {
  Matrix<double> state = make_filled_matrix(2, round_up(x.cols, kMaxLanes), 0.0);
  const T* shifts = x.row(rows.begin);
  bool has_only_small_integers = true;
  for (size_t block_begin = rows.begin; block_begin < rows.end; block_begin += kRowBlockSize) {
    const MatrixView<T> block =
        slice_rows(x, {block_begin, std::min(block_begin + kRowBlockSize, rows.end)});
    for_each_vector(x.cols, [&](size_t col, size_t lane_count) HWY_ATTR {
      const Doubles shift = load_doubles(shifts + col, lane_count);
      Doubles sum = hn::Load(kF64, state.row(0) + col);
      Doubles squared_sum = hn::Load(kF64, state.row(1) + col);
      for (size_t row = 0; row < block.rows; ++row) {
        hwy::Prefetch(block.row(row + kRowBlockSize) + col);
        const Doubles deviation = load_doubles(block.row(row) + col, lane_count) - shift;
        sum += deviation;
        squared_sum = hn::MulAdd(deviation, deviation, squared_sum);
      }
      hn::Store(sum, kF64, state.row(0) + col);
      hn::Store(squared_sum, kF64, state.row(1) + col);
    });
    has_only_small_integers =
        has_only_small_integers && are_small_integers(block.data, block.rows * block.cols);
  }
  if (std::any_of(state.row(0), state.row(1), [](double sum) { return std::isnan(sum); }))
    return false;
  for (size_t col = 0; col < x.cols; ++col)
    out.set(col, static_cast<double>(rows.size()), shifts[col], state.row(0)[col],
            state.row(1)[col]);
  out.has_only_small_integers = has_only_small_integers;
  return true;
}

void summarize_row_range(Points x, Range rows, const double* weights, ColumnSummary& out) {
  x.visit([&](auto view) {
    if (weights != nullptr || !summarize_complete_rows(view, rows, out))
      summarize_typed_rows(view, rows, weights, out);
  });
}

/// Has the arithmetic of `summarize_complete_rows`. Interleaving several columns hides the latency
/// of memory, and of each column's sums.
template <class T>
void summarize_typed_runs(MatrixView<T> columns, Range rows, ColumnSummary& out) {
  constexpr size_t kCount = 4;
  constexpr hn::CappedTag<double, 1> kScalar;
  for (size_t first = 0; first < columns.rows; first += kCount) {
    const T* values[kCount];
    hn::Vec<decltype(kScalar)> shifts[kCount], sums[kCount], squared_sums[kCount];
    LOWDIM_UNROLL
    for (size_t i = 0; i < kCount; ++i) {
      values[i] = columns.row(std::min(first + i, columns.rows - 1)) + rows.begin;
      shifts[i] = hn::Set(kScalar, *values[i]);
      sums[i] = squared_sums[i] = hn::Zero(kScalar);
    }
    for (size_t row = 0; row < rows.size(); ++row) {
      LOWDIM_UNROLL
      for (size_t i = 0; i < kCount; ++i) {
        const auto deviation = hn::Set(kScalar, values[i][row]) - shifts[i];
        sums[i] += deviation;
        squared_sums[i] = hn::MulAdd(deviation, deviation, squared_sums[i]);
      }
    }
    LOWDIM_UNROLL
    for (size_t i = 0; i < kCount; ++i) {
      out.set(std::min(first + i, columns.rows - 1), static_cast<double>(rows.size()), *values[i],
              hn::GetLane(sums[i]), hn::GetLane(squared_sums[i]));
      out.has_only_small_integers =
          out.has_only_small_integers && are_small_integers(values[i], rows.size());
    }
  }
}

void summarize_column_runs(Points columns, Range rows, ColumnSummary& out) {
  columns.visit([&](auto view) { summarize_typed_runs(view, rows, out); });
}

template <class T>
bool scale_typed_rows(MatrixView<T> x, Range rows, const Scaling& scaling, T* out) {
  const double* means = scaling.mean.data();
  const double* scales = scaling.scale.data();
  const bool inverse = scaling.inverse;
  auto is_infinite = hn::MaskFalse(kF64);
  for (size_t row = rows.begin; row < rows.end; ++row) {
    T* result = out + row * x.cols;
    for_each_vector(x.cols, [&](size_t col, size_t lane_count) HWY_ATTR {
      const Doubles value = load_doubles(x.row(row) + col, lane_count);
      const Doubles mean = load_doubles(means + col, lane_count);
      const Doubles scale = load_doubles(scales + col, lane_count);
      is_infinite = hn::Or(is_infinite, hn::IsInf(value));
      store_doubles(inverse ? hn::MulAdd(value, scale, mean) : hn::Div(hn::Sub(value, mean), scale),
                    result + col, lane_count);
    });
  }
  return !hn::AllFalse(kF64, is_infinite);
}

bool scale_rows(Points x, Range rows, const Scaling& scaling, void* out) {
  return x.visit([&](auto view) {
    return scale_typed_rows(view, rows, scaling, static_cast<ValueOf<decltype(view)>*>(out));
  });
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(summarize_row_range);
LOWDIM_KERNEL(summarize_column_runs);
LOWDIM_KERNEL(scale_rows);
}  // namespace lowdim
#endif
