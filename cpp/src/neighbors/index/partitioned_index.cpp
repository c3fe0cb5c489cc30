#include "neighbors/index/partitioned_index.hpp"

namespace lowdim {

PartitionedIndex::PartitionedIndex(const MetricSpace& space, IsolatedClusters clusters,
                                   const IndexFactory& make_cluster_index,
                                   std::unique_ptr<KnnIndex> full_index, ThreadPool& thread_pool)
    : KnnIndex(space),
      clusters_(std::move(clusters)),
      locations_(clusters_.locate(space, space, thread_pool)),
      full_index_(std::move(full_index)) {
  for (const std::vector<Index>& members : clusters_.members) {
    Partition& partition = partitions_.emplace_back(space, members, thread_pool);
    partition.index = make_cluster_index(partition.samples.space());
    for (const Index offset : partition.index->locality_order()) {
      if (locations_[members[offset]].cluster + 1 == partitions_.size())
        order_.push_back(members[offset]);
    }
  }
  for (const Index row : full_index_->locality_order()) {
    if (locations_[row].cluster == IsolatedClusters::kNone) order_.push_back(row);
  }
}

void PartitionedIndex::search(const MetricSpace& queries, size_t k,
                              const KnnResultHandler& handle_result,
                              ThreadPool& thread_pool) const {
  const bool is_self = is_self_query(queries);
  const std::vector<IsolatedClusters::Location> locations =
      is_self ? locations_ : clusters_.locate(space_, queries, thread_pool);
  std::vector<std::vector<Index>> cluster_queries(partitions_.size());
  for (Index row = 0; row < locations.size(); ++row) {
    if (locations[row].cluster != IsolatedClusters::kNone)
      cluster_queries[locations[row].cluster].push_back(row);
  }
  // Searches `index` for the queries at `rows`, which are those of `subset` if it is not null.
  const auto search_rows = [&](const KnnIndex& index, const std::vector<Index>& rows,
                               const SampleSubset* subset, const KnnResultHandler& handler) {
    if (rows.empty()) return;
    std::optional<SampleSubset> copy;
    if (subset == nullptr) subset = &copy.emplace(queries, rows, thread_pool);
    const KnnResultHandler map_query = [&](KnnResult result, size_t worker) {
      result.query = rows[result.query];
      handler(result, worker);
    };
    thread_pool.progress().begin_stage("searching neighbors", rows.size());
    index.search(subset->space(), k, map_query, thread_pool);
  };

  std::vector<std::uint8_t> is_answered(locations.size());
  for (Index cluster = 0; cluster < partitions_.size(); ++cluster) {
    const std::vector<Index>& members = clusters_.members[cluster];
    if (members.size() < k) continue;
    const KnnResultHandler accept_if_inside = [&](KnnResult result, size_t worker) {
      const auto [query_cluster, clearance] = locations[result.query];
      if (query_cluster != cluster ||
          space_.to_length(result.reduced_distances[k - 1]) >= clearance)
        return;
      is_answered[result.query] = 1;
      for (size_t i = 0; i < k; ++i) result.indices[i] = members[result.indices[i]];
      handle_result(result, worker);
    };
    const Partition& partition = partitions_[cluster];
    search_rows(*partition.index, is_self ? members : cluster_queries[cluster],
                is_self ? &partition.samples : nullptr, accept_if_inside);
  }
  std::vector<Index> unanswered;
  for (Index row = 0; row < locations.size(); ++row) {
    if (is_answered[row] == 0) unanswered.push_back(row);
  }
  search_rows(*full_index_, unanswered, nullptr, handle_result);
}

}  // namespace lowdim
