#include "neighbors/index/neighbor_graph.hpp"

#include "base/validation.hpp"

namespace lowdim {

WeightedGraph build_fuzzy_graph(const Table& x, const NeighborGraphOptions& options,
                                double bytes_per_edge, ThreadPool& thread_pool,
                                const NeighborHandler& handle_neighbors) {
  require(options.n_neighbors >= 2, Parameter("n_neighbors"), " must be at least 2, got ",
          options.n_neighbors);
  const size_t n = get_row_count(x);
  const auto edge_count = static_cast<double>(2 * n * std::min<size_t>(options.n_neighbors - 1, n));
  require_memory("the graph with these n_neighbors", (sizeof(Edge) + bytes_per_edge) * edge_count +
                                                         estimate_index_bytes(x, options.metric));
  const MetricInput input(x, options.metric, thread_pool, "X", get_precision(get_values(x)));
  if (options.metric == Metric::precomputed) check_precomputed_distances(input, true, thread_pool);
  const size_t k = std::min<size_t>(options.n_neighbors - 1, input.get_known_distance_count());
  if (k == 0) return {{0}, {{Range()}, Matrix<Edge>(kMaxLanes)}};

  const WeightFunction compute_weights = [&](NeighborList neighbors, float* weights,
                                             size_t worker) {
    if (handle_neighbors) handle_neighbors(neighbors, worker);
    compute_memberships(neighbors, {k + 1}, weights);
  };
  thread_pool.progress().begin_stage("indexing");
  // The index is freed before the graph is symmetrized.
  KnnGraph memberships = build_knn_graph(
      KnnSearcher(input, choose_graph_search(input.table(), k), Duplicates::collapse, thread_pool),
      k, compute_weights, thread_pool);
  return symmetrize(std::move(memberships), FuzzyUnion{}, thread_pool);
}

NeighborGraph neighbor_graph(const Table& x, const NeighborGraphOptions& options,
                             const Context& context) {
  const size_t n = get_row_count(x);
  ThreadPool thread_pool(context, 1e5 * static_cast<double>(n));
  std::vector<std::vector<Edge>> rows(n);
  const NeighborHandler store_distances = [&](NeighborList neighbors, size_t) {
    std::vector<Edge>& row = rows[neighbors.query];
    row.resize(neighbors.count);
    for (size_t i = 0; i < neighbors.count; ++i)
      row[i] = {neighbors.indices[i], static_cast<float>(neighbors.distances[i])};
  };
  // 12 bytes for each connectivity, and 20 for each of half as many distances.
  const WeightedGraph graph = build_fuzzy_graph(x, options, 22, thread_pool, store_distances);
  NeighborGraph result{{{0}, {}, {}},
                       to_adjacency_matrix(graph, 1, thread_pool),
                       static_cast<std::int64_t>(graph.neighbor_count + 1)};
  CsrMatrix& distances = result.distances;
  distances.columns.reserve(n * graph.neighbor_count);
  distances.values.reserve(n * graph.neighbor_count);
  for (size_t sample = 0; sample < n; ++sample) {
    for (const Edge edge : rows[sample]) {
      require(std::isfinite(edge.weight), "a distance from row ", Row{sample}, " of ",
              Parameter("X"), " is too large for float32: rescale the samples");
      distances.columns.push_back(edge.target);
      distances.values.push_back(edge.weight);
    }
    distances.starts.push_back(static_cast<std::int64_t>(distances.values.size()));
    if (sample % 4096 == 0) thread_pool.progress().poll();
  }
  return result;
}

}  // namespace lowdim
