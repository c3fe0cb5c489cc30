// Accumulation and reduction for each norm, for kernels that sum coordinate differences.
#if defined(LOWDIM_NORM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOWDIM_NORM_INL
#undef LOWDIM_NORM_INL
#else
#define LOWDIM_NORM_INL
#endif

#include "matrix/rows.hpp"
#include "simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

template <Norm kNorm, class V>
HWY_INLINE V accumulate_difference(V difference, V sum) {
  if constexpr (kNorm == Norm::l2) {
    return hn::MulAdd(difference, difference, sum);
  } else if constexpr (kNorm == Norm::l1) {
    return hn::Add(hn::Abs(difference), sum);
  } else {
    return hn::Max(hn::Abs(difference), sum);
  }
}

template <Norm kNorm>
HWY_INLINE double reduce_differences(Doubles sums) {
  return kNorm == Norm::linf ? hn::ReduceMax(kF64, sums) : hn::ReduceSum(kF64, sums);
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
