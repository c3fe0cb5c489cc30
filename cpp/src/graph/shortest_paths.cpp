#include "graph/shortest_paths.hpp"

#include <tuple>

#include "base/validation.hpp"
#include "graph/hierarchy.hpp"

namespace lowdim {

bool validate_lengths(const Graph& graph) {
  if (graph.lengths.empty()) return false;
  require(graph.lengths.size() == graph.edges.rows, Parameter("lengths"), " has ",
          graph.lengths.size(), " values for ", graph.edges.rows, " edges");
  std::vector<std::tuple<std::int64_t, std::int64_t, double>> edges;
  for (size_t edge = 0; edge < graph.edges.rows; ++edge) {
    const std::int64_t* nodes = graph.edges.row(edge);
    const double length = graph.lengths[edge];
    if (!std::isfinite(length) || length < 0) {
      throw_input_error("the edge from ", get_node_name(graph, nodes[0]), " to ",
                        get_node_name(graph, nodes[1]), " has the weight ", length,
                        ", but a weight is a length, which must be finite and not negative");
    }
    if (nodes[0] != nodes[1])
      edges.emplace_back(std::min(nodes[0], nodes[1]), std::max(nodes[0], nodes[1]), length);
  }
  std::sort(edges.begin(), edges.end());
  bool has_distinct_lengths = false;
  for (size_t i = 1; i < edges.size(); ++i) {
    const auto [first, second, length] = edges[i];
    const auto [previous_first, previous_second, previous_length] = edges[i - 1];
    if (length == previous_length) continue;
    has_distinct_lengths = true;
    if (first == previous_first && second == previous_second) {
      throw_input_error("the edge between ", get_node_name(graph, first), " and ",
                        get_node_name(graph, second), " has two weights, ", previous_length,
                        " and ", length, ": keep one of them");
    }
  }
  return has_distinct_lengths;
}

LinkLists build_link_lists(const Graph& graph, double unit) {
  LinkLists lists(graph.n_nodes);
  for (size_t edge = 0; edge < graph.edges.rows; ++edge) {
    const auto first = static_cast<Index>(graph.edges.row(edge)[0]);
    const auto second = static_cast<Index>(graph.edges.row(edge)[1]);
    if (first == second) continue;
    const double length = graph.lengths.empty() ? 1 : graph.lengths[edge] / unit;
    lists[first].push_back({second, length});
    lists[second].push_back({first, length});
  }
  for (std::vector<Link>& links : lists) sort_links(links);
  return lists;
}

void sort_links(std::vector<Link>& links) {
  const auto get_key = [](Link link) { return std::pair(link.length, link.node); };
  std::sort(links.begin(), links.end(), [&](Link a, Link b) { return get_key(a) < get_key(b); });
  links.erase(std::unique(links.begin(), links.end(),
                          [&](Link a, Link b) { return get_key(a) == get_key(b); }),
              links.end());
}

ShortestPathForest::ShortestPathForest(const LinkLists& links, const std::vector<Index>& roots)
    : parents(links.size(), links.size()), depths(links.size(), ShortestPathSearch::kUnreached) {
  ShortestPathSearch search(links);
  search.run(roots, [&](Index node) {
    order.push_back(node);
    depths[node] = search.get_length(node);
    if (search.get_predecessor(node) != node) parents[node] = search.get_predecessor(node);
    return true;
  });
}

}  // namespace lowdim
