#pragma once

#include <optional>

#include "gpu/runtime/buffer.hpp"
#include "graph/resident_graph.hpp"

namespace lowdim::gpu {

/// What a kernel needs of a `DeviceGraph`.
template <class EdgeType>
struct GraphView {
  LOWDIM_DEVICE Span<EdgeType> operator[](Index vertex) const {
    const Range row = rows[vertex];
    return {&edges[0] + row.begin, &edges[0] + row.end};
  }

  DevicePointer<const Range> rows;
  DevicePointer<EdgeType> edges;
  /// Vertex i is sample `order[i]`.
  DevicePointer<const Index> order;
};

/// A `WeightedGraph` in device memory. It owns the stream of the fit.
class DeviceGraph final : public ResidentGraph {
 public:
  /// The order and the edges must then be set.
  explicit DeviceGraph(size_t neighbor_count) : neighbor_count_(neighbor_count) {}

  const std::vector<Index>& order() const override { return order_; }
  size_t neighbor_count() const override { return neighbor_count_; }
  void read_rows(const std::vector<Index>& vertices, size_t max_count, const RowHandler& handle_row,
                 ThreadPool& thread_pool) const override;
  const WeightedGraph& get_host_graph() const override;

  Stream& stream() const { return stream_; }
  GraphView<const Edge> view() const { return {rows_.data(), edges_.data(), device_order_.data()}; }
  GraphView<Edge> mutable_view() { return {rows_.data(), edges_.data(), device_order_.data()}; }

  void set_order(std::vector<Index> order) {
    order_ = std::move(order);
    device_order_ = Buffer<Index>(stream_, order_);
  }
  /// `rows` holds each vertex's range in `edges`.
  void set_edges(Buffer<Range> rows, Buffer<Edge> edges) {
    rows_ = std::move(rows);
    edges_ = std::move(edges);
  }
  /// Removes the edges of weight 0.
  void drop_empty_edges();

 private:
  mutable Stream stream_;
  std::vector<Index> order_;
  size_t neighbor_count_;
  Buffer<Index> device_order_;
  Buffer<Range> rows_;
  Buffer<Edge> edges_;
  mutable std::optional<WeightedGraph> host_graph_;
};

}  // namespace lowdim::gpu
