#pragma once

#include "neighbors/approximate/inverted_file.hpp"
#include "neighbors/approximate/probe_rule.hpp"
#include "neighbors/quantized/panel_scanner.hpp"

namespace lowdim {

/// Searches an inverted file for a block of queries, one cell at a time, so that a cell is loaded
/// once for all the queries that probe it. For one thread.
class CellProber {
 public:
  CellProber(const InvertedFile& file, const ProbeRule& rule, MatrixView<std::int16_t> query_codes,
             size_t max_queries, Reranker& reranker);

  void probe(const Index* queries, size_t count);
  /// The candidates of the query at `offset` in the last block.
  CandidateList& get_candidates(size_t offset) { return scanner_->get_candidates(offset); }

 private:
  /// The keys are reduced distances to centroids.
  struct QueryState {
    Index offset;
    /// The next round probes up to this many of the nearest cells.
    size_t cell_count;
    DistanceKey nearest_key;
    /// Every cell up to this key has been probed.
    DistanceKey probed_key;
    /// No cell beyond this key needs to be probed.
    DistanceKey max_key;
  };

  /// Queues the unprobed cells of each active query's next round.
  void select_cells(const Index* queries);
  /// Scans the cells for the queries in their `queues`, and empties those.
  void scan_cells(std::vector<std::vector<Index>>& queues, bool should_prune);
  /// Updates each active query's `max_key`, and removes the queries that have reached it.
  void remove_finished_queries();

  const InvertedFile& file_;
  const ProbeRule& rule_;
  MatrixView<std::int16_t> query_codes_;
  size_t k_;
  CellRanker ranker_;
  std::unique_ptr<PanelScanner> scanner_;
  std::vector<QueryState> active_;
  /// For each cell, the offsets of the queries to which it is nearest, and of its other queries.
  std::vector<std::vector<Index>> nearest_queues_;
  std::vector<std::vector<Index>> other_queues_;
};

}  // namespace lowdim
