#include "cluster/kmeans/lloyd.hpp"

#include "distance/ordering.hpp"

namespace lowdim {
namespace {

/// Relocates the samples that are farthest from their centers to the empty clusters, one to each.
void fill_empty_clusters(Partition& partition, size_t cluster_count,
                         const std::vector<double>& weights) {
  std::vector<Index> empty;
  for (Index label = 0; label < cluster_count; ++label) {
    if (partition.is_empty(label)) empty.push_back(label);
  }
  if (empty.empty()) return;
  const std::vector<double> squared_distances = partition.compute_squared_distances();
  std::vector<KeyIndexPair> farthest;
  for (Index row = 0; row < squared_distances.size(); ++row) {
    if (squared_distances[row] > 0 && weights[row] > 0)
      farthest.push_back({-squared_distances[row], row});
  }
  const size_t count = std::min(empty.size(), farthest.size());
  std::partial_sort(farthest.data(), farthest.data() + count, farthest.data() + farthest.size());
  std::vector<LabelChange> changes;
  for (size_t i = 0; i < count; ++i) {
    changes.push_back({farthest[i].row, partition.labels()[farthest[i].row], empty[i]});
    partition.relabel(farthest[i].row, empty[i]);
  }
  partition.update_sums(changes);
}

/// Distant samples such as fill values inflate the variance until any shift would count as
/// convergence. The within-cluster variance then replaces it.
double compute_shift_limit(const LloydCriteria& criteria, const Partition& partition,
                           size_t cluster_count) {
  double squares = 0;
  double weight = 0;
  for (size_t label = 0; label < cluster_count; ++label) {
    const ClusterTotals totals = partition.get_totals(label);
    squares += totals.sum_of_squares;
    weight += totals.weight;
  }
  const double within_variance = squares / weight / static_cast<double>(criteria.feature_count);
  const bool inflated =
      criteria.mean_variance > 100 * static_cast<double>(cluster_count) * within_variance;
  return criteria.tolerance * (inflated ? within_variance : criteria.mean_variance);
}

}  // namespace

size_t run_lloyd(Partition& partition, size_t cluster_count, const std::vector<double>& weights,
                 const LloydCriteria& criteria, Progress& progress) {
  progress.begin_stage("k-means", criteria.max_iterations);
  size_t iterations = 0;
  for (bool done = false; !done; progress.add_units(1)) {
    const std::vector<LabelChange> changes = partition.assign();
    ++iterations == 1 ? partition.recompute_sums() : partition.update_sums(changes);
    fill_empty_clusters(partition, cluster_count, weights);
    done = partition.update_centers() <= compute_shift_limit(criteria, partition, cluster_count) ||
           (changes.empty() && iterations > 1) || iterations == criteria.max_iterations;
  }
  partition.remove_rounding_errors();
  partition.update_centers();
  // Centers are returned in the input's precision, and the labels must be consistent with them.
  partition.round_centers();
  partition.assign();
  return iterations;
}

}  // namespace lowdim
