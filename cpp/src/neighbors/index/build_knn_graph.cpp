#include "neighbors/index/build_knn_graph.hpp"

namespace lowdim {
namespace {

/// Calls `function(neighbors)` for each of the `members` of a duplicate group, given the group's
/// nearest other groups. Up to `k` neighbors are listed, starting with the other members.
template <class Function>
void for_each_member(Span<const Index> members, NeighborList other_groups, size_t k,
                     const Function& function) {
  if (members.size() == 1) return function(other_groups);
  const size_t duplicate_count = std::min(members.size() - 1, k);
  const size_t count = std::min(duplicate_count + other_groups.count, k);
  std::vector<Index> indices(count);
  std::vector<double> distances(count);
  std::copy_n(other_groups.indices, count - duplicate_count, indices.data() + duplicate_count);
  std::copy_n(other_groups.distances, count - duplicate_count, distances.data() + duplicate_count);
  for (size_t member = 0; member < members.size(); ++member) {
    for (size_t i = 0; i < duplicate_count; ++i) indices[i] = members[i < member ? i : i + 1];
    function({members[member], count, indices.data(), distances.data()});
  }
}

}  // namespace

KnnGraph build_knn_graph(const KnnSearcher& searcher, size_t k,
                         const WeightFunction& compute_weights, ThreadPool& thread_pool) {
  const DuplicateGroups& groups = searcher.groups();
  KnnGraph graph(searcher.get_locality_order(thread_pool), k);
  graph.spacings = {std::vector<double>(graph.size()),
                    static_cast<std::int64_t>(std::min(k, kSpacingNeighbors))};
  // Maps a sample index to its vertex.
  const std::vector<Index> vertices = invert_permutation(graph.order);
  Matrix<float> weight_buffers(thread_pool.size(), round_up(k, kMaxLanes));

  const NeighborHandler store_edges = [&](NeighborList other_groups, size_t worker) {
    const double spacing = compute_spacing(other_groups);
    // The lookup of a group has three cache misses.
    const Span<const Index> members =
        groups.has_duplicates() ? groups.members[groups.group_indices[other_groups.query]]
                                : Span<const Index>{&other_groups.query, &other_groups.query + 1};
    for_each_member(members, other_groups, k, [&](NeighborList neighbors) {
      graph.spacings.means[neighbors.query] = spacing;
      float* weights = weight_buffers.row(worker);
      compute_weights(neighbors, weights, worker);
      const Index vertex = vertices[neighbors.query];
      const Span<Edge> edges = graph.edges[vertex];
      for (size_t i = 0; i < neighbors.count; ++i)
        edges[i] = {vertices[neighbors.indices[i]], weights[i]};
      std::fill(edges.begin() + neighbors.count, edges.end(), Edge{vertex, 0});
    });
  };
  searcher.search_self(k, store_edges, thread_pool);
  return graph;
}

double estimate_index_bytes(const Table& x, Metric metric) {
  // Each value's 16-bit code, by row and in padded panels.
  constexpr double kCodeBytes = 5;
  // The cells, and the candidate lists of up to a tenth of the samples.
  constexpr double kSampleBytes = 250;
  if (!std::holds_alternative<Points>(x) || !has_metric_space(metric) ||
      metric == Metric::precomputed)
    return 0;
  return static_cast<double>(get_row_count(x)) *
         (kSampleBytes +
          (kCodeBytes + get_metric_space_bytes(metric)) * static_cast<double>(get_column_count(x)));
}

SearchParameters choose_graph_search(const Table& x, size_t k) {
  // The farthest neighbors have small weights, so missing a few of them changes an embedding
  // little.
  constexpr double kRecall = 0.9;
  // With fewer samples the exact search costs little more.
  const size_t min_count = get_column_count(x) < 192 ? 30'000 : 10'000;
  if (get_row_count(x) < std::max(min_count, 100 * k + 1)) return SearchAlgorithm::automatic;
  SearchParameters parameters(SearchAlgorithm::approximate, kRecall);
  parameters.calibration_neighbor_count = k + 1;
  return parameters;
}

}  // namespace lowdim
