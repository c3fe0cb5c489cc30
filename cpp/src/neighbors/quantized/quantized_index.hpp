#pragma once

#include "neighbors/quantized/quantizer.hpp"

namespace lowdim {

/// The base of the indexes that find candidates among int16 codes, and re-rank them by exact
/// distances. A sample with no code is compared with every query, and the reverse.
class QuantizedIndex : public KnnIndex {
 public:
  void search(const MetricSpace& queries, size_t k, const KnnResultHandler& handle_result,
              ThreadPool& thread_pool) const final;
  const std::vector<Index>& locality_order() const final { return order_; }

 protected:
  QuantizedIndex(const MetricSpace& space, ThreadPool& thread_pool);

  /// Sets the locality order of the samples that have codes.
  void set_order(std::vector<Index> encoded_indices);
  PerWorker<Reranker> make_rerankers(const MetricSpace& queries, size_t k,
                                     const ThreadPool& thread_pool) const;

  Codes codes_;
  ScalarQuantizer quantizer_;

 private:
  /// Returns `codes.encoded_indices` in locality order.
  virtual std::vector<Index> order_queries(const Codes& codes, ThreadPool& thread_pool) const = 0;
  /// Finds the neighbors of the queries at `codes.encoded_indices`, which are in locality order.
  virtual void search_encoded(const MetricSpace& queries, const Codes& codes, size_t k,
                              const KnnResultHandler& handle_result,
                              ThreadPool& thread_pool) const = 0;

  std::vector<Index> order_;
};

}  // namespace lowdim
