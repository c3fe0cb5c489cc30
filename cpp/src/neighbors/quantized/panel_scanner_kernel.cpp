#include <hwy/cache_control.h>

#include "neighbors/quantized/panel_scanner.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "neighbors/quantized/panel_scanner_kernel.cpp"
#include <hwy/foreach_target.h>

#include "neighbors/common/candidate_list-inl.hpp"
#include "neighbors/quantized/code_terms-inl.hpp"
#include "neighbors/quantized/head_scanner-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

template <Norm kNorm>
class StagedPanelScanner final : public StagedScanner {
 public:
  StagedPanelScanner(const CodePanels& panels, std::vector<float> stage_fractions,
                     const PanelScan& scan, Reranker& reranker)
      : panels_(panels),
        stage_fractions_(std::move(stage_fractions)),
        scan_(scan),
        reranker_(reranker),
        lists_(scan.max_queries, Reranker::capacity(reranker.k())),
        search_radii_(make_filled_matrix(scan.max_queries, 1, 0.0F)),
        codes_(make_filled_matrix<std::int16_t>(scan.max_queries + 1, scan.query_codes.cols, 0)),
        terms_(make_filled_matrix(panels_.stages().size(), scan.max_queries + 1,
                                  std::numeric_limits<DistanceKey>::max())),
        bounds_(make_filled_matrix(panels_.stages().size(), scan.max_queries + 1,
                                   std::numeric_limits<DistanceKey>::min())),
        partial_sums_(make_filled_matrix<DistanceKey>(scan.max_queries + kTileRows, kPanel, 0)),
        active_(scan.max_queries + 2 * kMaxLanes) {
    for (const Range stage : panels_.stages()) {
      // Per column, one sample costs a twelfth as much as a panel, plus a fixed overhead.
      const size_t remaining_pairs = panels_.stages().back().end - stage.begin;
      max_pairwise_counts_.push_back(12 * stage.size() / (remaining_pairs + 200));
    }
  }

  void load(const Index* queries, size_t count) override {
    queries_ = queries;
    for (size_t q = 0; q < count; ++q) {
      lists_.reset(q, ScalarQuantizer::kLargestKey);
      std::copy_n(scan_.query_codes.row(queries[q]), codes_.cols(), codes_.row(q));
      DistanceKey term = 0;
      for (size_t stage = 0; stage < terms_.rows(); ++stage) {
        terms_.row(stage)[q] = term +=
            panels_.compute_norm_term(codes_.row(q), panels_.stages()[stage]);
      }
      update_bounds(q);
    }
  }

  void scan(Range panels, const Index* offsets, size_t count) override {
    const size_t prefetched_pairs = std::min<size_t>(32, panels_.stages().back().end);
    for (size_t panel = panels.begin; panel < panels.end; ++panel) {
      if (panel + 1 < panels.end) panels_.prefetch(panel + 1, prefetched_pairs);
      scan_panel<false>(panel, offsets, count);
    }
  }

  void scan_mutually(size_t panel, const Index* offsets, size_t count,
                     CandidateList* sample_lists) override {
    sample_lists_ = sample_lists;
    for (size_t lane = 0; lane < kPanel; ++lane) sample_limits_[lane] = sample_lists[lane].limit;
    scan_panel<true>(panel, offsets, count);
  }

  void prune(size_t offset) override {
    reranker_.prune(lists_[offset], queries_[offset]);
    update_bounds(offset);
  }

  CandidateList& get_candidates(size_t offset) override { return lists_[offset]; }
  const float* get_search_radii() const override { return search_radii_.data(); }

 private:
  /// The largest partial key at the end of `stage` for which query `q` keeps a sample.
  HWY_INLINE DistanceKey get_stage_limit(size_t q, size_t stage) const {
    const DistanceKey limit = lists_[q].limit;
    // A query that has no limit yet, because it has too few candidates, skips no sample.
    if (stage >= stage_fractions_.size() || limit == ScalarQuantizer::kLargestKey) return limit;
    return static_cast<DistanceKey>(stage_fractions_[stage] * static_cast<float>(limit));
  }

  template <bool kMutual>
  HWY_INLINE void scan_panel(size_t panel, const Index* offsets, size_t count) {
    // Most counts are too small for a call of memmove.
    for (size_t i = 0; i < count; i += kLanes)
      hn::Store(hn::LoadN(kI32, as_ints(offsets + i), count - i), kI32, as_ints(&active_[i]));
    count = accumulate_stage<true, kMutual>(panel, 0, count);
    for (size_t stage = 1; stage < panels_.stages().size() && count > 0; ++stage) {
      if (max_pairwise_counts_[stage] > 0)
        count = finish_sparse_queries(panel, stage, count, kMutual);
      count = accumulate_stage<false, kMutual>(panel, stage, count);
    }
    if (count > 0) append_candidates(panel, count, kMutual);
  }

  HWY_INLINE void update_bounds(size_t q) {
    const auto reduced = static_cast<float>(lists_[q].limit);
    search_radii_[q] = kNorm == Norm::l2 ? std::sqrt(reduced) : reduced;
    for (size_t stage = 0; stage < terms_.rows(); ++stage)
      bounds_.row(stage)[q] = get_stage_limit(q, stage) - terms_.row(stage)[q];
  }

  /// Adds one stage to the partial sums of the active queries, and keeps those with at least one
  /// sample within their limit. Returns their count.
  template <bool kFirst, bool kMutual>
  HWY_NOINLINE size_t accumulate_stage(size_t panel, size_t stage, size_t active_count) {
    const DistanceKey* panel_terms = panels_.terms(panel, stage);
    const CodePair* pairs = panels_.pairs(panel);
    const Range pair_range = panels_.stages()[stage];
    const MatrixView<std::int16_t> codes = codes_.view();
    const DistanceKey* bounds = bounds_.row(stage);
    const DistanceKey* terms = terms_.row(stage);
    const DistanceKey* sample_limits = sample_limits_.data();
    Index* queries = active_.data();
    DistanceKey* partial_sums = partial_sums_.data();
    // The last tile is padded with a sentinel query whose bound excludes every sample.
    hn::StoreU(hn::Set(kI32, static_cast<std::int32_t>(lists_.size())), kI32,
               as_ints(queries + active_count));

    size_t kept_count = 0;
    for (size_t first = 0; first < active_count; first += kTileRows) {
      const CodePair* rows[kTileRows];
      LOWDIM_UNROLL
      for (size_t r = 0; r < kTileRows; ++r) rows[r] = as_pairs(codes.row(queries[first + r]));
      tile<CodeTerm<kNorm>>(
          rows, pairs, pair_range,
          [&](size_t r, size_t v) HWY_ATTR {
            const Ints term = hn::Load(kI32, panel_terms + v * kLanes);
            return kFirst
                       ? term
                       : hn::Add(term,
                                 hn::Load(kI32, partial_sums + (first + r) * kPanel + v * kLanes));
          },
          [&](size_t r, const Ints* sums) HWY_ATTR {
            const Index q = queries[first + r];
            Ints min_sums = sums[0];
            Ints min_excess = hn::Set(kI32, hwy::LimitsMax<DistanceKey>());
            LOWDIM_UNROLL
            for (size_t v = 0; v < kPanelVectors; ++v) {
              min_sums = hn::Min(min_sums, sums[v]);
              if constexpr (kMutual)
                min_excess =
                    hn::Min(min_excess, sums[v] - hn::Load(kI32, sample_limits + v * kLanes));
              hn::Store(sums[v], kI32, partial_sums + kept_count * kPanel + v * kLanes);
            }
            auto is_excluded = hn::Gt(min_sums, hn::Set(kI32, bounds[q]));
            if constexpr (kMutual)
              is_excluded = hn::And(is_excluded, hn::Gt(min_excess, hn::Set(kI32, -terms[q])));
            queries[kept_count] = q;
            kept_count += static_cast<size_t>(!hn::AllTrue(kI32, is_excluded));
          });
    }
    return kept_count;
  }

  /// A bit for each lane whose sum is at most `get_bounds(lane)`.
  template <class GetBounds>
  static HWY_INLINE std::uint32_t select_lanes(const DistanceKey* sums,
                                               const GetBounds& get_bounds) {
    std::uint32_t lanes = 0;
    LOWDIM_UNROLL
    for (size_t lane = 0; lane < kPanel; lane += kLanes)
      lanes |= hn::BitsFromMask(kI32, hn::Le(hn::Load(kI32, sums + lane), get_bounds(lane)))
               << lane;
    return lanes;
  }

  /// The lanes for whose samples a query's `sums` plus its `term` are within their limits.
  HWY_INLINE std::uint32_t select_sample_lanes(const DistanceKey* sums, DistanceKey term) const {
    return select_lanes(sums, [&](size_t lane) HWY_ATTR {
      return hn::Load(kI32, &sample_limits_[lane]) - hn::Set(kI32, term);
    });
  }

  HWY_INLINE void offer_to_sample(size_t panel, size_t lane, Index q, DistanceKey key) {
    if (reranker_.append(sample_lists_[lane], panels_.rows(panel)[lane], queries_[q], key))
      sample_limits_[lane] = sample_lists_[lane].limit;
  }

  /// Completes the distances of the active queries with few samples within their bound before
  /// `stage`, one pair at a time, and removes those queries. Returns the number of the others.
  HWY_NOINLINE size_t finish_sparse_queries(size_t panel, size_t stage, size_t active_count,
                                            bool is_mutual) {
    size_t kept_count = 0;
    for (size_t i = 0; i < active_count; ++i) {
      const Index q = active_[i];
      const DistanceKey* sums = partial_sums_.row(i);
      const Ints bound = hn::Set(kI32, bounds_.row(stage - 1)[q]);
      const DistanceKey term = terms_.row(stage - 1)[q];
      std::uint32_t lanes = select_lanes(sums, [&](size_t) HWY_ATTR { return bound; });
      if (is_mutual) lanes |= select_sample_lanes(sums, term);
      if (hwy::PopCount(lanes) > max_pairwise_counts_[stage]) {
        std::memmove(partial_sums_.row(kept_count), sums, kPanel * sizeof(DistanceKey));
        active_[kept_count++] = q;
        continue;
      }
      for (; lanes != 0; lanes &= lanes - 1) {
        const auto lane = static_cast<Index>(hwy::Num0BitsBelowLS1Bit_Nonzero32(lanes));
        pairs_.push_back({q, lane, sums[lane] + term});
      }
    }
    finish_pairs(panel, 2 * panels_.stages()[stage].begin, is_mutual);
    return kept_count;
  }

  /// Adds the columns from `first_col` to the keys of `pairs_`, and moves them to the lists.
  HWY_NOINLINE void finish_pairs(size_t panel, size_t first_col, bool is_mutual) {
    constexpr size_t kPrefetchDistance = 4;
    const auto get_tails = [&](size_t i) {
      const PartialPair& pair = pairs_[std::min(i, pairs_.size() - 1)];
      return std::array{scan_.query_codes.row(queries_[pair.offset]) + first_col,
                        scan_.sample_codes.row(panels_.rows(panel)[pair.lane]) + first_col};
    };
    for (size_t i = 0; i < pairs_.size(); ++i) {
      const auto tails = get_tails(i);
      Ints sum = hn::Zero(kI32);
      for_each_code_vector(scan_.query_codes.cols - first_col, get_tails(i + kPrefetchDistance),
                           [&](const auto& load) HWY_ATTR {
                             sum = add_code_differences<kNorm>(load(tails[0]), load(tails[1]), sum);
                           });
      const auto [q, lane, partial_key] = pairs_[i];
      const DistanceKey key = partial_key + hn::ReduceSum(kI32, sum);
      if (reranker_.append(lists_[q], queries_[q], panels_.rows(panel)[lane], key))
        update_bounds(q);
      if (is_mutual) offer_to_sample(panel, lane, q, key);
    }
    pairs_.clear();
  }

  HWY_NOINLINE void append_candidates(size_t panel, size_t active_count, bool is_mutual) {
    for (size_t i = 0; i < active_count; ++i) {
      const Index q = active_[i];
      const DistanceKey* sums = partial_sums_.row(i);
      const DistanceKey term = terms_.row(terms_.rows() - 1)[q];
      append_panel(lists_[q], sums, panels_.rows(panel), hn::Set(kI32, term));
      if (reranker_.needs_pruning(lists_[q])) prune(q);
      if (!is_mutual) continue;
      for (std::uint32_t lanes = select_sample_lanes(sums, term); lanes != 0; lanes &= lanes - 1) {
        const size_t lane = hwy::Num0BitsBelowLS1Bit_Nonzero32(lanes);
        offer_to_sample(panel, lane, q, sums[lane] + term);
      }
    }
  }

  const CodePanels& panels_;
  std::vector<float> stage_fractions_;
  PanelScan scan_;
  Reranker& reranker_;
  const Index* queries_ = nullptr;
  CandidateLists lists_;
  Matrix<float> search_radii_;
  /// For each stage, the most samples of a panel that are cheaper to finish one at a time.
  std::vector<size_t> max_pairwise_counts_;

  /// The queries' codes by offset, and then zeros.
  Matrix<std::int16_t> codes_;
  /// Each query's cumulative norm term at the end of each stage.
  Matrix<DistanceKey> terms_;
  /// Each query's limit minus `terms_`.
  Matrix<DistanceKey> bounds_;

  /// The partial sums and indices of the queries that are still active for the current panel.
  Matrix<DistanceKey> partial_sums_;
  Matrix<Index> active_;
  struct PartialPair {
    Index offset;
    Index lane;
    DistanceKey partial_key;
  };
  std::vector<PartialPair> pairs_;
  /// During `scan_mutually`, the lists of the panel's samples, and their limits.
  CandidateList* sample_lists_ = nullptr;
  Matrix<DistanceKey> sample_limits_{kPanel};
};

std::unique_ptr<StagedScanner> make_staged_scanner(const CodePanels& panels,
                                                   const std::vector<float>& stage_fractions,
                                                   const PanelScan& scan, Reranker& reranker) {
  if (panels.norm() == Norm::l2)
    return std::make_unique<StagedPanelScanner<Norm::l2>>(panels, stage_fractions, scan, reranker);
  return std::make_unique<StagedPanelScanner<Norm::l1>>(panels, stage_fractions, scan, reranker);
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(make_staged_scanner);
LOWDIM_KERNEL(make_head_scanner);
}  // namespace lowdim
#endif
