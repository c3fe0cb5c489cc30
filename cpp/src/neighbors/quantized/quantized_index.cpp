#include "neighbors/quantized/quantized_index.hpp"

namespace lowdim {

QuantizedIndex::QuantizedIndex(const MetricSpace& space, ThreadPool& thread_pool)
    : KnnIndex(space), quantizer_(space, codes_, thread_pool) {}

void QuantizedIndex::set_order(std::vector<Index> encoded_indices) {
  order_ = codes_.encoded_indices = std::move(encoded_indices);
  order_.insert(order_.end(), codes_.outlier_indices.begin(), codes_.outlier_indices.end());
}

PerWorker<Reranker> QuantizedIndex::make_rerankers(const MetricSpace& queries, size_t k,
                                                   const ThreadPool& thread_pool) const {
  // The queries' own error would make an approximate result depend on its batch.
  const double error_sum =
      codes_.error + (is_self_query(queries) ? codes_.error : quantizer_.get_max_error());
  const Reranker::ErrorBoundFunction widen = [this, error_sum](DistanceKey key, Index) {
    return quantizer_.widen(key, error_sum);
  };
  return PerWorker<Reranker>(thread_pool, space_, queries, k, widen);
}

void QuantizedIndex::search(const MetricSpace& queries, size_t k,
                            const KnnResultHandler& handle_result, ThreadPool& thread_pool) const {
  Codes query_codes;
  if (!is_self_query(queries)) {
    query_codes = quantizer_.encode(queries.points(), thread_pool);
    query_codes.encoded_indices = order_queries(query_codes, thread_pool);
  }
  const Codes& codes = is_self_query(queries) ? codes_ : query_codes;
  if (!codes.encoded_indices.empty()) search_encoded(queries, codes, k, handle_result, thread_pool);

  PerWorker<Reranker> rerankers = make_rerankers(queries, k, thread_pool);
  thread_pool.parallel_for(codes.outlier_indices.size(), [&](size_t i, size_t worker) {
    CandidateList empty{};
    handle_result(rerankers[worker].rerank(empty, codes.outlier_indices[i], order_), worker);
    thread_pool.progress().add_units(1);
  });
}

}  // namespace lowdim
