#include "cluster/hierarchy/leaves.hpp"

#include "neighbors/index/deduplicated_index.hpp"

namespace lowdim {

UniqueSampleGraph::UniqueSampleGraph(const MetricSpace& space, size_t k, ThreadPool& thread_pool,
                                     size_t min_samples) {
  const DuplicateGroups groups(space.points(), thread_pool);
  const SampleSubset unique_samples(space, groups.first_rows, thread_pool);
  thread_pool.progress().begin_stage("searching neighbors", groups.size());
  const auto knn_index =
      make_plain_knn_index(unique_samples.space(), SearchAlgorithm::automatic, thread_pool);

  std::vector<Index> slot_of(groups.size());
  for (const Index group : knn_index->locality_order()) {
    slot_of[group] = rows.size();
    rows.push_back(groups.first_rows[group]);
    const Span<const Index> members = groups.members[group];
    sizes.push_back(static_cast<double>(members.size()));
    for (size_t i = 1; i < members.size(); ++i)
      duplicate_merges.push_back({members[0], members[i], 0});
  }
  neighbors = Matrix<ClusterNeighbor>(count(), std::min(k, count() - 1));
  core_distances.resize(count());
  const KnnResultHandler store_neighbors = [&](KnnResult result, size_t) {
    const Index slot = slot_of[result.query];
    for (size_t i = 0; i < neighbors.cols(); ++i)
      neighbors.row(slot)[i] = {slot_of[result.indices[i]], result.reduced_distances[i]};
    size_t sample_count = groups.members[result.query].size();
    for (size_t i = 0; sample_count < min_samples; ++i) {
      sample_count += groups.has_duplicates() ? groups.members[result.indices[i]].size() : 1;
      core_distances[slot] = result.reduced_distances[i];
    }
  };
  knn_index->search(unique_samples.space(), std::min(std::max(k + 1, min_samples), count()),
                    exclude_self(store_neighbors), thread_pool);
}

}  // namespace lowdim
