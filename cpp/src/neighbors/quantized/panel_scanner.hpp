#pragma once

#include "neighbors/quantized/head_panels.hpp"

namespace lowdim {

/// Collects the candidates of a block of queries from panels of codes.
class PanelScanner {
 public:
  virtual ~PanelScanner() = default;

  /// Starts a block, with empty candidate lists. The other methods identify a query by its offset
  /// in `queries`, which must outlive the block.
  virtual void load(const Index* queries, size_t count) = 0;
  virtual void scan(Range panels, const Index* offsets, size_t count) = 0;
  /// Lowers a query's limit to that of its current candidates.
  virtual void prune(size_t offset) = 0;
  /// Brings a query's candidates up to date with the scans. Returns false if it has discarded them
  /// instead, and needs those scans again. That happens at most once for each query.
  virtual bool finish(size_t offset) = 0;
  virtual CandidateList& get_candidates(size_t offset) = 0;
};

/// Abandons a sample whose partial distance, at the end of a stage, exceeds the query's limit. Its
/// candidates are always up to date.
class StagedScanner : public PanelScanner {
 public:
  bool finish(size_t /*offset*/) final { return true; }
  /// Scans `panel` for all queries, and also offers the queries as candidates to its samples, which
  /// have the `kPanel` `sample_lists`. The queries must be indexed samples, and the scan exact.
  virtual void scan_mutually(size_t panel, const Index* offsets, size_t count,
                             CandidateList* sample_lists) = 0;
  /// Each query's limit, converted from a reduced distance to a distance.
  virtual const float* get_search_radii() const = 0;
};

struct PanelScan {
  /// The codes that the panels hold, by row.
  MatrixView<std::int16_t> sample_codes;
  MatrixView<std::int16_t> query_codes;
  size_t max_queries;
};

/// For each stage but the last, `stage_fractions` has the fraction of the limit above which a
/// partial distance is abandoned. If it is empty, the scan is exact.
extern const Kernel<std::unique_ptr<StagedScanner>(const CodePanels& panels,
                                                   const std::vector<float>& stage_fractions,
                                                   const PanelScan& scan, Reranker& reranker)>
    make_staged_scanner;

/// Which samples of `HeadPanels` a query compares by their whole codes.
struct HeadRule {
  /// Those whose head key is at most this multiple of the k-th smallest.
  float max_key_ratio;
  /// If that limit is below this fraction of the k-th candidate's key, the query is restarted with
  /// a higher one.
  float min_limit_fraction;
  /// Their expected number.
  size_t typical_count;
};

extern const Kernel<std::unique_ptr<PanelScanner>(const HeadPanels& panels, const HeadRule& rule,
                                                  const PanelScan& scan, Reranker& reranker)>
    make_head_scanner;

}  // namespace lowdim
