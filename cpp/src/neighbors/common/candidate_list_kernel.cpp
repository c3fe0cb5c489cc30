#include <numeric>

#include "neighbors/common/candidate_list.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "neighbors/common/candidate_list_kernel.cpp"
#include <hwy/foreach_target.h>

#include "neighbors/common/candidate_list-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

constexpr DistanceKey kLargestKey = std::numeric_limits<DistanceKey>::max();

DistanceKey find_kth_key_bound(const CandidateList& list, size_t k, size_t slack) {
  Ints max_keys = hn::Zero(kI32);
  hn::StoreU(max_keys, kI32, list.keys + list.count);
  for (size_t i = 0; i < list.count; i += kLanes)
    max_keys = hn::Max(max_keys, hn::LoadU(kI32, list.keys + i));
  hn::StoreU(hn::Set(kI32, kLargestKey), kI32, list.keys + list.count);

  // Bisection. Invariant: fewer than `k` keys are at or below `low`, and at least `k` at or below
  // `high`.
  std::int64_t low = -1;
  std::int64_t high = hn::ReduceMax(kI32, max_keys);
  for (size_t count_at_high = list.count; count_at_high > k + slack && high - low > 1;) {
    const std::int64_t middle = (low + high) / 2;
    const Ints bound = hn::Set(kI32, static_cast<DistanceKey>(middle));
    size_t count_at_middle = 0;
    for (size_t i = 0; i < list.count; i += kLanes) {
      count_at_middle += hn::CountTrue(kI32, hn::Le(hn::LoadU(kI32, list.keys + i), bound));
    }
    const bool has_k_keys = count_at_middle >= k;
    low = has_k_keys ? low : middle;
    high = has_k_keys ? middle : high;
    count_at_high = has_k_keys ? count_at_middle : count_at_high;
  }
  return static_cast<DistanceKey>(high);
}

void apply_limit(CandidateList& list) {
  const Ints limit = hn::Set(kI32, list.limit);
  CandidateList filtered = list;
  filtered.count = 0;
  for (size_t i = 0; i < list.count; i += kLanes) {
    const Ints keys = hn::LoadU(kI32, list.keys + i);
    append(filtered, keys, list.rows + i,
           hn::And(hn::Le(keys, limit), hn::FirstN(kI32, list.count - i)));
  }
  list.count = filtered.count;
}

/// Bucket sort on equal-width distance intervals, most of which receive at most two candidates.
HWY_NOINLINE void sort_by_buckets(const double* reduced, const Index* rows, size_t count,
                                  KeyIndexPair* sorted) {
  const size_t bucket_count = 4 * count;
  const double max_distance = *std::max_element(reduced, reduced + count);
  const double factor = std::min(static_cast<double>(bucket_count - 1) / max_distance, 1e300);
  const auto get_bucket = [&](size_t i) { return static_cast<Index>(reduced[i] * factor); };
  std::vector<Index> offsets(bucket_count + 1);
  for (size_t i = 0; i < count; ++i) ++offsets[get_bucket(i) + 1];
  const Index max_bucket_size = *std::max_element(offsets.begin(), offsets.end());
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  for (size_t i = 0; i < count; ++i) sorted[offsets[get_bucket(i)]++] = {reduced[i], rows[i]};
  if (max_bucket_size > 64) return std::sort(sorted, sorted + count);
  for (size_t i = 1; i < count; ++i) {
    const KeyIndexPair next = sorted[i];
    size_t index = i;
    for (; index > 0 && next < sorted[index - 1]; --index) sorted[index] = sorted[index - 1];
    sorted[index] = next;
  }
}

void sort_by_distance(const double* reduced, const Index* rows, size_t count,
                      KeyIndexPair* sorted) {
  // Rank sort is quadratic, but has no branches to mispredict.
  constexpr size_t kMaxToRank = 16 * kLanes;
  constexpr size_t kVectors = 2;
  if (count > kMaxToRank) return sort_by_buckets(reduced, rows, count, sorted);
  HWY_ALIGN DistanceKey keys[kMaxToRank];
  HWY_ALIGN DistanceKey ranks[kMaxToRank];
  HWY_ALIGN DistanceKey rank_counts[kMaxToRank];
  for (size_t i = 0; i < round_up(count, kVectors * kLanes); i += kLanes) {
    const auto load = [&](size_t index) HWY_ATTR {
      return load_doubles(reduced + index, count - std::min(index, count));
    };
    hn::Store(extract_high_words(load(i), load(i + kDoubleLanes)), kI32, keys + i);
    hn::Store(hn::Zero(kI32), kI32, rank_counts + i);
  }
  for (size_t first = 0; first < count; first += kVectors * kLanes) {
    Ints smaller_counts[kVectors] = {hn::Zero(kI32), hn::Zero(kI32)};
    for (size_t other = 0; other < count; ++other) {
      LOWDIM_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        const Ints difference =
            hn::Sub(hn::Set(kI32, keys[other]), hn::Load(kI32, keys + first + v * kLanes));
        smaller_counts[v] = hn::Sub(smaller_counts[v], hn::ShiftRight<31>(difference));
      }
    }
    for (size_t v = 0; v < kVectors; ++v)
      hn::Store(smaller_counts[v], kI32, ranks + first + v * kLanes);
  }
  DistanceKey ties = 0;
  for (size_t i = 0; i < count; ++i) {
    ties |= rank_counts[ranks[i]];
    sorted[ranks[i] + rank_counts[ranks[i]]++] = {reduced[i], rows[i]};
  }
  for (size_t rank = 0; ties != 0 && rank < count; rank += rank_counts[rank]) {
    if (rank_counts[rank] > 1) std::sort(sorted + rank, sorted + rank + rank_counts[rank]);
  }
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(find_kth_key_bound);
LOWDIM_KERNEL(apply_limit);
LOWDIM_KERNEL(sort_by_distance);
}  // namespace lowdim
#endif
