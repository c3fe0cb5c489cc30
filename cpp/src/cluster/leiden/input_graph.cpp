#include "cluster/leiden/input_graph.hpp"

#include <limits>

#include "base/validation.hpp"
#include "matrix/duplicates.hpp"
#include "neighbors/index/neighbor_graph.hpp"

namespace lowdim {
namespace {

constexpr size_t kBlockSize = 256;
constexpr double kMaxWeight = std::numeric_limits<double>::max();

/// An entry has 8 bytes in the graph, and about twice that in all of its aggregations.
constexpr size_t kAggregationBytes = 16;

void check_memory(size_t vertex_count, size_t entry_count, const ThreadPool& thread_pool) {
  const size_t bytes = (sizeof(Edge) + kAggregationBytes) * entry_count +
                       (120 + 4 * thread_pool.size()) * vertex_count;
  require_memory("Leiden on this graph", static_cast<double>(bytes));
}

/// Adds the edges' weights to `graph.degrees`, and sets the totals.
void add_edge_degrees(LevelGraph& graph, ThreadPool& thread_pool) {
  graph.degree_sum = thread_pool.parallel_sum(graph.size(), kBlockSize, [&](Range block, size_t) {
    double sum = 0;
    for (size_t vertex = block.begin; vertex < block.end; ++vertex) {
      double degree = graph.degrees[vertex];
      for (const Edge edge : graph.edges[vertex]) degree += edge.weight;
      sum += graph.degrees[vertex] = degree;
    }
    return sum;
  });
  for (const Range row : graph.edges.rows) graph.entry_count += row.size();
}

/// A hash that changes its sign when `row` and `column` are exchanged.
std::uint64_t hash_entry(Index row, Index column, float weight) {
  const auto bits = hwy::BitCastScalar<std::uint32_t>(weight);
  std::uint64_t hash = ((std::uint64_t{row} + column) << 32 | bits) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ (hash >> 32) ^ (std::uint64_t{row} * column)) * 0x94d049bb133111eb;
  return ((hash ^ (hash >> 32)) | 1) * (std::uint64_t{row} - column);
}

/// The edges of A + Aᵀ, given those of A with ascending targets.
Csr<Edge> add_transpose(const Csr<Edge>& edges, ThreadPool& thread_pool) {
  const size_t n = edges.size();
  const auto for_each_edge = [&](Index source, const auto& emit) {
    for (const Edge edge : edges[source]) emit(edge.target, Edge{source, edge.weight});
  };
  Csr<Edge> result{std::vector<Range>(n), Matrix<Edge>(2 * edges.entries.size())};
  transpose_into(
      result, n, for_each_edge, [&](size_t vertex, size_t) { return edges[vertex].size(); },
      thread_pool);
  thread_pool.parallel_for_blocks(n, kBlockSize, [&](Range block, size_t) {
    for (size_t vertex = block.begin; vertex < block.end; ++vertex) {
      const Span<Edge> incoming = result[vertex];
      Edge* match = incoming.begin();
      for (const Edge edge : edges[vertex]) {
        while (match != incoming.end() && match->target < edge.target) ++match;
        if (match != incoming.end() && match->target == edge.target) {
          match->weight += edge.weight;
        } else {
          result.entries[result.rows[vertex].end++] = edge;
        }
      }
    }
  });
  return result;
}

/// Each row's offset in an array of the nonzero or stored entries, and then their count.
std::vector<size_t> compute_row_offsets(const Table& x, ThreadPool& thread_pool) {
  const size_t n = get_row_count(x);
  if (const auto* sparse = std::get_if<SparseRows>(&x))
    return {sparse->starts, sparse->starts + n + 1};
  std::vector<size_t> offsets(n + 1);
  thread_pool.parallel_for(n, [&](size_t row, size_t) {
    size_t count = 0;
    for_each_entry(x, row, [&](size_t, double value) { count += value != 0 ? 1 : 0; });
    offsets[row + 1] = count;
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

/// The maximum of `weights`, limited so that its reciprocal is finite and positive.
double find_max_weight(Points weights, ThreadPool& thread_pool) {
  std::vector<double> maxima(thread_pool.size(), std::numeric_limits<double>::min());
  weights.visit([&](auto view) {
    thread_pool.parallel_for_blocks(view.rows * view.cols, 1 << 16,
                                    [&](Range block, size_t worker) {
                                      ValueOf<decltype(view)> maximum = 0;
#pragma omp simd simdlen(16) reduction(max : maximum)
                                      for (size_t i = block.begin; i < block.end; ++i)
                                        maximum = view.data[i] > maximum ? view.data[i] : maximum;
                                      maxima[worker] = std::max<double>(maxima[worker], maximum);
                                    });
  });
  return std::min(*std::max_element(maxima.begin(), maxima.end()), kMaxWeight);
}

[[noreturn]] void throw_weight_error(double weight, size_t row, size_t column) {
  require_finite("X", weight, row, column);
  throw_input_error("Negative values in data: the weight at row ", Row{row}, ", column ",
                    Column{column}, " of ", Parameter("X"), " is ", weight);
}

/// A graph proportional to A + Aᵀ, without the degrees of its edges. Scaling does not change the
/// modularity, and keeps the weights in the range of float32.
LevelGraph convert_adjacency_matrix(const Table& x, ThreadPool& thread_pool) {
  const size_t n = get_row_count(x);
  require(n == get_column_count(x), Parameter("X"),
          " must be a square adjacency matrix when affinity is precomputed, got ", n, " x ",
          get_column_count(x));
  check_layout(x, thread_pool);
  const std::vector<size_t> offsets = compute_row_offsets(x, thread_pool);
  check_memory(n, offsets[n], thread_pool);
  const double scale = 1 / find_max_weight(get_values(x), thread_pool);
  LevelGraph graph{{std::vector<Range>(n), Matrix<Edge>(offsets[n])}, VertexArray<double>(n)};
  // The sum of the hashes is 0 for a symmetric matrix, which then needs no transposition.
  std::atomic<std::uint64_t> asymmetry{0};
  thread_pool.parallel_for_blocks(n, kBlockSize, [&](Range rows, size_t) {
    std::uint64_t hash_sum = 0;
    Edge* entries = graph.edges.entries.data();
    for (size_t row = rows.begin; row < rows.end; ++row) {
      size_t end = offsets[row];
      for_each_entry(x, row, [&](size_t column, double value) {
        if (!(value >= 0 && value <= kMaxWeight)) throw_weight_error(value, row, column);
        const auto weight = static_cast<float>(value * scale);
        if (weight == 0) return;
        if (column == row) {
          graph.degrees[row] = weight;
        } else {
          entries[end++] = {static_cast<Index>(column), weight};
          hash_sum += hash_entry(row, column, weight);
        }
      });
      graph.edges.rows[row] = {offsets[row], end};
    }
    asymmetry += hash_sum;
  });
  if (asymmetry == 0) return graph;
  check_memory(n, 2 * offsets[n], thread_pool);
  graph.edges = add_transpose(graph.edges, thread_pool);
  for (double& loop_weight : graph.degrees) loop_weight *= 2;
  return graph;
}

}  // namespace

InputGraph build_input_graph(const Table& x, const LeidenOptions& options,
                             ThreadPool& thread_pool) {
  InputGraph input;
  if (options.affinity == Affinity::precomputed) {
    input.graph = convert_adjacency_matrix(x, thread_pool);
    input.order = make_index_range(input.graph.size());
  } else {
    WeightedGraph fuzzy_graph =
        build_fuzzy_graph(x, {options.n_neighbors, options.metric}, kAggregationBytes, thread_pool);
    input.graph = {std::move(fuzzy_graph.edges), VertexArray<double>(fuzzy_graph.size())};
    input.order = std::move(fuzzy_graph.order);
  }
  add_edge_degrees(input.graph, thread_pool);
  return input;
}

}  // namespace lowdim
