#pragma once

#include "neighbors/approximate/probe_rule.hpp"
#include "neighbors/quantized/quantized_index.hpp"

namespace lowdim {

/// Approximate kNN index: an inverted file (IVF), in which a query scans only the k-means cells
/// nearest to it. The `ProbeRule` is calibrated to `recall` on the exact neighbors of a subsample.
/// A search of the indexed samples for few neighbors may probe fewer cells, and refine the graph.
class InvertedFileIndex final : public QuantizedIndex {
 public:
  /// If `calibration_neighbor_count` is positive, the rule is calibrated once, for that many
  /// neighbors of the indexed samples. Otherwise each search calibrates it on its own queries.
  InvertedFileIndex(const MetricSpace& space, double recall, size_t calibration_neighbor_count,
                    bool needs_exact_distances, ThreadPool& thread_pool);

 private:
  std::vector<Index> order_queries(const Codes& codes, ThreadPool& thread_pool) const override;
  void search_encoded(const MetricSpace& queries, const Codes& codes, size_t k,
                      const KnnResultHandler& handle_result,
                      ThreadPool& thread_pool) const override;

  struct Calibration {
    ProbeRule rule;
    /// Misses several times as many neighbors, which a `GraphRefiner` may then find.
    ProbeRule coarse_rule;
    /// The sampled queries, and the reduced distances to their k-th neighbors.
    std::vector<Index> rows;
    std::vector<double> kth_reduced_distances;
    size_t k;
    double max_miss_count;
  };

  Calibration calibrate(const MetricSpace& queries, const Codes& codes, size_t k,
                        ThreadPool& thread_pool) const;
  bool should_refine(const Calibration& calibration) const;
  /// Searches the indexed samples by the coarse rule, and refines the resulting graph. Returns
  /// false, without any result, if the sampled queries would miss too many neighbors.
  bool search_and_refine(const Calibration& calibration, const KnnResultHandler& handle_result,
                         ThreadPool& thread_pool) const;
  /// The result for the indexed sample `query` from its codes alone, if they are accurate enough.
  std::optional<KnnResult> rank_by_codes(CandidateList& list, Index query,
                                         Reranker& reranker) const;
  void search_rows(const MetricSpace& queries, const Codes& codes, const std::vector<Index>& rows,
                   size_t k, const ProbeRule& rule, const KnnResultHandler& handle_result,
                   ThreadPool& thread_pool) const;

  double recall_;
  bool needs_exact_distances_;
  InvertedFile file_;
  std::optional<Calibration> fixed_calibration_;
};

}  // namespace lowdim
