#pragma once

#include <utility>
#include <vector>

#include "graph/weighted_graph.hpp"
#include "lowdim/neighbors.hpp"

namespace lowdim {

/// A directed graph in which each vertex has `neighbor_count` weighted edges, nearest first. A
/// vertex with fewer neighbors is padded with self-loops of weight 0.
struct KnnGraph {
  /// Allocates the edges, and leaves them uninitialized.
  KnnGraph(std::vector<Index> vertex_order, size_t k);

  size_t size() const { return order.size(); }

  /// As in `WeightedGraph`.
  std::vector<Index> order;
  /// The rows occupy the second half of the entries, so that `symmetrize` can work in place. This
  /// buffer is most of the memory of an embedding.
  Csr<Edge> edges;
  size_t neighbor_count;
  /// By sample index.
  Spacings spacings;
};

/// Rearranges `graph` so that each row holds its vertex's incoming edges in order of source. The
/// outgoing edges follow the end of the row.
void transpose_in_place(KnnGraph& graph, ThreadPool& thread_pool);

/// The undirected graph whose weights are `combine(w(j, i), w(i, j))`, where an absent edge has
/// weight 0. `combine` must be commutative, with `combine(0, 0) == 0`.
template <class Combine>
WeightedGraph symmetrize(KnnGraph graph, const Combine& combine, ThreadPool& thread_pool) {
  thread_pool.progress().begin_stage("symmetrizing");
  transpose_in_place(graph, thread_pool);
  PerWorker<std::vector<float>> dense_rows(thread_pool, graph.size());
  thread_pool.parallel_for_blocks(graph.size(), 256, [&](Range vertices, size_t worker) {
    float* outgoing_weights = dense_rows[worker].data();
    for (size_t vertex = vertices.begin; vertex < vertices.end; ++vertex) {
      const Span<Edge> incoming = graph.edges[vertex];
      const Span<Edge> outgoing{incoming.end(), incoming.end() + graph.neighbor_count};
      for (const Edge edge : outgoing) outgoing_weights[edge.target] = edge.weight;
      size_t count = 0;
      const auto append_edge = [&](Index target, float incoming_weight) {
        const float weight =
            combine(incoming_weight, std::exchange(outgoing_weights[target], 0.0F));
        incoming[count] = {target, weight};
        count += weight > 0 ? 1 : 0;
      };
      for (const Edge edge : incoming) append_edge(edge.target, edge.weight);
      for (const Edge edge : outgoing) append_edge(edge.target, 0);
      graph.edges.rows[vertex].end = graph.edges.rows[vertex].begin + count;
    }
  });
  return {std::move(graph.order), std::move(graph.edges), graph.neighbor_count};
}

}  // namespace lowdim
