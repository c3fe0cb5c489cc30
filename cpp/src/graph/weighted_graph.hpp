#pragma once

#include <vector>

#include "base/csr.hpp"
#include "lowdim/table.hpp"

namespace lowdim {

/// Aligned so that a GPU loads it with one instruction.
struct alignas(8) Edge {
  Index target;
  float weight;
};

/// An undirected graph over the samples, with positive weights. Each edge is stored at both ends.
struct WeightedGraph {
  /// Vertex i is sample `order[i]`. Adjacent vertices get nearby indices, for cache locality.
  std::vector<Index> order;
  /// Each vertex's edges. The entries are padded by `kMaxLanes`.
  Csr<Edge> edges;
  /// The neighbor count of each vertex before symmetrization, or 0 for a given graph.
  size_t neighbor_count = 0;

  size_t size() const { return order.size(); }
};

/// The adjacency matrix by sample index, with ascending columns and each weight divided by
/// `divisor`.
CsrMatrix to_adjacency_matrix(const WeightedGraph& graph, float divisor, ThreadPool& thread_pool);

/// The graph of a symmetric matrix with a valid layout, with each weight divided by `divisor`. The
/// diagonal is ignored. Throws unless the matrix is square, symmetric and non-negative.
WeightedGraph from_adjacency_matrix(const SparseRows& matrix, double divisor,
                                    ThreadPool& thread_pool);

}  // namespace lowdim
