#include "graph/knn_graph.hpp"

#include <cstring>

namespace lowdim {

KnnGraph::KnnGraph(std::vector<Index> vertex_order, size_t k)
    : order(std::move(vertex_order)),
      edges{std::vector<Range>(size()), Matrix<Edge>(2 * size() * k + kMaxLanes)},
      neighbor_count(k) {
  for (size_t vertex = 0; vertex < size(); ++vertex)
    edges.rows[vertex] = {(size() + vertex) * k, (size() + vertex + 1) * k};
}

void transpose_in_place(KnnGraph& graph, ThreadPool& thread_pool) {
  const size_t n = graph.size();
  const size_t k = graph.neighbor_count;
  Edge* entries = graph.edges.entries.data();
  // Touch each 2 MB huge page in parallel. Otherwise the memmove calls would fault them all in on
  // one thread.
  thread_pool.parallel_for_blocks(n * k, 1 << 18,
                                  [&](Range range, size_t) { entries[range.begin] = {}; });
  // In both passes, a vertex's outgoing edges start at the end of its row.
  for (Range& row : graph.edges.rows) row.end = row.begin;
  const auto for_each_edge = [entries, k, rows = graph.edges.rows.data()](Index source,
                                                                          const auto& emit) {
    const Edge* outgoing = entries + rows[source].end;
    for (size_t i = 0; i < k; ++i) emit(outgoing[i].target, {source, outgoing[i].weight});
  };
  const auto move_outgoing_edges = [&](size_t vertex, size_t offset) {
    // There are n k incoming edges in all, so no move overwrites edges that have yet to move.
    std::memmove(entries + offset, entries + (n + vertex) * k, k * sizeof(Edge));
    return k;
  };
  transpose_into(graph.edges, n, for_each_edge, move_outgoing_edges, thread_pool);
}

}  // namespace lowdim
