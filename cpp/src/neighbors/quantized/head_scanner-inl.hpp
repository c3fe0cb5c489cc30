// The `PanelScanner` of `HeadPanels`.
#if defined(LOWDIM_HEAD_SCANNER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOWDIM_HEAD_SCANNER_INL
#undef LOWDIM_HEAD_SCANNER_INL
#else
#define LOWDIM_HEAD_SCANNER_INL
#endif

#include "linalg/tile-inl.hpp"
#include "neighbors/common/candidate_list-inl.hpp"
#include "neighbors/quantized/panel_scanner.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// Sums the products of unsigned and signed bytes, modulo 2¹⁶.
struct ByteDotOp {
  using Item = ByteQuad;
  /// Without a dot product instruction, each half of a lane holds a part of the sum.
  static constexpr bool kHasSplitSums = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3;

  static HWY_INLINE Ints add(Ints row, Ints points, Ints sum) {
    const auto left = hn::BitCast(hn::ScalableTag<std::uint8_t>(), row);
    const auto right = hn::BitCast(hn::ScalableTag<std::int8_t>(), points);
    if constexpr (kHasSplitSums) {
      return hn::BitCast(kI32,
                         hn::BitCast(kI16, sum) + hn::SatWidenMulPairwiseAdd(kI16, left, right));
    } else {
      return hn::SumOfMulQuadAccumulate(kI32, left, right, sum);
    }
  }
  /// Returns the sum plus `term`, between 0 and 2¹⁶.
  static HWY_INLINE Ints finish(Ints sum, Ints term) {
    if constexpr (kHasSplitSums) sum += hn::ShiftRight<16>(sum);
    return (sum + term) & hn::Set(kI32, 0xffff);
  }
};

/// Keeps a shortlist of the samples whose head keys are near the query's k-th smallest, and
/// computes the keys of the whole codes only for those.
class HeadScanner final : public PanelScanner {
 public:
  HeadScanner(const HeadPanels& panels, const HeadRule& rule, const PanelScan& scan,
              Reranker& reranker)
      : panels_(panels),
        rule_(rule),
        scan_(scan),
        reranker_(reranker),
        headroom_(std::max(rule.typical_count, reranker.k()) / 2 + kPanel),
        max_count_(6 * headroom_ - 4 * kPanel),
        heads_(scan.max_queries, HeadPanels::kQuads),
        states_(scan.max_queries),
        shortlists_(scan.max_queries, max_count_ + 2 * kPanel),
        lists_(scan.max_queries, Reranker::capacity(reranker.k())),
        matches_(kBatchSize + kTileRows),
        match_keys_(kBatchSize + kTileRows, kPanel) {}

  void load(const Index* queries, size_t count) override {
    queries_ = queries;
    query_count_ = count;
    for (size_t q = 0; q < count; ++q) {
      prefetch_values(scan_.query_codes.row(queries[std::min(q + 4, count - 1)]),
                      HeadPanels::kCols);
      states_[q].term = panels_.encode_query(scan_.query_codes.row(queries[q]), heads_.row(q));
      restart_query(q, 0);
    }
  }

  void scan(Range panels, const Index* offsets, size_t count) override {
    // A batch's heads stay in the L1 cache for all of `panels`.
    for (size_t first = 0; first < count; first += kBatchSize) {
      for (size_t panel = panels.begin; panel < panels.end; ++panel) {
        append_matches(panel,
                       match_heads(panel, offsets + first, std::min(kBatchSize, count - first)));
      }
    }
  }

  void prune(size_t offset) override {
    CandidateList& shortlist = shortlists_[offset];
    const size_t k = reranker_.k();
    if (shortlist.count >= k) {
      const DistanceKey kth_key = lowdim::find_kth_key_bound(shortlist, k, k / 32);
      const float limit =
          rule_.max_key_ratio * static_cast<float>(kth_key) + panels_.get_rounding_margin(kth_key);
      if (limit < static_cast<float>(shortlist.limit))
        shortlist.limit = std::max(static_cast<DistanceKey>(limit), states_[offset].min_limit);
      lowdim::apply_limit(shortlist);
    }
    if (shortlist.count + headroom_ > max_count_) measure_shortlist(offset);
    shortlist.prune_threshold = std::max(shortlist.count, k) + headroom_;
  }

  bool finish(size_t offset) override {
    if (offset + 1 < query_count_) {
      // Queries are usually finished in order, long after their memory has left the cache.
      const CandidateList& next = shortlists_[offset + 1];
      prefetch_values(next.keys, next.count);
      prefetch_values(next.rows, next.count);
      prefetch_values(scan_.query_codes.row(queries_[offset + 1]), scan_.query_codes.cols);
    }
    if (shortlists_[offset].count > 0) prune(offset);
    measure_shortlist(offset);
    CandidateList& list = lists_[offset];
    reranker_.prune(list, queries_[offset]);
    if (list.count < reranker_.k() || states_[offset].min_limit > 0) return true;
    const float min_limit = rule_.min_limit_fraction * static_cast<float>(*std::max_element(
                                                           list.keys, list.keys + list.count));
    if (static_cast<float>(shortlists_[offset].limit) >= min_limit) return true;
    // The heads hold unusually little of this query's distances, so they rank its samples poorly.
    restart_query(offset, static_cast<DistanceKey>(std::min<float>(kRestartFactor * min_limit,
                                                                   ScalarQuantizer::kLargestKey)));
    return false;
  }

  CandidateList& get_candidates(size_t offset) override { return lists_[offset]; }

 private:
  static constexpr size_t kBatchSize = 48;
  static constexpr float kRestartFactor = 1.15F;

  struct QueryState {
    std::int32_t term;
    /// The shortlist's limit stays at or above this.
    DistanceKey min_limit;
  };

  void restart_query(size_t offset, DistanceKey min_limit) {
    states_[offset].min_limit = min_limit;
    lists_.reset(offset, ScalarQuantizer::kLargestKey);
    lists_[offset].prune_threshold = Reranker::get_max_size(reranker_.k());
    shortlists_.reset(offset, ScalarQuantizer::kLargestKey);
    shortlists_[offset].prune_threshold = reranker_.k() + headroom_;
  }

  /// Stores the queries for which `panel` has a sample within the limit, and their head keys.
  /// Returns their count.
  HWY_NOINLINE size_t match_heads(size_t panel, const Index* offsets, size_t count) {
    const HeadPanels::Lanes& lanes = panels_.get_lanes(panel);
    const ByteQuad* heads = heads_.data();
    const QueryState* states = states_.data();
    const CandidateList* shortlists = &shortlists_[0];
    Index* matches = matches_.data();
    DistanceKey* match_keys = match_keys_.data();
    size_t match_count = 0;
    for (size_t first = 0; first < count; first += kTileRows) {
      const auto get_offset = [&](size_t r) { return offsets[std::min(first + r, count - 1)]; };
      const ByteQuad* rows[kTileRows];
      LOWDIM_UNROLL
      for (size_t r = 0; r < kTileRows; ++r) {
        rows[r] = heads + get_offset(r) * HeadPanels::kQuads;
        const ByteQuad* next = heads + get_offset(r + kTileRows) * HeadPanels::kQuads;
        hwy::Prefetch(next);
        hwy::Prefetch(next + kMaxLanes);
        const CandidateList& shortlist = shortlists[get_offset(r)];
        hwy::Prefetch(shortlist.keys + shortlist.count + kLanes);
        hwy::Prefetch(shortlist.rows + shortlist.count + kLanes);
      }
      tile<ByteDotOp>(
          rows, panels_.get_heads(panel), {0, HeadPanels::kQuads},
          [&](size_t, size_t v) HWY_ATTR { return hn::Load(kI32, lanes.terms + v * kLanes); },
          [&](size_t r, const Ints* sums) HWY_ATTR {
            const Index offset = get_offset(r);
            const Ints term = hn::Set(kI32, states[offset].term);
            Ints min_keys = hn::Set(kI32, hwy::LimitsMax<DistanceKey>());
            LOWDIM_UNROLL
            for (size_t v = 0; v < kPanelVectors; ++v) {
              const Ints keys = hn::Max(
                  ByteDotOp::finish(sums[v], term) * hn::Load(kI32, lanes.factors + v * kLanes),
                  hn::Load(kI32, lanes.min_keys + v * kLanes));
              hn::Store(keys, kI32, match_keys + match_count * kPanel + v * kLanes);
              min_keys = hn::Min(min_keys, keys);
            }
            matches[match_count] = offset;
            match_count += static_cast<size_t>(first + r < count) &
                           static_cast<size_t>(!hn::AllTrue(
                               kI32, hn::Gt(min_keys, hn::Set(kI32, shortlists[offset].limit))));
          });
    }
    return match_count;
  }

  HWY_NOINLINE void append_matches(size_t panel, size_t match_count) {
    const Index* rows = panels_.get_lanes(panel).rows;
    for (size_t i = 0; i < match_count; ++i) {
      CandidateList& shortlist = shortlists_[matches_[i]];
      append_panel(shortlist, match_keys_.row(i), rows);
      if (shortlist.count > shortlist.prune_threshold) prune(matches_[i]);
    }
  }

  /// Computes the keys of the shortlist's samples, and moves them to the candidate list.
  HWY_NOINLINE void measure_shortlist(size_t offset) {
    CandidateList& shortlist = shortlists_[offset];
    CandidateList& list = lists_[offset];
    lowdim::compute_row_keys(Norm::l2, scan_.query_codes.row(queries_[offset]), scan_.sample_codes,
                             shortlist.rows, shortlist.count, shortlist.keys);
    std::fill_n(shortlist.keys + shortlist.count, kPanel, ScalarQuantizer::kLargestKey + 1);
    for (size_t first = 0; first < shortlist.count; first += kPanel) {
      append_panel(list, shortlist.keys + first, shortlist.rows + first);
      if (reranker_.needs_pruning(list)) reranker_.prune(list, queries_[offset]);
    }
    shortlist.count = 0;
  }

  const HeadPanels& panels_;
  HeadRule rule_;
  PanelScan scan_;
  Reranker& reranker_;
  /// The number of samples that a shortlist accepts between prunings, and its largest
  /// `prune_threshold`: about three times its typical size.
  size_t headroom_;
  size_t max_count_;
  const Index* queries_ = nullptr;
  size_t query_count_ = 0;
  Matrix<ByteQuad> heads_;
  Matrix<QueryState> states_;
  CandidateLists shortlists_;
  CandidateLists lists_;
  Matrix<Index> matches_;
  Matrix<DistanceKey> match_keys_;
};

std::unique_ptr<PanelScanner> make_head_scanner(const HeadPanels& panels, const HeadRule& rule,
                                                const PanelScan& scan, Reranker& reranker) {
  return std::make_unique<HeadScanner>(panels, rule, scan, reranker);
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
