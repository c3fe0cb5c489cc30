// SIMD operations on the points of an embedding.
#if defined(LOWDIM_SOA_MATRIX_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOWDIM_SOA_MATRIX_INL
#undef LOWDIM_SOA_MATRIX_INL
#else
#define LOWDIM_SOA_MATRIX_INL
#endif

#include "manifold/common/soa_matrix.hpp"
#include "simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// The bounding box of a range of points, which must not be empty.
HWY_INLINE BoundingBox compute_bounds(const SoaMatrix& points, size_t dims, Range range) {
  BoundingBox box;
  for (size_t axis = 0; axis < dims; ++axis) {
    const float* values = points.axis(axis);
    Floats low = hn::Set(kF32, values[range.begin]);
    Floats high = low;
    for (size_t i = range.begin; i < range.end; i += kLanes) {
      const Floats value = hn::LoadNOr(low, kF32, values + i, range.end - i);
      low = hn::Min(low, value);
      high = hn::Max(high, value);
    }
    box.low[axis] = hn::ReduceMin(kF32, low);
    box.high[axis] = hn::ReduceMax(kF32, high);
  }
  return box;
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
