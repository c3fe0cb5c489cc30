// Vector types and small operations that kernels share. Included once for each Highway target.
#if defined(LOWDIM_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOWDIM_LANES_INL
#undef LOWDIM_LANES_INL
#else
#define LOWDIM_LANES_INL
#endif

#include <hwy/highway.h>

#include "base/arrays.hpp"

#define LOWDIM_UNROLL _Pragma("GCC unroll 16")
/// Marks a function of a `*-lanes.hpp` file, which the GPU also compiles.
#define LOWDIM_LANE_FUNCTION HWY_INLINE

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kF32;
constexpr hn::ScalableTag<double> kF64;
constexpr hn::ScalableTag<std::int32_t> kI32;
constexpr hn::ScalableTag<std::int16_t> kI16;
using Floats = hn::Vec<decltype(kF32)>;
using Doubles = hn::Vec<decltype(kF64)>;
using Ints = hn::Vec<decltype(kI32)>;

constexpr size_t kLanes = hn::MaxLanes(kF32);
constexpr size_t kDoubleLanes = hn::MaxLanes(kF64);
static_assert(kLanes >= 4 && kLanes <= kMaxLanes);

HWY_INLINE Doubles constant(double value) {
  return hn::Set(kF64, value);
}

/// Sample indices are below 2³¹, so they fit in signed lanes.
HWY_INLINE const std::int32_t* as_ints(const Index* values) {
  return reinterpret_cast<const std::int32_t*>(values);
}
HWY_INLINE std::int32_t* as_ints(Index* values) {
  return reinterpret_cast<std::int32_t*>(values);
}

/// Writes the lanes that `mask` selects to `out`, followed by unspecified values up to the vector
/// width. On some CPUs, compressing in a register is much faster than a compressing store.
template <class D, class Mask>
HWY_INLINE void store_compressed(hn::Vec<D> values, Mask mask, D d, hn::TFromD<D>* out) {
  hn::StoreU(hn::Compress(values, hn::RebindMask(d, mask)), d, out);
}

/// Loads up to one vector of float or double values as doubles. Lanes from `count` on are 0.
template <class T>
HWY_INLINE Doubles load_doubles(const T* values, size_t count = kDoubleLanes) {
  const hn::Rebind<T, decltype(kF64)> d;
  const auto loaded = count >= kDoubleLanes ? hn::LoadU(d, values) : hn::LoadN(d, values, count);
  if constexpr (sizeof(T) == sizeof(double)) {
    return loaded;
  } else {
    return hn::PromoteTo(kF64, loaded);
  }
}

/// Stores up to a vector of doubles as float or double.
template <class T>
HWY_INLINE void store_doubles(Doubles values, T* out, size_t count = kDoubleLanes) {
  const hn::Rebind<T, decltype(kF64)> d;
  hn::Vec<decltype(d)> converted;
  if constexpr (sizeof(T) == sizeof(double)) {
    converted = values;
  } else {
    converted = hn::DemoteTo(d, values);
  }
  count >= kDoubleLanes ? hn::StoreU(converted, d, out) : hn::StoreN(converted, d, out, count);
}

/// Calls `function(first, lane_count)` for each vector of `count` doubles. Only the last vector can
/// be partial.
template <class Function>
HWY_INLINE void for_each_vector(size_t count, const Function& function) {
  size_t first = 0;
  for (; first + kDoubleLanes <= count; first += kDoubleLanes) function(first, kDoubleLanes);
  if (first < count) function(first, count - first);
}

/// 1 / x to at least 11 bits.
HWY_INLINE Floats reciprocal(Floats x) {
#if HWY_ARCH_X86
  return hn::ApproximateReciprocal(x);
#else
  return hn::Div(hn::Set(kF32, 1), x);
#endif
}

/// 1 / sqrt(x) to at least 11 bits.
HWY_INLINE Floats reciprocal_sqrt(Floats x) {
#if HWY_ARCH_X86
  return hn::ApproximateReciprocalSqrt(x);
#else
  return reciprocal(hn::Sqrt(x));
#endif
}

/// Fills a vector with segments of `kSegmentSize` floats, each from `base + offset(first + i)`.
/// Contiguous loads are faster than gather instructions, which fetch single lanes.
template <size_t kSegmentSize, class D, class Offset>
HWY_INLINE hn::Vec<D> load_segments(D d, const float* base, const Offset& offset, size_t first) {
  if constexpr (hn::MaxLanes(D()) == kSegmentSize) {
    return hn::LoadU(d, base + offset(first));
  } else {
    const hn::Half<D> half;
    return hn::Combine(
        d,
        load_segments<kSegmentSize>(half, base, offset, first + hn::MaxLanes(half) / kSegmentSize),
        load_segments<kSegmentSize>(half, base, offset, first));
  }
}

/// Lane i of `out[c]` becomes `base[offset(i) + c]`, for c below `kSegmentSize` (2 or 4).
template <size_t kSegmentSize, class Offset>
HWY_INLINE void gather_segments(const float* base, const Offset& offset, Floats* out) {
  // Each 128-bit block of `out` gets its own four lanes' segments, since shuffles within a block
  // are the cheapest.
  constexpr size_t kSegmentsPerBlock = 4 / kSegmentSize;
  LOWDIM_UNROLL
  for (size_t part = 0; part < kSegmentSize; ++part) {
    const auto get_segment_offset = [&](size_t segment) {
      return offset(segment / kSegmentsPerBlock * 4 + part * kSegmentsPerBlock +
                    segment % kSegmentsPerBlock);
    };
    out[part] = load_segments<kSegmentSize>(kF32, base, get_segment_offset, 0);
  }
  // Two perfect shuffles transpose four segments.
  LOWDIM_UNROLL
  for (size_t round = 0; round < 2; ++round) {
    Floats shuffled[kSegmentSize];
    LOWDIM_UNROLL
    for (size_t i = 0; i < kSegmentSize / 2; ++i) {
      shuffled[2 * i] = hn::InterleaveLower(kF32, out[i], out[i + kSegmentSize / 2]);
      shuffled[2 * i + 1] = hn::InterleaveUpper(kF32, out[i], out[i + kSegmentSize / 2]);
    }
    LOWDIM_UNROLL
    for (size_t part = 0; part < kSegmentSize; ++part) out[part] = shuffled[part];
  }
}

/// Transposes a square block of vectors by repeated perfect shuffles.
template <class D>
HWY_INLINE void transpose(D d, hn::Vec<D>* block) {
  constexpr size_t kBlockSize = hn::MaxLanes(D());
  LOWDIM_UNROLL
  for (size_t round = 1; round < kBlockSize; round *= 2) {
    hn::Vec<D> shuffled[kBlockSize];
    LOWDIM_UNROLL
    for (size_t i = 0; i < kBlockSize / 2; ++i) {
      shuffled[2 * i] = hn::InterleaveWholeLower(d, block[i], block[i + kBlockSize / 2]);
      shuffled[2 * i + 1] = hn::InterleaveWholeUpper(d, block[i], block[i + kBlockSize / 2]);
    }
    LOWDIM_UNROLL
    for (size_t i = 0; i < kBlockSize; ++i) block[i] = shuffled[i];
  }
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
