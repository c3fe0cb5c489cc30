#include "linalg/sparse.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/sparse_kernel.cpp"
#include <hwy/foreach_target.h>

#include "linalg/tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

constexpr size_t kWidth = Panels<double>::kWidth;

void gather_sparse(const SparseRows& x, Range entries, const double* panel, double* out) {
  x.values.visit([&](auto view) HWY_ATTR {
    Doubles sums[kPanelVectors];
    for (Doubles& sum : sums) sum = hn::Zero(kF64);
    for (size_t entry = entries.begin; entry < entries.end; ++entry) {
      const Doubles value = hn::Set(kF64, view.data[entry]);
      const double* item = panel + x.columns[entry] * kWidth;
      LOWDIM_UNROLL
      for (size_t v = 0; v < kPanelVectors; ++v)
        sums[v] = hn::MulAdd(value, hn::Load(kF64, item + v * kDoubleLanes), sums[v]);
    }
    for (size_t v = 0; v < kPanelVectors; ++v) hn::StoreU(sums[v], kF64, out + v * kDoubleLanes);
  });
}

void scatter_sparse(const SparseRows& x, Range entries, const double* weights, double* panel) {
  x.values.visit([=, columns = x.columns](auto view) HWY_ATTR {
    Doubles factors[kPanelVectors];
    for (size_t v = 0; v < kPanelVectors; ++v)
      factors[v] = hn::LoadU(kF64, weights + v * kDoubleLanes);
    for (size_t entry = entries.begin; entry < entries.end; ++entry) {
      const Doubles value = hn::Set(kF64, view.data[entry]);
      double* item = panel + columns[entry] * kWidth;
      LOWDIM_UNROLL
      for (size_t v = 0; v < kPanelVectors; ++v) {
        hn::Store(hn::MulAdd(value, factors[v], hn::Load(kF64, item + v * kDoubleLanes)), kF64,
                  item + v * kDoubleLanes);
      }
    }
  });
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(gather_sparse);
LOWDIM_KERNEL(scatter_sparse);
}  // namespace lowdim
#endif
