// SIMD helpers that append candidates to a `CandidateList`.
#if defined(LOWDIM_CANDIDATE_LIST_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOWDIM_CANDIDATE_LIST_INL
#undef LOWDIM_CANDIDATE_LIST_INL
#else
#define LOWDIM_CANDIDATE_LIST_INL
#endif

#include "neighbors/common/candidate_list.hpp"
#include "simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// The high 32 bits of each double. For non-negative values, they preserve the order.
HWY_INLINE Ints extract_high_words(Doubles first, Doubles second) {
  return hn::ConcatOdd(kI32, hn::BitCast(kI32, second), hn::BitCast(kI32, first));
}

/// Returns a strict upper bound on the doubles whose high 32 bits are `key`.
HWY_INLINE double get_high_word_upper_bound(DistanceKey key) {
  return hwy::BitCastScalar<double>((std::int64_t{key} + 1) << 32);
}

/// Appends the lanes of `keys` and `rows` that `mask` selects.
HWY_INLINE void append(CandidateList& list, Ints keys, const Index* rows,
                       hn::Mask<decltype(kI32)> mask) {
  const Ints indices = hn::LoadU(kI32, as_ints(rows));
  store_compressed(keys, mask, kI32, list.keys + list.count);
  store_compressed(indices, mask, kI32, as_ints(list.rows + list.count));
  list.count += hn::CountTrue(kI32, mask);
}

/// Appends those of `kPanel` samples whose keys are within the list's limit.
HWY_INLINE void append_panel(CandidateList& list, const DistanceKey* keys, const Index* rows,
                             Ints term = hn::Zero(kI32)) {
  // A copy stays in registers, since the stores cannot alias it.
  CandidateList copy = list;
  LOWDIM_UNROLL
  for (size_t lane = 0; lane < kPanel; lane += kLanes) {
    const Ints sums = hn::LoadU(kI32, keys + lane) + term;
    append(copy, sums, rows + lane, hn::Le(sums, hn::Set(kI32, copy.limit)));
  }
  list.count = copy.count;
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
