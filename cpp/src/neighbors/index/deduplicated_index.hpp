#pragma once

#include "distance/ordering.hpp"
#include "matrix/duplicates.hpp"
#include "neighbors/index/factory.hpp"
#include "neighbors/index/sample_subset.hpp"

namespace lowdim {

/// Estimates from a subsample whether `x` has enough duplicates to justify deduplication.
bool has_many_duplicates(Points x, ThreadPool& thread_pool);

/// Indexes one sample per duplicate group. No distance bound separates duplicates, so any other
/// index takes time quadratic in their number.
class DeduplicatedIndex final : public KnnIndex {
 public:
  DeduplicatedIndex(const MetricSpace& space, const SearchParameters& parameters,
                    ThreadPool& thread_pool);
  void search(const MetricSpace& queries, size_t k, const KnnResultHandler& handle_result,
              ThreadPool& thread_pool) const override;
  const std::vector<Index>& locality_order() const override { return order_; }

 private:
  /// Writes to `nearest` the `k` nearest samples among the members of `groups`.
  void expand_result(KnnResult groups, size_t k, std::vector<KeyIndexPair>& nearest) const;

  DuplicateGroups duplicates_;
  SampleSubset unique_samples_;
  std::unique_ptr<KnnIndex> index_;
  std::vector<Index> order_;
};

}  // namespace lowdim
