#include "gpu/graph/device_graph.hpp"

#include "gpu/runtime/algorithms.hpp"
#include "gpu/runtime/launch.hpp"

namespace lowdim::gpu {
namespace {

/// Copies the first `max_count` edges of each of `vertices` to the host.
Csr<Edge> download_rows(const DeviceGraph& graph, const std::vector<Index>& vertices,
                        size_t max_count) {
  Stream& stream = graph.stream();
  const size_t count = vertices.size();
  const Buffer<Index> selected(stream, vertices);
  Buffer<Index> offsets(stream, count + 1);
  launch(stream, count + 1,
         [=, graph = graph.view(), selected = selected.data(),
          counts = offsets.data()] LOWDIM_DEVICE(Index index) {
           counts[index] = index < count ? std::min(graph[selected[index]].size(), max_count) : 0;
         });
  convert_counts_to_offsets(stream, offsets);
  const std::vector<Index> starts = offsets.download();
  Buffer<Edge> edges(stream, starts.back());
  launch(stream, count,
         [graph = graph.view(), selected = selected.data(), offsets = offsets.data(),
          edges = edges.data()] LOWDIM_DEVICE(Index index) {
           const Edge* source = graph[selected[index]].begin();
           const Index end = offsets[index + 1];
           for (Index offset = offsets[index]; offset < end; ++offset) edges[offset] = *source++;
         });

  require_memory("the graph", static_cast<double>(edges.size() * sizeof(Edge)));
  Csr<Edge> result{std::vector<Range>(count), Matrix<Edge>(edges.size() + kMaxLanes)};
  for (size_t index = 0; index < count; ++index)
    result.rows[index] = {starts[index], starts[index + 1]};
  stream.download(edges.data(), edges.size(), result.entries.data());
  return result;
}

void compact_rows(Stream& stream, Buffer<Range>& rows, GraphView<Edge> graph) {
  launch(stream, rows.size(), [graph, rows = rows.data()] LOWDIM_DEVICE(Index vertex) {
    const Span<Edge> edges = graph[vertex];
    size_t count = 0;
    for (const Edge edge : edges) {
      if (edge.weight > 0) edges[count++] = edge;
    }
    rows[vertex].end = rows[vertex].begin + count;
  });
}

}  // namespace

void DeviceGraph::read_rows(const std::vector<Index>& vertices, size_t max_count,
                            const RowHandler& handle_row, ThreadPool& thread_pool) const {
  const Csr<Edge> rows = download_rows(*this, vertices, max_count);
  thread_pool.parallel_for_blocks(rows.size(), 4096, [&](Range range, size_t) {
    for (size_t index = range.begin; index < range.end; ++index) handle_row(index, rows[index]);
  });
}

const WeightedGraph& DeviceGraph::get_host_graph() const {
  if (!host_graph_)
    host_graph_ = {order_, download_rows(*this, make_index_range(size()), kAllEdges),
                   neighbor_count_};
  return *host_graph_;
}

void DeviceGraph::drop_empty_edges() {
  compact_rows(stream_, rows_, mutable_view());
}

}  // namespace lowdim::gpu
