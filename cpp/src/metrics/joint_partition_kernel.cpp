#include "metrics/joint_partition.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "metrics/joint_partition_kernel.cpp"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

void add_column_sums(Points values, double* sums) {
  constexpr size_t kRunLength = 32;  // rows summed in the input's precision
  values.visit([&](auto view) HWY_ATTR {
    const hn::ScalableTag<ValueOf<decltype(view)>> d;
    for (size_t first = 0; first < view.rows; first += kRunLength) {
      const size_t last = std::min(view.rows, first + kRunLength);
      for (size_t col = 0; col < view.cols; col += hn::Lanes(d)) {
        auto sum = hn::Zero(d);
        for (size_t row = first; row < last; ++row)
          sum = hn::Add(sum, hn::LoadU(d, view.row(row) + col));
        HWY_ALIGN ValueOf<decltype(view)> lanes[hn::MaxLanes(d)];
        hn::Store(sum, d, lanes);
        for (size_t lane = 0; lane < hn::Lanes(d); lane += kDoubleLanes) {
          store_doubles(hn::Add(load_doubles(sums + col + lane), load_doubles(lanes + lane)),
                        sums + col + lane);
        }
      }
    }
  });
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(add_column_sums);
}  // namespace lowdim
#endif
