#include <hwy/cache_control.h>

#include "linalg/label_sums.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/label_sums_kernel.cpp"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// Reading several rows at once hides the latency of memory, and of each row's sum.
constexpr size_t kInterleavedRows = 4;

void accumulate_label_changes(Points x, double scale, MatrixView<double> origins,
                              const LabelChange* changes, size_t count, const double* weights,
                              Range cols, Matrix<double>& sums, Matrix<double>& totals) {
  x.visit([=, &sums, &totals](auto view) HWY_ATTR {
    // Adds the rows of `row_count` changes from index `first`, in order, times `sign`.
    const auto add_rows = [&](auto row_count, size_t first, Index label, double sign) HWY_ATTR {
      constexpr size_t kRows = row_count();
      const ValueOf<decltype(view)>* values[2 * kRows];
      Doubles factors[kRows];
      Doubles squares[kRows];
      LOWDIM_UNROLL
      for (size_t r = 0; r < kRows; ++r) {
        const size_t prefetch_index = std::min(first + r + kInterleavedRows, count - 1);
        values[r] = view.row(changes[first + r].row) + cols.begin;
        values[kRows + r] = view.row(changes[prefetch_index].row) + cols.begin;
        factors[r] = constant(sign * weights[changes[first + r].row]);
        squares[r] = hn::Zero(kF64);
      }
      double* sum = sums.row(label) + cols.begin;
      const double* origin = origins.row(label) + cols.begin;
      for_each_vector(cols.size(), [=, &squares](size_t col, size_t lane_count) HWY_ATTR {
        // `sums` is padded to the vector width, and a masked store would stall the next load.
        Doubles total = load_doubles(sum + col);
        LOWDIM_UNROLL
        for (size_t r = 0; r < kRows; ++r) {
          hwy::Prefetch(values[kRows + r] + col);
          const Doubles difference = hn::MulSub(load_doubles(values[r] + col, lane_count),
                                                constant(scale), load_doubles(origin + col));
          squares[r] = hn::MulAdd(difference, difference, squares[r]);
          total = hn::MulAdd(difference, factors[r], total);
        }
        store_doubles(total, sum + col);
      });
      double* total = totals.row(label);
      LOWDIM_UNROLL
      for (size_t r = 0; r < kRows; ++r) {
        const double term = hn::GetLane(factors[r]) * hn::ReduceSum(kF64, squares[r]);
        total[LabelSums::kSquares] += term;
        total[LabelSums::kAbsoluteSquares] += std::abs(term);
        if (cols.end == view.cols) total[LabelSums::kWeight] += hn::GetLane(factors[r]);
      }
    };
    for (size_t i = 0; i < count;) {
      const LabelChange change = changes[i];
      const auto is_same_addition = [=](const LabelChange& other) {
        return other.from == LabelChange::kNone && other.to == change.to;
      };
      if (cols.size() >= kMinGroupedColumns && i + kInterleavedRows <= count &&
          std::all_of(changes + i, changes + i + kInterleavedRows, is_same_addition)) {
        add_rows(std::integral_constant<size_t, kInterleavedRows>(), i, change.to, 1);
        i += kInterleavedRows;
        continue;
      }
      add_rows(std::integral_constant<size_t, 1>(), i, change.to, 1);
      if (change.from != LabelChange::kNone)
        add_rows(std::integral_constant<size_t, 1>(), i, change.from, -1);
      ++i;
    }
  });
}

void compute_squared_distances_by_label(Points x, double scale, Range rows, const Index* labels,
                                        MatrixView<double> centers, double* out) {
  // The hardware prefetcher follows each run of consecutive rows.
  const size_t run_length = ceil_div(rows.size(), kInterleavedRows);
  x.visit([=](auto view) HWY_ATTR {
    for (size_t first = rows.begin; first < rows.begin + run_length; ++first) {
      size_t indices[kInterleavedRows];
      Doubles sums[kInterleavedRows];
      LOWDIM_UNROLL
      for (size_t r = 0; r < kInterleavedRows; ++r) {
        indices[r] = std::min(first + r * run_length, rows.end - 1);
        sums[r] = hn::Zero(kF64);
      }
      for_each_vector(view.cols, [&](size_t col, size_t lane_count) HWY_ATTR {
        LOWDIM_UNROLL
        for (size_t r = 0; r < kInterleavedRows; ++r) {
          const Doubles difference =
              hn::MulSub(load_doubles(view.row(indices[r]) + col, lane_count), constant(scale),
                         load_doubles(centers.row(labels[indices[r]]) + col, lane_count));
          sums[r] = hn::MulAdd(difference, difference, sums[r]);
        }
      });
      LOWDIM_UNROLL
      for (size_t r = 0; r < kInterleavedRows; ++r) out[indices[r]] = hn::ReduceSum(kF64, sums[r]);
    }
  });
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(accumulate_label_changes);
LOWDIM_KERNEL(compute_squared_distances_by_label);
}  // namespace lowdim
#endif
