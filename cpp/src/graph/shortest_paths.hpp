#pragma once

#include <limits>
#include <queue>
#include <vector>

#include "base/arrays.hpp"
#include "lowdim/graph.hpp"

namespace lowdim {

/// The ratio up to which two path lengths are equal, since their sums have rounding errors.
constexpr double kPathLengthTolerance = 1 + 1e-9;

/// The other end of an edge or a path, and its length.
struct Link {
  Index node;
  double length;
};

/// The adjacency lists of an undirected graph, each in ascending order of length.
using LinkLists = std::vector<std::vector<Link>>;

/// Validates the lengths of a graph whose edges are valid, and returns whether they differ.
bool validate_lengths(const Graph& graph);

/// Links the nodes of each edge in both directions, with the edge's length divided by `unit`, or 1
/// if the graph has no lengths.
LinkLists build_link_lists(const Graph& graph, double unit);

void sort_links(std::vector<Link>& links);

/// Dijkstra's algorithm. A search takes time in proportion to the part of the graph that it visits.
class ShortestPathSearch {
 public:
  static constexpr double kUnreached = std::numeric_limits<double>::infinity();

  explicit ShortestPathSearch(const LinkLists& links)
      : links_(&links), lengths_(links.size(), kUnreached), predecessors_(links.size()) {}

  /// Calls `visit(node)` in ascending order of path length from the nearest of `sources`, until it
  /// returns false. Only the `max_degree` shortest links of each node are followed.
  template <class Visit>
  void run(const std::vector<Index>& sources, const Visit& visit,
           size_t max_degree = std::numeric_limits<size_t>::max()) {
    for (const Index node : reached_nodes_) lengths_[node] = kUnreached;
    reached_nodes_.clear();
    using Entry = std::pair<double, Index>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
    const auto relax = [&](Index node, double length, Index predecessor) {
      if (length >= lengths_[node]) return;
      lengths_[node] = length;
      predecessors_[node] = predecessor;
      reached_nodes_.push_back(node);
      queue.emplace(length, node);
    };
    for (const Index source : sources) relax(source, 0, source);
    while (!queue.empty()) {
      const auto [length, node] = queue.top();
      queue.pop();
      if (length > lengths_[node]) continue;
      if (!visit(node)) return;
      const std::vector<Link>& links = (*links_)[node];
      for (size_t i = 0; i < std::min(links.size(), max_degree); ++i)
        relax(links[i].node, length + links[i].length, node);
    }
  }

  /// Exact for a visited node. For any other, it is at least that of the last visited node.
  double get_length(Index node) const { return lengths_[node]; }
  /// A source is its own predecessor.
  Index get_predecessor(Index node) const { return predecessors_[node]; }

 private:
  const LinkLists* links_;
  std::vector<double> lengths_;
  std::vector<Index> predecessors_;
  std::vector<Index> reached_nodes_;
};

/// The shortest paths from each node to the nearest of some roots.
struct ShortestPathForest {
  ShortestPathForest(const LinkLists& links, const std::vector<Index>& roots);

  /// The nodes that have a path to a root, each after its parent.
  std::vector<Index> order;
  /// The next node on each node's path. It is the node count for a root, or if there is no path.
  std::vector<Index> parents;
  /// The lengths of the paths.
  std::vector<double> depths;
};

}  // namespace lowdim
