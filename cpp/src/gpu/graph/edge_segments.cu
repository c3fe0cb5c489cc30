#include "gpu/graph/edge_segments.hpp"

#include "gpu/runtime/algorithms.hpp"
#include "gpu/runtime/launch.hpp"

namespace lowdim::gpu {

EdgeSegments make_edge_segments(const DeviceGraph& graph, float min_weight) {
  Stream& stream = graph.stream();
  const size_t n = graph.size();
  const GraphView<const Edge> rows = graph.view();
  Buffer<Index> starts(stream, n + 1);
  launch(stream, n + 1, [=, counts = starts.data()] LOWDIM_DEVICE(Index vertex) {
    Index edge_count = 0;
    if (vertex < n) {
      for (const Edge edge : rows[vertex]) edge_count += edge.weight >= min_weight ? 1 : 0;
    }
    counts[vertex] = ceil_div(edge_count, kSegmentLength);
  });
  convert_counts_to_offsets(stream, starts);

  const size_t count = starts.download_last();
  EdgeSegments segments{std::move(starts), Buffer<Index>(stream, count),
                        Buffer<Edge>(stream, count * kSegmentLength)};
  launch(stream, n,
         [=, starts = segments.starts.data(), vertices = segments.vertices.data(),
          edges = segments.edges.data()] LOWDIM_DEVICE(Index vertex) {
           const Span<const Edge> row = rows[vertex];
           const Edge* next = row.begin();
           for (Index segment = starts[vertex]; segment < starts[vertex + 1]; ++segment) {
             vertices[segment] = vertex;
             for (Index slot = 0; slot < kSegmentLength; ++slot) {
               while (next < row.end() && next->weight < min_weight) ++next;
               edges[slot * count + segment] = next < row.end() ? *next++ : Edge{vertex, 0};
             }
           }
         });
  return segments;
}

Buffer<float> compute_degrees(const DeviceGraph& graph, float min_weight) {
  Buffer<float> degrees(graph.stream(), graph.size());
  launch(graph.stream(), graph.size(),
         [min_weight, rows = graph.view(), degrees = degrees.data()] LOWDIM_DEVICE(Index vertex) {
           float degree = 0;
           for (const Edge edge : rows[vertex])
             degree += edge.weight >= min_weight ? edge.weight : 0;
           degrees[vertex] = degree;
         });
  return degrees;
}

}  // namespace lowdim::gpu
