#pragma once

#include "gpu/graph/device_graph.hpp"
#include "gpu/runtime/algorithms.hpp"
#include "gpu/runtime/launch.hpp"

namespace lowdim::gpu {

/// Sets the edges of `graph` as `lowdim::symmetrize` does. `directed` holds
/// `graph.neighbor_count()` edges for each vertex. A row has the incoming edges in order of source,
/// and then the others.
template <class Combine>
void symmetrize(Buffer<Edge> directed, Combine combine, DeviceGraph& graph) {
  Stream& stream = graph.stream();
  const auto k = static_cast<Index>(graph.neighbor_count());
  const DevicePointer<const Edge> outgoing = directed.data();
  Buffer<Index> targets(stream, directed.size());
  launch(stream, directed.size(), [outgoing, targets = targets.data()] LOWDIM_DEVICE(Index offset) {
    targets[offset] = outgoing[offset].target;
  });
  const Groups groups = group_by_key(stream, std::move(targets), graph.size());
  const DevicePointer<const Index> incoming = groups.items.data();
  const DevicePointer<const Index> starts = groups.starts.data();

  Buffer<Range> rows(stream, graph.size());
  Buffer<Edge> edge_buffer(stream, 2 * directed.size());
  const DevicePointer<Edge> edges = edge_buffer.data();
  launch(stream, graph.size(), [=, rows = rows.data()] LOWDIM_DEVICE(Index vertex) {
    rows[vertex] = {starts[vertex] + vertex * k, starts[vertex + 1] + (vertex + 1) * k};
  });
  launch(stream, directed.size(), [=] LOWDIM_DEVICE(Index position) {
    const Index offset = incoming[position];
    const Edge edge = outgoing[offset];
    edges[position + edge.target * k] = {offset / k, combine(edge.weight, 0)};
  });
  launch(stream, directed.size(), [=] LOWDIM_DEVICE(Index offset) {
    const Index vertex = offset / k;
    const Edge edge = outgoing[offset];
    const Index begin = starts[vertex];
    const Index end = starts[vertex + 1];
    const Index position = begin + find_lower_bound(incoming + begin, end - begin, edge.target * k);
    // The self-loops that pad a row have weight 0, and must not all write one entry.
    const bool is_mutual =
        edge.weight > 0 && position < end && incoming[position] < (edge.target + 1) * k;
    if (is_mutual) {
      // The same argument order at both ends gives equal bits.
      const float other = outgoing[incoming[position]].weight;
      edges[position + vertex * k].weight =
          combine(std::min(edge.weight, other), std::max(edge.weight, other));
    }
    edges[end + offset] = {edge.target, is_mutual ? 0 : combine(edge.weight, 0)};
  });
  graph.set_edges(std::move(rows), std::move(edge_buffer));
  graph.drop_empty_edges();
}

}  // namespace lowdim::gpu
