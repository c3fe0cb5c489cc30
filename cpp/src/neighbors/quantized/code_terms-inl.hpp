// Adapts int16 codes to the tile kernel.
#if defined(LOWDIM_CODE_TERMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOWDIM_CODE_TERMS_INL
#undef LOWDIM_CODE_TERMS_INL
#else
#define LOWDIM_CODE_TERMS_INL
#endif

#include "linalg/tile-inl.hpp"
#include "neighbors/quantized/code_panels.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

HWY_INLINE const CodePair* as_pairs(const std::int16_t* code) {
  return reinterpret_cast<const CodePair*>(code);
}

template <Norm kNorm>
using CodeTerm = std::conditional_t<kNorm == Norm::l2, Int16DotOp, Int16L1Op>;

/// Adds the terms of the reduced distance between two vectors of columns to `sum`.
template <Norm kNorm, class V>
HWY_INLINE Ints add_code_differences(V first, V second, Ints sum) {
  const Ints difference = hn::BitCast(kI32, hn::Sub(first, second));
  return CodeTerm<kNorm>::add(difference, kNorm == Norm::l2 ? difference : hn::Zero(kI32), sum);
}

/// Calls `add(load)` for each vector of `count` columns, where `load(code)` returns that vector of
/// a code. Meanwhile prefetches the same columns of the `next` codes.
template <size_t kCount, class Add>
HWY_INLINE void for_each_code_vector(size_t count,
                                     const std::array<const std::int16_t*, kCount>& next,
                                     const Add& add) {
  constexpr size_t kLineCols = 32;
  size_t col = 0;
  for (; col + kLineCols <= count; col += kLineCols) {
    LOWDIM_UNROLL
    for (const std::int16_t* code : next) hwy::Prefetch(code + col);
    LOWDIM_UNROLL
    for (size_t lane = 0; lane < kLineCols; lane += 2 * kLanes)
      add([&](const std::int16_t* code) HWY_ATTR { return hn::LoadU(kI16, code + col + lane); });
  }
  for (const std::int16_t* code : next) hwy::Prefetch(code + count - 1);
  for (; col < count; col += 2 * kLanes) {
    add([&](const std::int16_t* code) HWY_ATTR {
      return hn::BitCast(kI16, hn::LoadN(kI32, as_pairs(code + col), (count - col) / 2));
    });
  }
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
