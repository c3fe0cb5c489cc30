#include "neighbors/approximate/cell_prober.hpp"

namespace lowdim {
namespace {

/// The k-th smallest key, which unlike `list.limit` does not depend on the candidates' order.
DistanceKey find_kth_key(const CandidateList& list, size_t k) {
  const DistanceKey bound = find_kth_key_bound(list, k, 0);
  DistanceKey kth_key = 0;
  for (size_t i = 0; i < list.count; ++i)
    kth_key = std::max(kth_key, list.keys[i] <= bound ? list.keys[i] : 0);
  return kth_key;
}

std::unique_ptr<PanelScanner> make_scanner(const InvertedFile& file, const ProbeRule& rule,
                                           const PanelScan& scan, Reranker& reranker) {
  if (const HeadPanels* panels = file.get_head_panels())
    return make_head_scanner(*panels, rule.head_rule, scan, reranker);
  return make_staged_scanner(std::get<CodePanels>(file.panels), rule.stage_fractions, scan,
                             reranker);
}

}  // namespace

CellProber::CellProber(const InvertedFile& file, const ProbeRule& rule,
                       MatrixView<std::int16_t> query_codes, size_t max_queries, Reranker& reranker)
    : file_(file),
      rule_(rule),
      query_codes_(query_codes),
      k_(reranker.k()),
      ranker_(file.centroids),
      scanner_(make_scanner(file, rule, {file.codes, query_codes, max_queries}, reranker)),
      nearest_queues_(file.centroids.size()),
      other_queues_(file.centroids.size()) {}

void CellProber::probe(const Index* queries, size_t count) {
  scanner_->load(queries, count);
  for (Index offset = 0; offset < count; ++offset)
    active_.push_back({offset, rule_.min_count, 0, -1, ScalarQuantizer::kLargestKey});
  while (!active_.empty()) {
    select_cells(queries);
    // The nearest cell lowers the limit the most.
    scan_cells(nearest_queues_, true);
    scan_cells(other_queues_, false);
    remove_finished_queries();
  }
}

void CellProber::select_cells(const Index* queries) {
  const auto get_code = [&](size_t i) { return query_codes_.row(queries[active_[i].offset]); };
  ranker_.for_each_query(active_.size(), get_code, [&](size_t i, const DistanceKey* keys) {
    QueryState& state = active_[i];
    const CandidateList& cells = ranker_.select_nearest(keys, state.cell_count, state.max_key);
    state.nearest_key = *std::min_element(cells.keys, cells.keys + cells.count);
    for (size_t j = 0; j < cells.count; ++j) {
      if (cells.keys[j] <= state.probed_key) continue;
      auto& queues = cells.keys[j] == state.nearest_key ? nearest_queues_ : other_queues_;
      queues[cells.rows[j]].push_back(state.offset);
    }
    state.probed_key = cells.count < state.cell_count ? state.max_key : cells.limit;
  });
}

void CellProber::scan_cells(std::vector<std::vector<Index>>& queues, bool should_prune) {
  for (size_t cell = 0; cell < queues.size(); ++cell) {
    if (queues[cell].empty()) continue;
    scanner_->scan(file_.cell_panels[cell], queues[cell].data(), queues[cell].size());
    for (size_t i = 0; should_prune && i < queues[cell].size(); ++i)
      scanner_->prune(queues[cell][i]);
    queues[cell].clear();
  }
}

void CellProber::remove_finished_queries() {
  size_t kept_count = 0;
  for (QueryState state : active_) {
    if (!scanner_->finish(state.offset)) {
      state.probed_key = -1;
      active_[kept_count++] = state;
      continue;
    }
    state.cell_count *= 4;
    if (const CandidateList& list = get_candidates(state.offset); list.count >= k_) {
      const double max_key =
          state.nearest_key + rule_.max_relative_gap * (find_kth_key(list, k_) + 1);
      state.max_key = static_cast<DistanceKey>(std::min<double>(max_key, state.max_key));
    }
    if (state.probed_key < state.max_key) active_[kept_count++] = state;
  }
  active_.resize(kept_count);
}

}  // namespace lowdim
