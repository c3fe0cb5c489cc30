#include <hwy/cache_control.h>

#include <array>

#include "cluster/kmeans/sparse_centers.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cluster/kmeans/sparse_centers_kernel.cpp"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// Writes the dot products of the samples `rows` with the centers of `panel`.
template <size_t kStride, class T>
HWY_NOINLINE void multiply_sparse_rows(const ScaledSparseView& x, const T* values, Range rows,
                                       const SparsePanel& panel, double* out) {
  constexpr size_t kVectors = kStride / kDoubleLanes;
  const std::int32_t* columns = x.rows.columns;
  const Index* slots = panel.get_slots();
  const double* panel_values = panel.get_values();
  const double scale = x.scale;
  const size_t last_entry = x.rows.values.rows() - 1;
  for (size_t row = rows.begin; row < rows.end; ++row, out += kStride) {
    const Range entries = get_nonzero_range(x.rows, row);
    Doubles sums[kVectors];
    LOWDIM_UNROLL
    for (Doubles& sum : sums) sum = hn::Zero(kF64);
    for (size_t entry = entries.begin; entry < entries.end; ++entry) {
      // A panel of many features exceeds the cache.
      if constexpr (kStride > SparsePanel::kStrideUnit) {
        const double* upcoming =
            panel_values + slots[columns[std::min(entry + 24, last_entry)]] * kStride;
        hwy::Prefetch(slots + columns[std::min(entry + 48, last_entry)]);
        LOWDIM_UNROLL
        for (size_t lane = 0; lane < kStride; lane += 8) hwy::Prefetch(upcoming + lane);
      }
      const Doubles value = constant(values[entry] * scale);
      const double* item = panel_values + slots[columns[entry]] * kStride;
      LOWDIM_UNROLL
      for (size_t v = 0; v < kVectors; ++v)
        sums[v] = hn::MulAdd(value, hn::Load(kF64, item + v * kDoubleLanes), sums[v]);
    }
    LOWDIM_UNROLL
    for (size_t v = 0; v < kVectors; ++v) store_doubles(sums[v], out + v * kDoubleLanes);
  }
}

void compute_sparse_distances(const ScaledSparseView& x, Range rows, const SparsePanel& panel,
                              double* out) {
  const size_t stride = panel.stride();
  x.rows.values.visit([&](auto view) {
    using T = ValueOf<decltype(view)>;
    constexpr std::array kFunctions{multiply_sparse_rows<8, T>, multiply_sparse_rows<16, T>,
                                    multiply_sparse_rows<24, T>, multiply_sparse_rows<32, T>};
    kFunctions[stride / SparsePanel::kStrideUnit - 1](x, view.data, rows, panel, out);
  });
  const Span<const SparseCenter> centers = panel.centers();
  double center_norms[SparsePanel::kMaxSize] = {};
  for (size_t lane = 0; lane < centers.size(); ++lane)
    center_norms[lane] = centers[lane].squared_norm();
  for (size_t row = rows.begin; row < rows.end; ++row, out += stride) {
    for (size_t first = 0; first < centers.size(); first += kDoubleLanes) {
      const Doubles norms = load_doubles(center_norms + first) + constant(x.squared_norms[row]);
      const Doubles distances = hn::NegMulAdd(constant(2), load_doubles(out + first), norms);
      store_doubles(distances, out + first);
      if (hn::AllFalse(kF64, distances < norms * constant(SparseCenter::kCancellationLimit)))
        continue;
      for (size_t lane = first; lane < std::min(first + kDoubleLanes, centers.size()); ++lane)
        out[lane] = centers[lane].refine_squared_distance(x, row, out[lane]);
    }
  }
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(compute_sparse_distances);
}  // namespace lowdim
#endif
