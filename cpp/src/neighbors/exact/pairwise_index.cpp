#include "neighbors/exact/pairwise_index.hpp"

#include "neighbors/exact/bit_sliced_index.hpp"
#include "neighbors/exact/sparse_index.hpp"

namespace lowdim {

void PairwiseIndex::search(const MetricInput& queries, const std::vector<Index>& query_rows,
                           size_t k, const KnnResultHandler& handle_result,
                           ThreadPool& thread_pool) const {
  PerWorker<TopKSelector> selectors(thread_pool, k);
  const DistanceRowHandler select_nearest = [&](size_t query, double* reduced, size_t worker) {
    TopKSelector& selector = selectors[worker];
    for (Index sample = 0, n = distances_->size(); sample < n; ++sample) {
      // A tie loses to the samples before it.
      if (reduced[sample] < selector.limit()) selector.push({reduced[sample], sample});
    }
    handle_result(selector.pop_sorted(query), worker);
    thread_pool.progress().add_units(1);
  };
  for_each_reduced_row(*distances_, queries, query_rows, select_nearest, thread_pool);
}

std::unique_ptr<PairwiseIndex> make_pairwise_index(const MetricInput& input,
                                                   const std::vector<Index>& rows,
                                                   ThreadPool& thread_pool) {
  const Metric metric = input.metric();
  if (metric == Metric::cosine || metric == Metric::euclidean || metric == Metric::sqeuclidean)
    return std::make_unique<SparseIndex>(input, rows, thread_pool);
  if (should_pack_bits(input, thread_pool))
    return std::make_unique<BitSlicedIndex>(input, rows, thread_pool);
  return std::make_unique<PairwiseIndex>(make_pairwise_distances(input, rows, thread_pool));
}

}  // namespace lowdim
