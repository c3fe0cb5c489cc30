#include <optional>
#include <queue>
#include <tuple>
#include <utility>

#include "base/random.hpp"
#include "base/validation.hpp"
#include "cluster/hierarchy/centroids.hpp"
#include "cluster/hierarchy/deferred_edges.hpp"
#include "cluster/hierarchy/linkage_algorithms.hpp"
#include "cluster/hierarchy/sparse_centroids.hpp"
#include "distance/pairwise_distances.hpp"

namespace lowdim {
namespace {

/// The distances between selected samples of an input.
class SampleDistances {
 public:
  SampleDistances(const MetricInput& input, ThreadPool& thread_pool)
      : input_(input),
        distances_(make_pairwise_distances(input, make_index_range(input.size()), thread_pool)),
        workspaces_(thread_pool) {}

  size_t size() const { return input_.size(); }
  /// Writes the distances from sample `row` to the samples `others` to `out`.
  void compute_from(Index row, const std::vector<Index>& others, std::vector<double>& out,
                    size_t worker) {
    out.resize(others.size());
    distances_->compute_reduced({input_, {&row, &row + 1}, to_span(others), out.data(), 0},
                                workspaces_[worker]);
    distances_->to_distances(out.data(), out.size());
  }

 private:
  const MetricInput& input_;
  std::unique_ptr<PairwiseDistances> distances_;
  PerWorker<DistanceWorkspace> workspaces_;
};

/// Validates and deduplicates `pairs`, and computes the distance of each.
std::vector<Merge> read_edges(SampleDistances& samples, MatrixView<std::int64_t> pairs,
                              ThreadPool& thread_pool) {
  const size_t n = samples.size();
  require(pairs.cols == 2, Parameter("connectivity"),
          " must have two sample indices in each pair, got ", pairs.cols);
  std::vector<std::vector<Index>> upper_neighbors(n);
  for (size_t i = 0; i < pairs.rows; ++i) {
    const auto [low, high] = std::minmax(pairs.row(i)[0], pairs.row(i)[1]);
    require(low >= 0 && static_cast<size_t>(high) < n, Parameter("connectivity"),
            " connects samples ", low, " and ", high, ", but X has ", n);
    if (low != high) upper_neighbors[low].push_back(high);
  }
  std::vector<Merge> edges;
  std::vector<double> distances;
  for (Index row = 0; row < n; ++row) {
    std::vector<Index>& others = upper_neighbors[row];
    std::sort(others.begin(), others.end());
    others.erase(std::unique(others.begin(), others.end()), others.end());
    samples.compute_from(row, others, distances, 0);
    for (size_t i = 0; i < others.size(); ++i) edges.push_back({row, others[i], distances[i]});
    thread_pool.progress().poll();
  }
  return edges;
}

/// Keeps only the edges of the minimum spanning forest, in ascending order (Kruskal's algorithm).
void reduce_to_spanning_forest(std::vector<Merge>& edges, size_t sample_count) {
  sort_by_height(edges);
  DisjointSet sets(sample_count);
  size_t count = 0;
  for (const Merge& edge : edges) {
    if (sets.unite(edge.first, edge.second)) edges[count++] = edge;
  }
  edges.resize(count);
}

/// The samples of each connected component, in ascending order.
std::vector<std::vector<Index>> find_components(const std::vector<Merge>& edges,
                                                size_t sample_count) {
  DisjointSet sets(sample_count);
  for (const Merge& edge : edges) sets.unite(edge.first, edge.second);
  std::vector<std::vector<Index>> components(sample_count);
  for (Index row = 0; row < sample_count; ++row) components[sets.find(row)].push_back(row);
  components.erase(std::remove_if(components.begin(), components.end(),
                                  [](const auto& component) { return component.empty(); }),
                   components.end());
  return components;
}

/// Connects each pair of components at their closest samples, as scikit-learn does. Returns the
/// number of connected components before that.
size_t connect_components(SampleDistances& samples, Linkage linkage, std::vector<Merge>& edges,
                          ThreadPool& thread_pool) {
  const size_t n = samples.size();
  const std::vector<std::vector<Index>> components = find_components(edges, n);
  if (linkage != Linkage::single) {
    require_memory("connecting the components of connectivity",
                   64.0 * static_cast<double>(components.size() * components.size()));
  }

  PerWorker<std::vector<double>> distances(thread_pool);
  std::vector<Index> earlier_samples = components[0];
  for (size_t a = 1; a < components.size(); ++a) {
    // Each worker's closest pair with each earlier component. Ties go to the lowest sample index.
    PerWorker<std::vector<Merge>> closest(
        thread_pool, std::vector<Merge>(a, {0, 0, std::numeric_limits<double>::infinity()}));
    const auto keep_closer = [](Merge& best, const Merge& edge) {
      if (std::tie(edge.height, edge.first) < std::tie(best.height, best.first)) best = edge;
    };
    thread_pool.parallel_for(components[a].size(), [&](size_t i, size_t worker) {
      samples.compute_from(components[a][i], earlier_samples, distances[worker], worker);
      const double* begin = distances[worker].data();
      for (size_t b = 0; b < a; begin += components[b++].size()) {
        const double* minimum = std::min_element(begin, begin + components[b].size());
        keep_closer(closest[worker][b],
                    {components[a][i], components[b][minimum - begin], *minimum});
      }
    });
    for (size_t worker = 1; worker < thread_pool.size(); ++worker) {
      for (size_t b = 0; b < a; ++b) keep_closer(closest[0][b], closest[worker][b]);
    }
    edges.insert(edges.end(), closest[0].begin(), closest[0].end());
    if (linkage == Linkage::single && edges.size() > 4 * n) reduce_to_spanning_forest(edges, n);
    earlier_samples.insert(earlier_samples.end(), components[a].begin(), components[a].end());
  }
  return components.size();
}

/// The squared Ward distances between all clusters of a precomputed space, which has no centroids.
class WardMatrix {
 public:
  WardMatrix(const MetricSpace& space, ThreadPool& thread_pool)
      : squares_(copy_distances(space, Linkage::ward, thread_pool)),
        sizes_(space.points().rows(), 1) {}

  double get_squared_distance(Index a, Index b) { return squares_.at(a, b); }

  void merge_clusters(Index into, Index from) {
    const double between = squares_.at(into, from);
    for (Index other = 0; other < sizes_.size(); ++other) {
      if (other == into || other == from || sizes_[other] == 0) continue;
      double& entry = squares_.row(std::min(into, other))[std::max(into, other)];
      entry = combine_ward_distances(entry, squares_.at(from, other), between, sizes_[into],
                                     sizes_[from], sizes_[other]);
    }
    sizes_[into] += std::exchange(sizes_[from], 0);
  }

 private:
  PackedSymmetricMatrix squares_;
  std::vector<double> sizes_;
};

template <class T>
using MinHeap = std::priority_queue<T, std::vector<T>, std::greater<>>;

/// Ward linkage on a graph. Each merge adds a node, and computes its distance to each neighbor.
/// A node holds its edges to older nodes, and only its shortest edge is in the global queue.
///
/// A hub is a node of high degree that grows by small clusters. It computes only the distances that
/// could be its shortest, and defers the others. An edge between two hubs is never deferred.
class WardAgglomerator {
 public:
  WardAgglomerator(const MetricInput& input, const std::vector<Merge>& edges,
                   ThreadPool& thread_pool)
      : space_(input.space()),
        row_of_(make_index_range(input.size())),
        descendants_(2 * row_of_.size()),
        neighbors_(2 * row_of_.size()),
        edges_(2 * row_of_.size()),
        deferred_edges_(2 * row_of_.size()),
        sizes_(row_of_.size(), 1),
        last_visitors_(2 * row_of_.size()) {
    if (input.metric() == Metric::precomputed) {
      space_ = &precomputed_space_.emplace(get_values(input.table()), input.max_abs(),
                                           input.metric(), thread_pool);
      ward_matrix_.emplace(*space_, thread_pool);
    } else if (input.is_sparse()) {
      sparse_centroids_.emplace(input);
    } else {
      centroids_.emplace(*space_, row_of_, std::vector<double>(row_of_.size(), 1), thread_pool);
    }
    for (const Merge& edge : edges) {
      neighbors_[edge.first].push_back(edge.second);
      neighbors_[edge.second].push_back(edge.first);
      std::vector<Edge>& heap = edges_[edge.first];
      heap.emplace_back(edge.height, edge.second);
      std::push_heap(heap.begin(), heap.end(), std::greater<>());
    }
    for (const Index node : row_of_) enqueue_shortest_edge(node);
  }

  Merge merge_closest() {
    const auto [height, a, b] = pop_shortest_edge();
    const Merge merge{row_of_[a], row_of_[b], height};
    const auto node = static_cast<Index>(row_of_.size());
    row_of_.push_back(merge.first);
    if (centroids_) centroids_->merge_clusters(merge.first, merge.second);
    if (sparse_centroids_) sparse_centroids_->merge_clusters(merge.first, merge.second);
    if (ward_matrix_) ward_matrix_->merge_clusters(merge.first, merge.second);
    descendants_.unite(node, a);
    descendants_.unite(node, b);
    sizes_.push_back(sizes_[a] + sizes_[b]);

    const auto [larger, smaller] = sizes_[a] >= sizes_[b] ? std::pair(a, b) : std::pair(b, a);
    if (should_defer_edges(larger, smaller)) {
      deferred_edges_[node] = defer_edges(larger);
      deferred_edges_[node]->add_merge(height, sizes_[larger], sizes_[smaller]);
    }
    last_visitors_[node] = node;
    for (const Index child : {a, b}) {
      for (const Index neighbor : take_neighbors(child)) {
        const Index other = descendants_.find(neighbor);
        if (!add_edge(node, other)) continue;
        if (is_hub(other)) neighbors_[other].push_back(node);
        if (is_hub(other) || !is_hub(node)) neighbors_[node].push_back(other);
      }
    }
    std::make_heap(edges_[node].begin(), edges_[node].end(), std::greater<>());
    enqueue_shortest_edge(node);
    return merge;
  }

 private:
  /// A distance and a node.
  using Edge = std::pair<double, Index>;
  using Entry = std::tuple<double, Index, Index>;

  bool is_merged(Index node) { return descendants_.find(node) != node; }
  bool is_hub(Index node) const { return deferred_edges_[node] != nullptr; }

  /// Precomputed distances need not satisfy the triangle inequality. A hub whose bounds rule out
  /// too little becomes an ordinary node, until its size passes another multiple of 64.
  bool should_defer_edges(Index larger, Index smaller) const {
    constexpr size_t kMinHubDegree = 256;
    if (ward_matrix_ || sizes_[larger] < 32 * sizes_[smaller]) return false;
    if (is_hub(larger)) return deferred_edges_[larger]->is_selective();
    return neighbors_[larger].size() >= kMinHubDegree &&
           std::fmod(sizes_[larger], 64) + sizes_[smaller] >= 64;
  }

  /// Returns the deferred edges for the successor of `node`. There are none unless it is a hub.
  std::unique_ptr<DeferredEdges> defer_edges(Index node) {
    if (!is_hub(node)) return std::make_unique<DeferredEdges>();
    std::unique_ptr<DeferredEdges> deferred = std::move(deferred_edges_[node]);
    for (const auto& [distance, other] : std::exchange(edges_[node], {})) {
      if (!is_merged(other) && !is_hub(other)) deferred->push(distance, other, sizes_[other]);
    }
    return deferred;
  }

  /// Releases the edges of a merged node, and returns the nodes at their other ends.
  std::vector<Index> take_neighbors(Index node) {
    std::vector<Index> nodes = std::exchange(neighbors_[node], {});
    if (is_hub(node)) {
      for (const Edge& edge : edges_[node]) nodes.push_back(edge.second);
      std::exchange(deferred_edges_[node], nullptr)->append_nodes(nodes);
    }
    edges_[node] = std::vector<Edge>();
    return nodes;
  }

  /// Appends an edge to those of `node`, unless it is a repetition. Returns whether it did.
  bool add_edge(Index node, Index other) {
    if (std::exchange(last_visitors_[other], node) == node) return false;
    edges_[node].emplace_back(compute_distance(row_of_[node], row_of_[other]), other);
    return true;
  }

  double compute_distance(Index a, Index b) {
    if (sparse_centroids_) return sparse_centroids_->compute_ward_distance(a, b);
    return space_->to_distance(centroids_     ? centroids_->compute_squared_ward_distance(a, b)
                               : ward_matrix_ ? ward_matrix_->get_squared_distance(a, b)
                                              : 0);
  }

  void enqueue_shortest_edge(Index node) {
    std::vector<Edge>& edges = edges_[node];
    for (; !edges.empty() && is_merged(edges.front().second); edges.pop_back())
      std::pop_heap(edges.begin(), edges.end(), std::greater<>());
    if (is_hub(node)) {
      const auto get_min_distance = [&] {
        return edges.empty() ? std::numeric_limits<double>::infinity() : edges.front().first;
      };
      deferred_edges_[node]->pop_up_to(get_min_distance(), [&](Index other) {
        if (!is_merged(other) && add_edge(node, other))
          std::push_heap(edges.begin(), edges.end(), std::greater<>());
        return get_min_distance();
      });
    }
    if (!edges.empty()) queue_.emplace(edges.front().first, node, edges.front().second);
  }

  Entry pop_shortest_edge() {
    for (;;) {
      const auto [height, a, b] = queue_.top();
      queue_.pop();
      if (!is_merged(a) && !is_merged(b)) return {height, a, b};
      enqueue_shortest_edge(a);
    }
  }

  /// Null for sparse samples.
  const MetricSpace* space_;
  std::optional<MetricSpace> precomputed_space_;
  /// A representative sample of each node.
  std::vector<Index> row_of_;
  /// The root of each set is the node that contains its other nodes.
  DisjointSet descendants_;
  /// Each node's neighbors at its creation, which may have been merged since. A hub lists only the
  /// hubs among them, and its neighbors that were created later.
  std::vector<std::vector<Index>> neighbors_;
  /// Each node's computed edges, as a min-heap.
  std::vector<std::vector<Edge>> edges_;
  /// Null except for hubs.
  std::vector<std::unique_ptr<DeferredEdges>> deferred_edges_;
  std::vector<double> sizes_;
  /// For each node, the last new node that listed it as a neighbor.
  std::vector<Index> last_visitors_;
  MinHeap<Entry> queue_;
  std::optional<DenseCentroids> centroids_;
  std::optional<SparseCentroids> sparse_centroids_;
  std::optional<WardMatrix> ward_matrix_;
};

/// Average or complete linkage by edge contraction. As in scikit-learn, a neighbor of only one
/// child keeps its distance, so a merge changes only the edges of the child that has fewer. Each
/// edge is then moved O(log n) times.
class EdgeContractor {
 public:
  EdgeContractor(std::vector<Merge> edges, size_t sample_count, Linkage linkage)
      : linkage_(linkage),
        edges_(std::move(edges)),
        incident_edges_(sample_count),
        sizes_(sample_count, 1) {
    rebuild();
  }

  Merge merge_closest() {
    if (2 * move_count_ > edges_.size() + sizes_.size()) rebuild();
    while (queue_.top().first != edges_[queue_.top().second].height) queue_.pop();
    const Merge merge = edges_[queue_.top().second];
    edges_[queue_.top().second].height = kRemoved;
    Index into = merge.first;
    Index from = merge.second;
    if (incident_edges_[into].size() < incident_edges_[from].size()) std::swap(into, from);
    sizes_[into] += sizes_[from];
    for (const size_t index : std::exchange(incident_edges_[from], {})) {
      Merge& edge = edges_[index];
      if (edge.height == kRemoved) continue;
      ++move_count_;
      (edge.first == from ? edge.first : edge.second) = into;
      size_t& entry = find_entry(index);
      if (entry == kNoEdge) {
        entry = index;
        incident_edges_[into].push_back(index);
        continue;
      }
      double& distance = edges_[entry].height;
      distance = combine_distances(linkage_, distance, std::exchange(edge.height, kRemoved),
                                   sizes_[from] / sizes_[into]);
      queue_.emplace(distance, entry);
    }
    return merge;
  }

 private:
  /// The height of an edge that was contracted, or combined with a parallel edge.
  static constexpr double kRemoved = -1;
  static constexpr size_t kNoEdge = ~size_t{0};

  static std::uint64_t get_key(const Merge& edge) {
    const auto [low, high] = std::minmax(edge.first, edge.second);
    return std::uint64_t{low} << 32 | high;
  }

  /// Finds the entry of another edge between the same clusters, or else an empty one, by linear
  /// probing. Entries are never deleted: one that a move made stale only lengthens a search.
  size_t& find_entry(size_t index) {
    const std::uint64_t key = get_key(edges_[index]);
    for (size_t offset = Random(key, 0).bits();; ++offset) {
      size_t& entry = hash_table_[offset & (hash_table_.size() - 1)];
      if (entry == kNoEdge ||
          (entry != index && get_key(edges_[entry]) == key && edges_[entry].height != kRemoved))
        return entry;
    }
  }

  /// Drops the removed edges and all stale entries.
  void rebuild() {
    edges_.erase(std::remove_if(edges_.begin(), edges_.end(),
                                [](const Merge& edge) { return edge.height == kRemoved; }),
                 edges_.end());
    // Until the next call, the edges and their moves add fewer entries than this.
    const size_t max_entry_count = 2 * (edges_.size() + sizes_.size());
    hash_table_.assign(size_t{2} << std::ilogb(max_entry_count), kNoEdge);
    for (std::vector<size_t>& indices : incident_edges_) indices.clear();
    queue_ = {};
    std::vector<std::pair<double, size_t>> heights(edges_.size());
    for (size_t index = 0; index < edges_.size(); ++index) {
      incident_edges_[edges_[index].first].push_back(index);
      incident_edges_[edges_[index].second].push_back(index);
      find_entry(index) = index;
      heights[index] = {edges_[index].height, index};
    }
    queue_ = decltype(queue_)({}, std::move(heights));
    move_count_ = 0;
  }

  Linkage linkage_;
  /// A cluster is identified by one of its samples.
  std::vector<Merge> edges_;
  std::vector<std::vector<size_t>> incident_edges_;
  /// Edge indices, by their pair of clusters.
  std::vector<size_t> hash_table_;
  size_t move_count_ = 0;
  std::vector<double> sizes_;
  /// Heights and edge indices. An entry is stale if its edge now has another height.
  MinHeap<std::pair<double, size_t>> queue_;
};

template <class Agglomerator>
std::vector<Merge> merge_all(Agglomerator clusters, size_t sample_count, ThreadPool& thread_pool) {
  std::vector<Merge> merges(sample_count - 1);
  thread_pool.progress().begin_stage("merging", merges.size());
  for (Merge& merge : merges) {
    merge = clusters.merge_closest();
    thread_pool.progress().add_units(1);
    thread_pool.progress().poll();
  }
  return merges;
}

}  // namespace

std::vector<Merge> build_constrained_linkage(const MetricInput& input,
                                             MatrixView<std::int64_t> pairs, Linkage linkage,
                                             std::int64_t& component_count,
                                             ThreadPool& thread_pool) {
  SampleDistances samples(input, thread_pool);
  std::vector<Merge> edges = read_edges(samples, pairs, thread_pool);
  component_count =
      static_cast<std::int64_t>(connect_components(samples, linkage, edges, thread_pool));
  const size_t n = input.size();
  if (linkage == Linkage::single) {
    reduce_to_spanning_forest(edges, n);
    return edges;
  }
  return linkage == Linkage::ward
             ? merge_all(WardAgglomerator(input, edges, thread_pool), n, thread_pool)
             : merge_all(EdgeContractor(std::move(edges), n, linkage), n, thread_pool);
}

}  // namespace lowdim
