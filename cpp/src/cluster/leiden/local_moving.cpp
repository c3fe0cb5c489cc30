#include "cluster/leiden/local_moving.hpp"

#include <optional>

namespace lowdim {
namespace {

/// In a graph this small each move changes much of the modularity, so none may use stale labels.
constexpr size_t kMaxSequentialSize = 2048;
/// A small graph with more entries is dense, and is worth the threads of batched moves.
constexpr size_t kMaxSequentialEntryCount = 1 << 19;
constexpr size_t kBatchCount = 16;
/// The target of a move to a new community.
constexpr Index kNewCommunity = ~Index{0};

struct Community {
  /// The sum of the members' degrees.
  float volume = 0;
  Index size = 0;
};

struct Move {
  Index vertex;
  Index target;
  /// The weight of the vertex's edges to `target`, less that to its current community.
  float weight_change;
};

/// Finds the best community among those of one vertex's edges.
class CandidateSelector {
 public:
  struct Candidate {
    Index community;
    float weight;
    float score;
  };

  explicit CandidateSelector(size_t community_count) : weights_(community_count) {}

  /// A buffer for `count` edges, whose targets are communities.
  Edge* reserve_edges(size_t count) {
    if (edges_.size() < count) edges_.resize(2 * count);
    return edges_.data();
  }

  /// Among the first `count` edges, which must be at least 1, the community with the maximum score:
  /// its weight less `penalty` times its volume.
  Candidate select_best(size_t count, float penalty, const Community* communities) {
    const Span<const Edge> edges{edges_.data(), edges_.data() + count};
    float* weights = weights_.data();
    for (const Edge edge : edges) weights[edge.target] += edge.weight;
    // Non-negative floats are ordered like their bits, so one integer maximum selects the score and
    // the index without a branch. The first edge to a community reads its weight, and clears it.
    std::int64_t best_key = 0;
    for (size_t i = 0; i < count; ++i) {
      const Index community = edges[i].target;
      edges_[i].weight = std::exchange(weights[community], 0.0F);
      const float score = edges[i].weight - penalty * communities[community].volume;
      const auto bits = hwy::BitCastScalar<std::uint32_t>(score);
      best_key = std::max(best_key, static_cast<std::int64_t>(std::uint64_t{bits} << 32 | i));
    }
    const Edge best = edges[static_cast<Index>(best_key)];
    return {best.target, best.weight, best.weight - penalty * communities[best.target].volume};
  }

 private:
  /// By community, and 0 between calls.
  VertexArray<float> weights_;
  std::vector<Edge> edges_;
};

/// A set of vertices, with a bitmap for each worker so that insertions share no cache lines.
class VertexSet {
 public:
  VertexSet(size_t vertex_count, ThreadPool& thread_pool)
      : bitmaps_(thread_pool, ceil_div(vertex_count, 64)), worker_count_(thread_pool.size()) {}

  /// Inserts `vertex` if `condition` holds, without a branch.
  void insert_if(Index vertex, bool condition, size_t worker) {
    bitmaps_[worker][vertex / 64] |= std::uint64_t{condition} << vertex % 64;
  }

  /// Empties the set, and returns its vertices in ascending order.
  VertexArray<Index> take_vertices() {
    std::vector<std::uint64_t>& words = bitmaps_[0];
    for (size_t worker = 1; worker < worker_count_; ++worker) {
      std::uint64_t* other_words = bitmaps_[worker].data();
      for (size_t i = 0; i < words.size(); ++i) words[i] |= std::exchange(other_words[i], 0);
    }
    size_t count = 0;
    for (const std::uint64_t word : words) count += hwy::PopCount(word);
    VertexArray<Index> vertices(count);
    count = 0;
    for (size_t i = 0; i < words.size(); ++i) {
      for (std::uint64_t word = std::exchange(words[i], 0); word != 0; word &= word - 1)
        vertices[count++] = 64 * i + hwy::Num0BitsBelowLS1Bit_Nonzero64(word);
    }
    return vertices;
  }

 private:
  PerWorker<std::vector<std::uint64_t>> bitmaps_;
  size_t worker_count_;
};

/// Assigns each of `vertices` to a random batch. Each batch keeps their order, for locality.
Csr<Index> draw_batches(const VertexArray<Index>& vertices, size_t batch_count, Random& random) {
  VertexArray<Index> keys(vertices.size());
  for (Index& key : keys) key = (random.bits() >> 32) * batch_count >> 32;
  Csr<Index> batches = group_by_key(keys, batch_count);
  for (size_t i = 0; i < vertices.size(); ++i) batches.entries[i] = vertices[batches.entries[i]];
  return batches;
}

/// The weight of the edges from `vertex` to the vertices that have `label`.
float sum_weights_to(const LevelGraph& graph, size_t vertex, const Labels& labels, Index label) {
  float sum = 0;
  for (const Edge edge : graph.edges[vertex])
    sum += mask_weight(edge.weight, labels[edge.target] == label);
  return sum;
}

/// A partition whose vertices are visited in random batches. The moves of a batch are proposed in
/// parallel from the same state, and then applied in order, so threads do not affect the result.
class BatchedPartition {
 public:
  BatchedPartition(const LevelGraph& graph, Labels& labels, double resolution,
                   ThreadPool& thread_pool)
      : graph_(graph),
        labels_(labels),
        communities_(graph.size()),
        thread_pool_(thread_pool),
        selectors_(thread_pool, graph.size()),
        penalty_factor_(resolution / graph.degree_sum) {
    const VertexArray<double> volumes = compute_volumes(graph, labels);
    for (const Index label : labels)
      communities_[label] = {static_cast<float>(volumes[label]), communities_[label].size + 1};
  }

 protected:
  /// Calls `propose(vertex, worker)` for each of `vertices`, and `apply(move)` for each move that
  /// it returns.
  template <class Propose, class Apply>
  void visit_vertices(const VertexArray<Index>& vertices, Random& random, const Propose& propose,
                      const Apply& apply) {
    if (graph_.size() <= kMaxSequentialSize && graph_.entry_count <= kMaxSequentialEntryCount) {
      const Csr<Index> shuffled = draw_batches(vertices, 2 * vertices.size(), random);
      for (size_t i = 0; i < vertices.size(); ++i) {
        if (const auto move = propose(shuffled.entries[i], 0)) apply(*move);
      }
      return thread_pool_.progress().poll();
    }
    const Csr<Index> batches = draw_batches(vertices, kBatchCount, random);
    const size_t block_size = graph_.get_block_size(1 << 11);
    std::vector<Move> moves;
    std::vector<size_t> block_ends;
    for (size_t index = 0; index < kBatchCount; ++index) {
      const Span<const Index> batch = batches[index];
      moves.resize(batch.size());
      block_ends.resize(ceil_div(batch.size(), block_size));
      thread_pool_.parallel_for_blocks(batch.size(), block_size, [&](Range block, size_t worker) {
        size_t end = block.begin;
        for (size_t i = block.begin; i < block.end; ++i) {
          graph_.prefetch_rows(batch, i);
          prefetch_vertex(batch[std::min(i + 8, batch.size() - 1)]);
          if (const auto move = propose(batch[i], worker)) moves[end++] = *move;
        }
        block_ends[block.begin / block_size] = end;
      });
      for (size_t block = 0; block < block_ends.size(); ++block) {
        for (size_t i = block * block_size; i < block_ends[block]; ++i) {
          const Move ahead = moves[std::min(i + 8, block_ends[block] - 1)];
          prefetch_vertex(ahead.vertex);
          if (ahead.target != kNewCommunity) prefetch_vertex(ahead.target);
          apply(moves[i]);
        }
      }
    }
  }

  HWY_INLINE void prefetch_vertex(Index vertex) const {
    hwy::Prefetch(&labels_[vertex]);
    hwy::Prefetch(&communities_[vertex]);
    hwy::Prefetch(&graph_.degrees[vertex]);
  }

  /// The expected weight between `vertex` and one unit of volume, times the resolution.
  float get_penalty(Index vertex) const {
    return static_cast<float>(std::min(penalty_factor_ * graph_.degrees[vertex], 1e20));
  }

  /// The volume of the other members of the community of `vertex`.
  float get_remaining_volume(Index vertex) const {
    const Community community = communities_[labels_[vertex]];
    return (community.volume - static_cast<float>(graph_.degrees[vertex])) *
           static_cast<float>(community.size > 1);
  }

  void transfer_vertex(Index vertex, Index target) {
    Community& source = communities_[labels_[vertex]];
    source = {get_remaining_volume(vertex), source.size - 1};
    communities_[target].volume += static_cast<float>(graph_.degrees[vertex]);
    ++communities_[target].size;
    labels_[vertex] = target;
  }

  const LevelGraph& graph_;
  Labels& labels_;
  VertexArray<Community> communities_;
  ThreadPool& thread_pool_;
  PerWorker<CandidateSelector> selectors_;

 private:
  double penalty_factor_;
};

class LocalMoving : BatchedPartition {
 public:
  using BatchedPartition::BatchedPartition;

  void run_rounds(double tolerance, Random& random) {
    // Adjacent vertices of one batch can undo each other's moves, so convergence is not certain.
    constexpr size_t kMaxRoundCount = 50;
    // Most vertices are inside their communities, and a scan in memory order excludes them faster.
    thread_pool_.parallel_for_blocks(
        graph_.size(), graph_.get_block_size(1 << 15), [&](Range block, size_t worker) {
          for (size_t vertex = block.begin; vertex < block.end; ++vertex)
            active_vertices_.insert_if(
                vertex, evaluate_membership(vertex, [](Edge, bool) {}).may_improve, worker);
        });
    for (size_t round = 0; round < kMaxRoundCount; ++round) {
      double gain = 0;
      visit_vertices(
          active_vertices_.take_vertices(), random,
          [&](Index vertex, size_t worker) { return propose_move(vertex, worker); },
          [&](Move move) { gain += apply_move(move); });
      if (2 * gain <= tolerance * graph_.degree_sum) break;
    }
  }

 private:
  /// A vertex's relation to its current community.
  struct Membership {
    float internal_weight;
    float total_weight;
    /// As in `CandidateSelector`.
    float score;
    /// False if `score` is at least the weight to all other communities together.
    bool may_improve;
  };

  /// Also calls `visit_edge(edge, is_external)` for each edge, with a community as its target.
  template <class VisitEdge>
  Membership evaluate_membership(Index vertex, const VisitEdge& visit_edge) const {
    const Index* labels = labels_.data();
    const Index current = labels[vertex];
    float internal_weight = 0;
    float external_weight = 0;
    for (const Edge edge : graph_.edges[vertex]) {
      const Index label = labels[edge.target];
      visit_edge(Edge{label, edge.weight}, label != current);
      const float weight = mask_weight(edge.weight, label == current);
      internal_weight += weight;
      external_weight += edge.weight - weight;
    }
    const float score = internal_weight - get_penalty(vertex) * get_remaining_volume(vertex);
    return {internal_weight, internal_weight + external_weight, score, score < external_weight};
  }

  std::optional<Move> propose_move(Index vertex, size_t worker) {
    CandidateSelector& selector = selectors_[worker];
    const Span<const Edge> edges = graph_.edges[vertex];
    Edge* external_edges = selector.reserve_edges(edges.size());
    size_t count = 0;
    const Membership membership = evaluate_membership(vertex, [&](Edge edge, bool is_external) {
      external_edges[count] = edge;
      count += is_external ? 1 : 0;
    });
    if (!membership.may_improve) return std::nullopt;

    CandidateSelector::Candidate best{kNewCommunity, 0, 0};
    if (count > 0) best = selector.select_best(count, get_penalty(vertex), communities_.data());
    if (best.score <= 0) best = {kNewCommunity, 0, 0};
    if (best.score <= membership.score) return std::nullopt;
    activate_neighbors(edges, best.community, membership.total_weight, worker);
    return Move{vertex, best.community, best.weight - membership.internal_weight};
  }

  /// Schedules the neighbors outside `community` for the next round. An edge with less than half of
  /// the mean weight rarely changes its neighbor's best move, and is skipped.
  void activate_neighbors(Span<const Edge> edges, Index community, float total_weight,
                          size_t worker) {
    const float min_weight = total_weight / static_cast<float>(2 * edges.size());
    for (const Edge edge : edges) {
      active_vertices_.insert_if(
          edge.target, mask_weight(edge.weight, labels_[edge.target] != community) > min_weight,
          worker);
    }
  }

  /// Applies `move` unless the batch's earlier moves have made it a loss, and returns its gain.
  float apply_move(Move move) {
    const Index vertex = move.vertex;
    const bool is_new = move.target == kNewCommunity;
    const Community target = is_new ? Community() : communities_[move.target];
    const float gain =
        move.weight_change - get_penalty(vertex) * (target.volume - get_remaining_volume(vertex));
    if (gain <= 0 || (!is_new && target.size == 0)) {
      active_vertices_.insert_if(vertex, true, 0);
      return 0;
    }
    if (is_new && communities_[labels_[vertex]].size == 1) return 0;
    transfer_vertex(vertex, is_new ? find_empty_community() : move.target);
    return gain;
  }

  /// One exists whenever a community has two members.
  Index find_empty_community() {
    while (communities_[empty_cursor_].size > 0)
      empty_cursor_ = (empty_cursor_ + 1) % graph_.size();
    return empty_cursor_;
  }

  /// The vertices that the next round visits.
  VertexSet active_vertices_{graph_.size(), thread_pool_};
  Index empty_cursor_ = 0;
};

/// Starts from singletons. A group has the index of its first vertex, which never leaves it.
class Refinement : BatchedPartition {
 public:
  using BatchedPartition::BatchedPartition;

  /// `list_edges(vertex, buffer)` writes the edges that `vertex` may merge along, and returns their
  /// count. `accept_merge(vertex, group, volume)` makes the final decision on each merge, in order.
  template <class ListEdges, class AcceptMerge>
  void merge_singletons(Random& random, const ListEdges& list_edges,
                        const AcceptMerge& accept_merge) {
    const auto propose = [&](Index vertex, size_t worker) -> std::optional<Move> {
      if (communities_[vertex].size > 1) return std::nullopt;
      CandidateSelector& selector = selectors_[worker];
      Edge* edges = selector.reserve_edges(graph_.edges[vertex].size());
      const size_t count = list_edges(vertex, edges);
      if (count == 0) return std::nullopt;
      for (size_t i = 0; i < count; ++i) edges[i].target = labels_[edges[i].target];
      const auto best = selector.select_best(count, get_penalty(vertex), communities_.data());
      if (best.score <= 0) return std::nullopt;
      return Move{vertex, best.community, best.weight};
    };
    visit_vertices(make_singletons(graph_.size()), random, propose, [&](Move move) {
      // If the target was a singleton that has since merged, the vertex is adjacent to its group.
      const Index target = labels_[move.target];
      const float volume = communities_[target].volume;
      if (communities_[move.vertex].size == 1 &&
          move.weight_change > get_penalty(move.vertex) * volume &&
          accept_merge(move.vertex, target, volume))
        transfer_vertex(move.vertex, target);
    });
  }
};

}  // namespace

void move_vertices(const LevelGraph& graph, Labels& labels, double resolution, double tolerance,
                   Random& random, ThreadPool& thread_pool) {
  LocalMoving(graph, labels, resolution, thread_pool).run_rounds(tolerance, random);
}

Labels refine_communities(const LevelGraph& graph, const Labels& labels, double resolution,
                          Random& random, ThreadPool& thread_pool) {
  Labels groups = make_singletons(graph.size());
  const VertexArray<double> community_volumes = compute_volumes(graph, labels);
  // The weight between each group and the rest of its community.
  VertexArray<float> cut_weights(graph.size());
  thread_pool.parallel_for_blocks(
      graph.size(), graph.get_block_size(1 << 15), [&](Range block, size_t) {
        for (size_t vertex = block.begin; vertex < block.end; ++vertex)
          cut_weights[vertex] = sum_weights_to(graph, vertex, labels, labels[vertex]);
      });
  const auto list_edges = [&](Index vertex, Edge* buffer) {
    const Index label = labels[vertex];
    size_t count = 0;
    for (const Edge edge : graph.edges[vertex]) {
      buffer[count] = edge;
      count += labels[edge.target] == label ? 1 : 0;
    }
    return count;
  };
  const auto is_well_connected = [&](Index group, double volume) {
    return cut_weights[group] * graph.degree_sum >=
           resolution * volume * (community_volumes[labels[group]] - volume);
  };
  const auto accept_merge = [&](Index vertex, Index group, double volume) {
    if (!is_well_connected(vertex, graph.degrees[vertex]) || !is_well_connected(group, volume))
      return false;
    // The proposal's weight lacks the members that have joined the group in this batch.
    cut_weights[group] += cut_weights[vertex] - 2 * sum_weights_to(graph, vertex, groups, group);
    return true;
  };
  Refinement(graph, groups, resolution, thread_pool)
      .merge_singletons(random, list_edges, accept_merge);
  return groups;
}

Labels merge_neighbors(const LevelGraph& graph, double resolution, Random& random,
                       ThreadPool& thread_pool) {
  Labels groups = make_singletons(graph.size());
  const auto list_edges = [&](Index vertex, Edge* buffer) {
    float max_weight = 0;
    for (const Edge edge : graph.edges[vertex]) max_weight = std::max(max_weight, edge.weight);
    size_t count = 0;
    for (const Edge edge : graph.edges[vertex]) {
      buffer[count] = edge;
      count += 3 * edge.weight >= max_weight ? 1 : 0;
    }
    return count;
  };
  Refinement(graph, groups, resolution, thread_pool)
      .merge_singletons(random, list_edges, [](Index, Index, double) { return true; });
  return groups;
}

}  // namespace lowdim
