#include <tuple>

#include "cluster/hierarchy/nearest_cluster_search.hpp"
#include "distance/ordering.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cluster/hierarchy/nearest_cluster_search_kernel.cpp"
#include <hwy/foreach_target.h>

#include "linalg/tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

template <Norm kNorm>
class NearestItemScanner {
 public:
  NearestItemScanner(const NearestClusterSearch::Items& items, const Index* positions, size_t count,
                     const NearestClusterSearch::Cost& cost, size_t worker,
                     ClusterNeighbor* nearest)
      : items_(items),
        positions_(positions),
        count_(count),
        cost_(cost),
        worker_(worker),
        nearest_(nearest) {
    for (size_t q = 0; q < count; ++q) {
      rows_[q] = items.rows.row(items.slots[positions[q]]);
      groups_[q] = static_cast<std::int32_t>(items.groups[positions[q]]);
      update_threshold(q);
    }
    // Tiles are padded with a query that fails every comparison.
    rows_[kPaddingQuery] = items.rows.data();
    groups_[kPaddingQuery] = 0;
    slopes_[kPaddingQuery] = offsets_[kPaddingQuery] = std::nanf("");
    for (size_t q = 0; q < count + kTileRows; ++q) all_queries_[q] = q < count ? q : kPaddingQuery;
  }

  void run(const std::uint64_t* panel_masks) {
    // Scanning each query's own panel first gives a tight initial bound.
    for (size_t q = 0, first = 0; q < count_; ++q) {
      if (q + 1 < count_ && positions_[q + 1] / kPanel == positions_[q] / kPanel) continue;
      scan_panel(positions_[q] / kPanel, all_queries_ + first, q + 1 - first);
      first = q + 1;
    }
    // Panels are scanned outward from the queries, because the items are in locality order.
    const size_t panel_count = items_.panels.count();
    const size_t start_panel = positions_[count_ / 2] / kPanel;
    for (size_t step = 0; step < panel_count; ++step) {
      const size_t panel = get_alternating_index(start_panel, step, panel_count);
      const Index* queries = all_queries_;
      size_t count = count_;
      Index selected_queries[NearestClusterSearch::kMaxQueries + kTileRows];
      if (panel_masks != nullptr) {
        if (panel_masks[panel] == 0) continue;
        queries = selected_queries;
        count = 0;
        for (std::uint64_t mask = panel_masks[panel]; mask != 0; mask &= mask - 1)
          selected_queries[count++] = hwy::Num0BitsBelowLS1Bit_Nonzero64(mask);
        std::fill_n(selected_queries + count, kTileRows, kPaddingQuery);
      }
      Index active_queries[NearestClusterSearch::kMaxQueries + kTileRows];
      if (items_.prefix_length > 0) {
        count = filter_queries(panel, items_.prefix_length, queries, count, active_queries);
        queries = active_queries;
      }
      if (count > 0) scan_panel(panel, queries, count);
    }
  }

 private:
  static constexpr Index kPaddingQuery = NearestClusterSearch::kMaxQueries;

  /// A pair is a candidate if its sum, initialized to the other item's initial sum, is at most
  /// offset + slope * the other item's weight.
  void update_threshold(size_t q) {
    const size_t position = positions_[q];
    const double best = nearest_[items_.slots[position]].distance * items_.cost_factor;
    const float weight = items_.weights[position];
    slopes_[q] = static_cast<float>(items_.is_poincare ? best * weight : std::min(best, 1e37));
    offsets_[q] = (items_.is_poincare ? 0 : slopes_[q] * weight) - items_.initial_sums[position];
  }

  HWY_INLINE hn::Mask<decltype(kF32)> get_candidate_mask(size_t q, Floats sums,
                                                         const float* weights,
                                                         const Index* groups) const {
    const Floats limit =
        hn::MulAdd(hn::Set(kF32, slopes_[q]), hn::LoadU(kF32, weights), hn::Set(kF32, offsets_[q]));
    return hn::And(
        hn::Le(sums, limit),
        hn::RebindMask(kF32, hn::Ne(hn::LoadU(kI32, as_ints(groups)), hn::Set(kI32, groups_[q]))));
  }

  /// Writes to `out` the `queries` that have a candidate in `panel` over the first `cols` features,
  /// and stores their sums. Returns their count.
  HWY_INLINE size_t filter_queries(size_t panel, size_t cols, const Index* queries, size_t count,
                                   Index* out) {
    // A single chain merges one pair per round, and its one query would leave a tile nearly empty.
    return count <= kTileRows / 2
               ? filter_queries_in_tiles<1>(panel, cols, queries, count, out)
               : filter_queries_in_tiles<kTileRows>(panel, cols, queries, count, out);
  }

  template <size_t kRows>
  HWY_NOINLINE size_t filter_queries_in_tiles(size_t panel, size_t cols, const Index* queries,
                                              size_t count, Index* out) {
    const float* initial_sums = &items_.initial_sums[panel * kPanel];
    const float* weights = &items_.weights[panel * kPanel];
    const Index* groups = &items_.groups[panel * kPanel];
    const float* values = items_.panels.panel(panel);
    size_t passed_count = 0;
    for (size_t first = 0; first < count; first += kRows) {
      const float* rows[kRows];
      LOWDIM_UNROLL
      for (size_t r = 0; r < kRows; ++r) rows[r] = rows_[queries[first + r]];
      tile<DifferenceOp<float, kNorm>, 1, kPanelVectors, kRows>(
          rows, values, {0, cols},
          [&](size_t, size_t v) HWY_ATTR { return hn::LoadU(kF32, initial_sums + v * kLanes); },
          [&](size_t r, const Floats* sums) HWY_ATTR {
            const Index q = queries[first + r];
            auto any = hn::MaskFalse(kF32);
            LOWDIM_UNROLL
            for (size_t v = 0; v < kPanelVectors; ++v) {
              any = hn::Or(
                  any, get_candidate_mask(q, sums[v], weights + v * kLanes, groups + v * kLanes));
              hn::Store(sums[v], kF32, sums_[passed_count] + v * kLanes);
            }
            out[passed_count] = q;
            passed_count += hn::AllFalse(kF32, any) ? 0 : 1;
          });
    }
    std::fill_n(out + passed_count, kTileRows, kPaddingQuery);
    return passed_count;
  }

  HWY_NOINLINE void scan_panel(size_t panel, const Index* queries, size_t count) {
    Index passed[NearestClusterSearch::kMaxQueries + 2 * kTileRows];
    const size_t passed_count = filter_queries(panel, items_.rows.cols(), queries, count, passed);
    for (size_t i = 0; i < passed_count; ++i) evaluate_candidates(panel, passed[i], sums_[i]);
  }

  /// Computes the candidates' exact costs by ascending lower bound, since each may prune the rest.
  HWY_INLINE void evaluate_candidates(size_t panel, size_t q, float* sums) {
    const Index query = items_.slots[positions_[q]];
    const float* weights = &items_.weights[panel * kPanel];
    const Floats query_weight =
        hn::Set(kF32, items_.is_poincare ? 0 : items_.weights[positions_[q]]);
    for (;;) {
      size_t best = kPanel;
      float min_bound = std::numeric_limits<float>::infinity();
      for (size_t lane = 0; lane < kPanel; lane += kLanes) {
        const Floats sum = hn::Load(kF32, sums + lane);
        const auto candidates =
            get_candidate_mask(q, sum, weights + lane, &items_.groups[panel * kPanel + lane]);
        if (hn::AllFalse(kF32, candidates)) continue;
        const Floats bounds = hn::IfThenElse(
            candidates, hn::Div(sum, hn::Add(hn::LoadU(kF32, weights + lane), query_weight)),
            hn::Inf(kF32));
        const float vector_min = hn::ReduceMin(kF32, bounds);
        if (vector_min >= min_bound) continue;
        min_bound = vector_min;
        best = lane + hn::FindKnownFirstTrue(kF32, hn::Eq(bounds, hn::Set(kF32, vector_min)));
      }
      if (best == kPanel) return;
      sums[best] = std::nanf("");
      const Index other = items_.slots[panel * kPanel + best];
      ClusterNeighbor& nearest = nearest_[query];
      if (other == nearest.slot) continue;
      const double cost = cost_(query, other, nearest.distance, worker_);
      if (std::tie(cost, other) >= std::tie(nearest.distance, nearest.slot)) continue;
      nearest = {other, cost};
      update_threshold(q);
    }
  }

  const NearestClusterSearch::Items& items_;
  const Index* positions_;
  size_t count_;
  const NearestClusterSearch::Cost& cost_;
  size_t worker_;
  ClusterNeighbor* nearest_;

  Index all_queries_[NearestClusterSearch::kMaxQueries + kTileRows];
  const float* rows_[NearestClusterSearch::kMaxQueries + 1];
  std::int32_t groups_[NearestClusterSearch::kMaxQueries + 1];
  float slopes_[NearestClusterSearch::kMaxQueries + 1];
  float offsets_[NearestClusterSearch::kMaxQueries + 1];
  HWY_ALIGN float sums_[NearestClusterSearch::kMaxQueries + kTileRows][kPanel];
};

void search_nearest_items(const NearestClusterSearch::Items& items, const Index* positions,
                          size_t count, const std::uint64_t* panel_masks,
                          const NearestClusterSearch::Cost& cost, size_t worker,
                          ClusterNeighbor* nearest) {
  if (items.norm == Norm::l2) {
    NearestItemScanner<Norm::l2>(items, positions, count, cost, worker, nearest).run(panel_masks);
  } else {
    NearestItemScanner<Norm::l1>(items, positions, count, cost, worker, nearest).run(panel_masks);
  }
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(search_nearest_items);
}  // namespace lowdim
#endif
