#include "cluster/leiden/aggregation.hpp"

namespace lowdim {
namespace {

/// A sparse accumulator that sums the edges of one group at a time.
class RowAccumulator {
 public:
  explicit RowAccumulator(size_t group_count) : weights_(group_count), targets_(group_count + 1) {}

  void add_edges(Span<const Edge> edges, const Index* groups) {
    if (visits_.size() < edges.size()) visits_.resize(2 * edges.size());
    float* weights = weights_.data();
    Edge* visit = visits_.data();
    // One loop is slower: each load of a weight would wait for the address of the last store to
    // `targets`, which depends on the previous load.
    for (const Edge edge : edges) {
      const Index target = groups[edge.target];
      const float previous_weight = weights[target];
      *visit++ = {target, previous_weight};
      weights[target] = previous_weight + edge.weight;
    }
    Index* next_target = targets_.data() + target_count_;
    for (const Edge previous : Span<Edge>{visits_.data(), visit}) {
      *next_target = previous.target;
      next_target += previous.weight > 0 ? 0 : 1;
    }
    target_count_ = next_target - targets_.data();
  }

  /// Starts the row of `group`, whose self-loop is left out.
  void begin_row(Index group) { weights_[group] = 1; }

  /// Appends the row to the block, and returns its range there.
  Range end_row(Index group) {
    weights_[group] = 0;
    const Range row{block_size_, block_size_ + std::exchange(target_count_, 0)};
    if (block_.size() < row.end) block_.resize(2 * row.end);
    for (size_t i = 0; i < row.size(); ++i)
      block_[row.begin + i] = {targets_[i], std::exchange(weights_[targets_[i]], 0.0F)};
    block_size_ = row.end;
    return row;
  }

  /// The rows since the previous call.
  Span<const Edge> take_block() {
    return {block_.data(), block_.data() + std::exchange(block_size_, 0)};
  }

 private:
  /// By group, and 0 between rows.
  VertexArray<float> weights_;
  Matrix<Index> targets_;
  size_t target_count_ = 0;
  std::vector<Edge> visits_;
  std::vector<Edge> block_;
  size_t block_size_ = 0;
};

}  // namespace

LevelGraph aggregate_graph(const LevelGraph& graph, const Labels& groups, size_t group_count,
                           ThreadPool& thread_pool) {
  const Csr<Index> members = group_by_key(groups, group_count);
  const Span<const Index> vertices{members.entries.data(), members.entries.data() + graph.size()};
  // Blocks claim consecutive entries as they finish, so the pages beyond those are never touched.
  LevelGraph result{{std::vector<Range>(group_count), Matrix<Edge>(graph.entry_count)},
                    VertexArray<double>(group_count),
                    graph.degree_sum};
  std::atomic<size_t> entry_count{0};
  PerWorker<RowAccumulator> accumulators(thread_pool, group_count);
  const size_t block_size = ceil_div(graph.get_block_size(1 << 14) * group_count, graph.size());
  thread_pool.parallel_for_blocks(group_count, block_size, [&](Range block, size_t worker) {
    RowAccumulator& accumulator = accumulators[worker];
    for (size_t group = block.begin; group < block.end; ++group) {
      accumulator.begin_row(group);
      for (size_t i = members.rows[group].begin; i < members.rows[group].end; ++i) {
        graph.prefetch_rows(vertices, i);
        result.degrees[group] += graph.degrees[vertices[i]];
        accumulator.add_edges(graph.edges[vertices[i]], groups.data());
      }
      result.edges.rows[group] = accumulator.end_row(group);
    }
    const Span<const Edge> edges = accumulator.take_block();
    const size_t offset = entry_count.fetch_add(edges.size());
    std::copy(edges.begin(), edges.end(), result.edges.entries.data() + offset);
    for (size_t group = block.begin; group < block.end; ++group) {
      result.edges.rows[group].begin += offset;
      result.edges.rows[group].end += offset;
    }
  });
  result.entry_count = entry_count;
  return result;
}

}  // namespace lowdim
