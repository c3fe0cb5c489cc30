#pragma once

#include <functional>
#include <memory>

#include "graph/weighted_graph.hpp"
#include "lowdim/neighbors.hpp"

namespace lowdim {

/// A weighted graph in the memory of the device that embeds it. The CPU reads only what it needs.
class ResidentGraph {
 public:
  /// Receives the edges of `vertices[index]`, on any worker.
  using RowHandler = std::function<void(size_t index, Span<const Edge> edges)>;
  static constexpr size_t kAllEdges = ~size_t{0};

  virtual ~ResidentGraph() = default;

  size_t size() const { return order().size(); }
  /// As in `WeightedGraph`.
  virtual const std::vector<Index>& order() const = 0;
  virtual size_t neighbor_count() const = 0;

  /// Passes the first `max_count` edges of each of `vertices` to `handle_row`.
  virtual void read_rows(const std::vector<Index>& vertices, size_t max_count,
                         const RowHandler& handle_row, ThreadPool& thread_pool) const = 0;
  /// The whole graph, in host memory.
  virtual const WeightedGraph& get_host_graph() const = 0;
};

class HostGraph final : public ResidentGraph {
 public:
  /// Borrows `graph`.
  explicit HostGraph(const WeightedGraph& graph) : graph_(graph) {}
  explicit HostGraph(WeightedGraph&& graph) : owned_(std::move(graph)), graph_(owned_) {}

  const std::vector<Index>& order() const override { return graph_.order; }
  size_t neighbor_count() const override { return graph_.neighbor_count; }
  void read_rows(const std::vector<Index>& vertices, size_t max_count, const RowHandler& handle_row,
                 ThreadPool& thread_pool) const override {
    thread_pool.parallel_for_blocks(vertices.size(), 4096, [&](Range range, size_t) {
      for (size_t index = range.begin; index < range.end; ++index) {
        const Span<const Edge> edges = graph_.edges[vertices[index]];
        handle_row(index, {edges.begin(), edges.begin() + std::min(edges.size(), max_count)});
      }
    });
  }
  const WeightedGraph& get_host_graph() const override { return graph_; }

 private:
  WeightedGraph owned_;
  const WeightedGraph& graph_;
};

/// The symmetrized kNN graph of an embedding, and the spacings that its `transform` needs.
struct EmbeddingGraph {
  std::unique_ptr<ResidentGraph> graph;
  Spacings spacings;
};

}  // namespace lowdim
