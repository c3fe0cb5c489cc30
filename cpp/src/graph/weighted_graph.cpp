#include "graph/weighted_graph.hpp"

#include <hwy/cache_control.h>

#include "base/validation.hpp"
#include "matrix/duplicates.hpp"

namespace lowdim {
namespace {

/// Breadth-first order, in which adjacent vertices have nearby indices.
std::vector<Index> order_breadth_first(const SparseRows& matrix, Progress& progress) {
  std::vector<Index> order;
  std::vector<bool> is_visited(matrix.rows);
  const auto visit = [&](Index vertex) {
    if (!is_visited[vertex]) order.push_back(vertex);
    is_visited[vertex] = true;
  };
  for (Index head = 0, root = 0; head < matrix.rows; ++head) {
    while (head == order.size()) visit(root++);
    const Range entries = get_nonzero_range(matrix, order[head]);
    for (size_t entry = entries.begin; entry < entries.end; ++entry) visit(matrix.columns[entry]);
    if (head % 1024 == 0) progress.poll();
  }
  return order;
}

void validate_weight(const SparseRows& matrix, size_t row, size_t column, double weight) {
  require(weight >= 0, Parameter("graph"), " has the negative weight ", weight, " at row ",
          Row{row}, ", column ", Column{column});
  const Range mirror = get_nonzero_range(matrix, column, {row, row + 1});
  const double mirror_weight =
      mirror.size() == 0
          ? 0
          : matrix.values.visit([&](auto view) -> double { return view.data[mirror.begin]; });
  require(std::abs(weight - mirror_weight) <= 1e-4 * weight, Parameter("graph"),
          " must be symmetric, but has ", weight, " at row ", Row{row}, ", column ", Column{column},
          ", and ", mirror_weight, " in the opposite direction");
}

}  // namespace

CsrMatrix to_adjacency_matrix(const WeightedGraph& graph, float divisor, ThreadPool& thread_pool) {
  CsrMatrix result{{0}, {}, {}};
  const std::vector<Index> vertices = invert_permutation(graph.order);
  for (const Index vertex : vertices)
    result.starts.push_back(result.starts.back() +
                            static_cast<std::int64_t>(graph.edges[vertex].size()));
  result.columns.resize(result.starts.back());
  result.values.resize(result.starts.back());
  thread_pool.parallel_for_blocks(graph.size(), 256, [&](Range samples, size_t) {
    std::vector<Edge> row;
    for (size_t sample = samples.begin; sample < samples.end; ++sample) {
      const Span<const Edge> ahead = graph.edges[vertices[std::min(sample + 4, samples.end - 1)]];
      for (size_t i = 0; i < std::min<size_t>(ahead.size(), 32); i += 8) hwy::Prefetch(&ahead[i]);
      row.clear();
      for (const Edge edge : graph.edges[vertices[sample]])
        row.push_back({graph.order[edge.target], edge.weight});
      std::sort(row.begin(), row.end(), [](Edge a, Edge b) { return a.target < b.target; });
      size_t offset = result.starts[sample];
      for (const Edge edge : row) {
        result.columns[offset] = edge.target;
        result.values[offset++] = edge.weight / divisor;
      }
    }
  });
  return result;
}

WeightedGraph from_adjacency_matrix(const SparseRows& matrix, double divisor,
                                    ThreadPool& thread_pool) {
  require(matrix.rows == matrix.cols, Parameter("graph"), " must be square, got shape (",
          matrix.rows, ", ", matrix.cols, ")");
  WeightedGraph graph{order_breadth_first(matrix, thread_pool.progress()),
                      {{}, Matrix<Edge>(matrix.values.rows() + kMaxLanes)}};
  const std::vector<Index> vertices = invert_permutation(graph.order);
  size_t offset = 0;
  for (const Index row : graph.order) {
    graph.edges.rows.push_back({offset, offset});
    offset += get_nonzero_range(matrix, row).size();
  }
  thread_pool.parallel_for_blocks(graph.size(), 256, [&](Range range, size_t) {
    for (size_t vertex = range.begin; vertex < range.end; ++vertex) {
      const Index row = graph.order[vertex];
      for_each_entry(matrix, row, [&](size_t column, double value) {
        validate_weight(matrix, row, column, value);
        const auto weight = static_cast<float>(value / divisor);
        if (column != row && weight > 0)
          graph.edges.entries[graph.edges.rows[vertex].end++] = {vertices[column], weight};
      });
    }
  });
  return graph;
}

}  // namespace lowdim
