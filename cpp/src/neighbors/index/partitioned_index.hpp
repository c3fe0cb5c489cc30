#pragma once

#include <deque>

#include "neighbors/common/knn_index.hpp"
#include "neighbors/index/isolated_clusters.hpp"
#include "neighbors/index/sample_subset.hpp"

namespace lowdim {

/// Gives each isolated cluster an index of its own, since codes that span all samples are too
/// coarse to order the distances within one. A query that is in no cluster, or whose neighbors may
/// lie outside it, is answered by an index of all samples.
class PartitionedIndex final : public KnnIndex {
 public:
  using IndexFactory = std::function<std::unique_ptr<KnnIndex>(const MetricSpace& space)>;

  PartitionedIndex(const MetricSpace& space, IsolatedClusters clusters,
                   const IndexFactory& make_cluster_index, std::unique_ptr<KnnIndex> full_index,
                   ThreadPool& thread_pool);

  void search(const MetricSpace& queries, size_t k, const KnnResultHandler& handle_result,
              ThreadPool& thread_pool) const override;
  const std::vector<Index>& locality_order() const override { return order_; }

 private:
  struct Partition {
    Partition(const MetricSpace& space, const std::vector<Index>& rows, ThreadPool& thread_pool)
        : samples(space, rows, thread_pool) {}

    SampleSubset samples;
    std::unique_ptr<KnnIndex> index;
  };

  IsolatedClusters clusters_;
  std::vector<IsolatedClusters::Location> locations_;
  std::deque<Partition> partitions_;
  std::unique_ptr<KnnIndex> full_index_;
  std::vector<Index> order_;
};

}  // namespace lowdim
