#include "neighbors/approximate/cells.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "neighbors/approximate/cells_kernel.cpp"
#include <hwy/foreach_target.h>

#include "linalg/tile-inl.hpp"
#include "neighbors/common/candidate_list-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// Returns a bound with at least `k` of the keys at or below it, and usually few more: the k-th
/// smallest minimum of interleaved groups. Uses `list` as scratch memory.
HWY_INLINE DistanceKey estimate_kth_key(const DistanceKey* keys, size_t count, size_t k,
                                        CandidateList& list) {
  const size_t group_count = list.count = std::min(count, round_up(2 * k, kPanel));
  for (size_t group = 0; group < group_count; group += kPanel) {
    Ints minima[kPanelVectors];
    for (Ints& minimum : minima) minimum = hn::Set(kI32, hwy::LimitsMax<DistanceKey>());
    for (size_t i = group; i < count; i += group_count) {
      LOWDIM_UNROLL
      for (size_t v = 0; v < kPanelVectors; ++v)
        minima[v] = hn::Min(minima[v], hn::Load(kI32, keys + i + v * kLanes));
    }
    if (k == 1) {
      for (const Ints minimum : minima) minima[0] = hn::Min(minima[0], minimum);
      return hn::ReduceMin(kI32, minima[0]);
    }
    LOWDIM_UNROLL
    for (size_t v = 0; v < kPanelVectors; ++v)
      hn::Store(minima[v], kI32, list.keys + group + v * kLanes);
  }
  return lowdim::find_kth_key_bound(list, k, k / 4);
}

void select_smallest_keys(const DistanceKey* keys, size_t count, size_t k, CandidateList& list) {
  list.limit = std::min(list.limit, estimate_kth_key(keys, count, k, list));
  const Ints limit = hn::Set(kI32, list.limit);
  size_t selected_count = 0;
  for (size_t first = 0; first < count; first += kPanel) {
    Ints minimum = hn::Load(kI32, keys + first);
    LOWDIM_UNROLL
    for (size_t lane = kLanes; lane < kPanel; lane += kLanes)
      minimum = hn::Min(minimum, hn::Load(kI32, keys + first + lane));
    if (hn::AllTrue(kI32, hn::Gt(minimum, limit))) continue;
    LOWDIM_UNROLL
    for (size_t lane = 0; lane < kPanel; lane += kLanes) {
      const Ints values = hn::Load(kI32, keys + first + lane);
      const auto is_selected = hn::Le(values, limit);
      store_compressed(values, is_selected, kI32, list.keys + selected_count);
      store_compressed(hn::Iota(kI32, first + lane), is_selected, kI32,
                       as_ints(list.rows + selected_count));
      selected_count += hn::CountTrue(kI32, is_selected);
    }
  }
  list.count = selected_count;
  if (list.count <= k) return;
  list.limit = lowdim::find_kth_key_bound(list, k, 0);
  lowdim::apply_limit(list);
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(select_smallest_keys);
}  // namespace lowdim
#endif
