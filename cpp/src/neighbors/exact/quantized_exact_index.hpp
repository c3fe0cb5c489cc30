#pragma once

#include "neighbors/exact/panel_filter.hpp"
#include "neighbors/quantized/quantized_index.hpp"

namespace lowdim {

/// Exact kNN index that compares blocks of queries with panels of int16 codes, nearest panels
/// first. A query skips a panel whose lower bound exceeds its search radius.
class QuantizedExactIndex final : public QuantizedIndex {
 public:
  QuantizedExactIndex(const MetricSpace& space, ThreadPool& thread_pool);

 private:
  std::vector<Index> order_queries(const Codes& codes, ThreadPool& thread_pool) const override;
  void search_encoded(const MetricSpace& queries, const Codes& codes, size_t k,
                      const KnnResultHandler& handle_result,
                      ThreadPool& thread_pool) const override;
  /// The fraction of the panels that the filter lets an indexed sample scan.
  double estimate_scanned_fraction(PerWorker<Reranker>& rerankers, ThreadPool& thread_pool) const;
  bool prefers_symmetric_search(PerWorker<Reranker>& rerankers, ThreadPool& thread_pool) const;
  void compute_bounding_sphere(size_t panel, const Index* rows, size_t count);

  CodePanels panels_;
  BoundingSpheres spheres_;
};

}  // namespace lowdim
