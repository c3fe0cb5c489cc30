// A query's list of candidates, which one thread maintains.
#pragma once

#include "gpu/neighbors/residuals.hpp"

namespace lowdim::gpu {

struct alignas(16) Candidate {
  union {
    Bounds bounds;
    double reduced_distance;
  };
  Index sample;

  /// Both candidates must hold reduced distances. Ties are ordered by index.
  LOWDIM_DEVICE bool is_nearer_than(const Candidate& other) const {
    return reduced_distance < other.reduced_distance ||
           (reduced_distance == other.reduced_distance && sample < other.sample);
  }
};

struct QueryState {
  /// If `is_resolved`, a candidate with its reduced distance, which no neighbor is farther than.
  Candidate exact_limit{};
  /// An upper bound on the k-th distance, in filter units.
  float limit = kInfinity<float>;
  Index count = 0;
  bool is_resolved = false;
};

/// The lists of one batch of queries.
struct CandidateLists {
  static size_t choose_capacity(size_t k) { return 3 * k + 64; }

  LOWDIM_DEVICE DevicePointer<Candidate> get_list(Index query) const {
    return candidates + size_t{query} * capacity;
  }

  /// Lowers `state.limit` to about the k-th upper bound, and drops the candidates beyond it. The
  /// list must have at least k.
  LOWDIM_DEVICE void prune(Index query, QueryState& state) const {
    const DevicePointer<Candidate> list = get_list(query);
    if (state.limit == kInfinity<float>) {
      state.limit = 0;
      for (Index slot = 0; slot < state.count; ++slot)
        state.limit = std::max(state.limit, list[slot].bounds.upper);
    }
    if (state.limit < kInfinity<float>) state.limit = select_limit(list, state.count, state.limit);
    Index kept_count = 0;
    for (Index slot = 0; slot < state.count; ++slot) {
      const Candidate candidate = list[slot];
      if (candidate.bounds.lower <= state.limit) list[kept_count++] = candidate;
    }
    state.count = kept_count;
  }

  /// Keeps exactly the k nearest candidates. It is for ties, and for bounds too wide to prune.
  LOWDIM_DEVICE void resolve(Index query, QueryState& state) const {
    const DevicePointer<Candidate> list = get_list(query);
    for (Index slot = 0; slot < state.count; ++slot)
      list[slot].reduced_distance = compute_distance(rows[query], list[slot].sample);
    // The first k become a max-heap.
    for (Index slot = k / 2; slot-- > 0;) sift_down(list, slot, list[slot]);
    for (Index slot = k; slot < state.count; ++slot) {
      if (list[slot].is_nearer_than(list[0])) sift_down(list, 0, list[slot]);
    }
    state.exact_limit = list[0];
    for (Index slot = 0; slot < k; ++slot) {
      const auto length = static_cast<float>(
          std::min(std::sqrt(list[slot].reduced_distance) * length_factor, 1e38));
      list[slot].bounds = {length * 0.999999F - 1e-30F,
                           length < 1e38F ? length * 1.000001F + 1e-30F : kInfinity<float>};
    }
    state.limit = list[0].bounds.upper;
    state.count = k;
    state.is_resolved = true;
  }

  /// Narrows the interval that holds the k-th upper bound 16 times in each pass.
  LOWDIM_DEVICE float select_limit(DevicePointer<const Candidate> list, Index count,
                                   float high) const {
    constexpr size_t kPivotCount = 15;
    float low = 0;
    Index kept_count = count;
    for (int pass = 0; pass < 6 && kept_count > k + k / 16; ++pass) {
      float pivots[kPivotCount];
      Index counts[kPivotCount] = {};
      LOWDIM_UNROLL
      for (size_t i = 0; i < kPivotCount; ++i)
        pivots[i] = low + (high - low) * (static_cast<float>(i + 1) / (kPivotCount + 1));
      for (Index slot = 0; slot < count; ++slot) {
        const float upper = list[slot].bounds.upper;
        LOWDIM_UNROLL
        for (size_t i = 0; i < kPivotCount; ++i) counts[i] += upper <= pivots[i] ? 1 : 0;
      }
      LOWDIM_UNROLL
      for (size_t i = 0; i < kPivotCount; ++i) {
        if (counts[i] < k) {
          low = pivots[i];
        } else if (pivots[i] < high) {
          high = pivots[i];
          kept_count = counts[i];
        }
      }
    }
    return high;
  }

  LOWDIM_DEVICE void sift_down(DevicePointer<Candidate> heap, Index slot,
                               Candidate candidate) const {
    for (Index child = 2 * slot + 1; child < k; slot = child, child = 2 * slot + 1) {
      if (child + 1 < k && heap[child].is_nearer_than(heap[child + 1])) ++child;
      if (!candidate.is_nearer_than(heap[child])) break;
      heap[slot] = heap[child];
    }
    heap[slot] = candidate;
  }

  Index query_count;
  Index k;
  Index capacity;
  /// Each query's row.
  DevicePointer<const Index> rows;
  DevicePointer<Candidate> candidates;
  DevicePointer<QueryState> states;
  ExactDistance compute_distance;
  /// Converts the root of a reduced distance to filter units.
  double length_factor;
};

}  // namespace lowdim::gpu
