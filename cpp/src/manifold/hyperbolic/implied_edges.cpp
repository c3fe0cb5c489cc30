#include "manifold/hyperbolic/implied_edges.hpp"

#include "matrix/rows.hpp"

namespace lowdim {
namespace {

double compute_reduced_distance(PoincarePoint x, PoincarePoint y) {
  return squared_distance(x.x, y.x, x.dims) / (x.gap * y.gap);
}

/// The nodes that are nearer to the origin than `node` is, and whose spherical caps contain it (see
/// `initialize_tree_layout`). The margin includes a root that is not quite at the origin.
std::vector<Index> find_implied_ancestors(const PoincarePoints& fitted, Index node) {
  constexpr double kMargin = 0.6;
  const PoincarePoint point = fitted[node];
  const double max_distance = to_reduced_poincare_distance(point.radius() + kMargin);
  std::vector<Index> ancestors;
  for (Index other = 0; other < fitted.size(); ++other) {
    if (fitted[other].gap > point.gap &&
        compute_reduced_distance(point, fitted[other]) < max_distance)
      ancestors.push_back(other);
  }
  return ancestors;
}

}  // namespace

void add_implied_ancestors(const PoincarePoints& fitted, GraphClosure& closure,
                           ThreadPool& thread_pool) {
  std::vector<char> is_ancestor(closure.size());
  for (const std::vector<Index>& ancestors : closure.related_nodes) {
    for (const Index ancestor : ancestors) is_ancestor[ancestor] = 1;
  }
  std::vector<std::vector<Index>> implied(closure.size());
  thread_pool.parallel_for(fitted.size(), [&](size_t node, size_t) {
    if (is_ancestor[node] != 0) implied[node] = find_implied_ancestors(fitted, node);
  });
  closure.pair_count = 0;
  for (Index node = 0; node < closure.size(); ++node) {
    std::vector<Index>& ancestors = closure.related_nodes[node];
    for (const Index ancestor : std::vector(ancestors))
      ancestors.insert(ancestors.end(), implied[ancestor].begin(), implied[ancestor].end());
    std::sort(ancestors.begin(), ancestors.end());
    ancestors.erase(std::unique(ancestors.begin(), ancestors.end()), ancestors.end());
    ancestors.erase(std::remove(ancestors.begin(), ancestors.end(), node), ancestors.end());
    closure.pair_count += ancestors.size();
    thread_pool.progress().poll();
  }
}

void add_implied_links(const PoincarePoints& fitted, const std::vector<Index>& pivots,
                       size_t neighbor_count, LinkLists& links, ThreadPool& thread_pool) {
  LinkLists implied(fitted.size());
  thread_pool.parallel_for(fitted.size(), [&](size_t node, size_t) {
    if (links[node].empty()) return;
    std::vector<std::pair<double, Index>> others(fitted.size());
    for (Index other = 0; other < fitted.size(); ++other)
      others[other] = {compute_reduced_distance(fitted[node], fitted[other]), other};
    for (const Index pivot : pivots)
      implied[node].push_back({pivot, to_poincare_distance(others[pivot].first)});
    // The node itself is among the nearest.
    const auto count = static_cast<std::ptrdiff_t>(std::min(neighbor_count + 1, others.size()));
    std::partial_sort(others.begin(), others.begin() + count, others.end());
    for (auto other = others.begin(); other != others.begin() + count; ++other)
      implied[node].push_back({other->second, to_poincare_distance(other->first)});
  });
  for (Index node = 0; node < fitted.size(); ++node) {
    for (const Link link : implied[node]) {
      links[node].push_back(link);
      links[link.node].push_back({node, link.length});
    }
  }
  for (std::vector<Link>& list : links) sort_links(list);
}

}  // namespace lowdim
