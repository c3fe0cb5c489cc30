#include "graph/hierarchy.hpp"

#include <utility>

#include "base/validation.hpp"

namespace lowdim {
namespace {

using AdjacencyLists = std::vector<std::vector<Index>>;

/// Memory per (node, ancestor) pair, including an embedding's own copy.
constexpr double kBytesPerPair = 40;

void sort_unique(std::vector<Index>& list) {
  std::sort(list.begin(), list.end());
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

/// Validates the edges. Returns each node's parents, or its neighbors if the graph is undirected.
AdjacencyLists build_adjacency_lists(const Graph& graph) {
  require(graph.edges.rows > 0, Parameter("edges"), " is empty");
  require_shape("edges", graph.edges.rows, graph.edges.cols);
  require(graph.edges.cols == 2, Parameter("edges"), " must be pairs, got ", graph.edges.cols,
          " columns");
  require(graph.n_nodes > 0 && graph.n_nodes < std::int64_t{1} << 31, Parameter("n_nodes"),
          " must be from 1 to 2**31 - 1, got ", graph.n_nodes);
  AdjacencyLists adjacency(graph.n_nodes);
  bool has_edge = false;
  for (size_t edge = 0; edge < graph.edges.rows; ++edge) {
    const std::int64_t first = graph.edges.row(edge)[0];
    const std::int64_t second = graph.edges.row(edge)[1];
    require(std::min(first, second) >= 0 && std::max(first, second) < graph.n_nodes, "edge ",
            Row{edge}, " connects nodes ", first, " and ", second, ", but n_nodes is ",
            graph.n_nodes);
    if (first == second) continue;
    has_edge = true;
    if (graph.direction != Direction::parent_child) adjacency[first].push_back(second);
    if (graph.direction.value_or(Direction::child_parent) != Direction::child_parent)
      adjacency[second].push_back(first);
  }
  require(has_edge, Parameter("edges"), " must connect at least two distinct nodes");
  for (std::vector<Index>& list : adjacency) sort_unique(list);
  return adjacency;
}

[[noreturn]] void throw_cycle_error(const Graph& graph, const std::vector<Index>& path,
                                    Index repeated_node) {
  constexpr std::ptrdiff_t kMaxListedNodes = 12;
  const auto first = std::find(path.begin(), path.end(), repeated_node);
  std::string cycle;
  for (auto node = first; node != path.end() && node - first < kMaxListedNodes; ++node)
    cycle += get_node_name(graph, *node) + " -> ";
  throw_input_error("a hierarchy must be acyclic, but from child to parent ", cycle,
                    path.end() - first > kMaxListedNodes ? "... -> " : "",
                    get_node_name(graph, repeated_node), " is a cycle. For a general graph, pass ",
                    Suggestion{"direction", "undirected"});
}

/// Returns all nodes, each after its parents, by depth-first search. Throws if there is a cycle.
std::vector<Index> sort_topologically(const Graph& graph, const AdjacencyLists& parents) {
  enum class State { unvisited, on_path, finished };
  std::vector<State> states(parents.size());
  std::vector<Index> visited_parents(parents.size());
  std::vector<Index> order;
  std::vector<Index> path;
  for (Index start = 0; start < parents.size(); ++start) {
    if (states[start] == State::unvisited) path.push_back(start);
    while (!path.empty()) {
      const Index node = path.back();
      states[node] = State::on_path;
      if (visited_parents[node] == parents[node].size()) {
        states[node] = State::finished;
        order.push_back(node);
        path.pop_back();
        continue;
      }
      const Index parent = parents[node][visited_parents[node]++];
      if (states[parent] == State::on_path) throw_cycle_error(graph, path, parent);
      if (states[parent] == State::unvisited) path.push_back(parent);
    }
  }
  return order;
}

void check_edge_direction(const Graph& graph, const AdjacencyLists& parents) {
  std::vector<char> has_child(parents.size());
  size_t root_count = 0;
  for (const std::vector<Index>& list : parents) {
    root_count += list.empty() ? 1 : 0;
    for (const Index parent : list) has_child[parent] = 1;
  }
  const size_t leaf_count = std::count(has_child.begin(), has_child.end(), 0);
  if (root_count <= leaf_count) return;
  const auto longest_list =
      std::max_element(parents.begin(), parents.end(),
                       [](const auto& a, const auto& b) { return a.size() < b.size(); });
  throw_input_error(
      "read as (child, parent), the ", Parameter("edges"), " form an inverted tree: it has ",
      root_count, " roots and only ", leaf_count, leaf_count == 1 ? " leaf" : " leaves", ", and ",
      get_node_name(graph, longest_list - parents.begin()), " has ", longest_list->size(),
      " parents. Pass ", Suggestion{"direction", "parent_child"},
      ", or \"undirected\" for a general graph, or \"child_parent\" if this is intended");
}

/// Fails early if the sum of the depths, a lower bound on the pair count, exceeds available memory.
void check_min_closure_memory(const AdjacencyLists& parents, const std::vector<Index>& order) {
  std::vector<double> depths(parents.size());
  double pair_count = 0;
  for (const Index node : order) {
    for (const Index parent : parents[node])
      depths[node] = std::max(depths[node], depths[parent] + 1);
    pair_count += depths[node];
  }
  require_memory("the transitive closure of edges", kBytesPerPair * pair_count);
}

/// Replaces each node's parents by its ancestors. The spanning forest keeps the parent that has the
/// most ancestors.
void compute_transitive_closure(const Graph& graph, GraphClosure& closure,
                                ThreadPool& thread_pool) {
  AdjacencyLists& related = closure.related_nodes;
  const std::vector<Index> order = sort_topologically(graph, related);
  if (!graph.direction) check_edge_direction(graph, related);
  check_min_closure_memory(related, order);
  size_t pair_count = 0;
  size_t next_memory_check = 1 << 20;
  for (const Index node : order) {
    std::vector<Index> ancestors = related[node];
    Index& tree_parent = closure.parents[node];
    for (const Index parent : related[node]) {
      ancestors.insert(ancestors.end(), related[parent].begin(), related[parent].end());
      if (tree_parent == related.size() || related[parent].size() > related[tree_parent].size())
        tree_parent = parent;
    }
    sort_unique(ancestors);
    related[node].assign(ancestors.begin(), ancestors.end());
    pair_count += ancestors.size();
    if (pair_count > next_memory_check) {
      next_memory_check += next_memory_check / 8;
      require_memory("the transitive closure of edges",
                     kBytesPerPair * static_cast<double>(pair_count));
    }
    thread_pool.progress().poll();
  }
}

/// Builds a breadth-first tree in each connected component, from its node of maximum degree.
void build_bfs_forest(GraphClosure& closure) {
  const AdjacencyLists& neighbors = closure.related_nodes;
  std::vector<Index> roots = make_index_range(neighbors.size());
  std::sort(roots.begin(), roots.end(), [&](Index a, Index b) {
    return std::pair(neighbors[b].size(), a) < std::pair(neighbors[a].size(), b);
  });
  std::vector<char> visited(neighbors.size());
  for (const Index root : roots) {
    if (std::exchange(visited[root], 1) != 0) continue;
    std::vector<Index> queue = {root};
    for (size_t next = 0; next < queue.size(); ++next) {
      for (const Index neighbor : neighbors[queue[next]]) {
        if (std::exchange(visited[neighbor], 1) != 0) continue;
        closure.parents[neighbor] = queue[next];
        queue.push_back(neighbor);
      }
    }
  }
}

}  // namespace

std::string get_node_name(const Graph& graph, size_t node) {
  return graph.name ? graph.name(static_cast<std::int64_t>(node)) : std::to_string(node);
}

GraphClosure::GraphClosure(const Graph& graph, ThreadPool& thread_pool)
    : directed(graph.direction != Direction::undirected),
      related_nodes(build_adjacency_lists(graph)),
      parents(size(), size()) {
  directed ? compute_transitive_closure(graph, *this, thread_pool) : build_bfs_forest(*this);
  for (const std::vector<Index>& list : related_nodes) pair_count += list.size();
}

}  // namespace lowdim
