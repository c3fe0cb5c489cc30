#include <numeric>

#include "base/validation.hpp"
#include "distance/distance_rows.hpp"
#include "graph/hierarchy.hpp"
#include "graph/shortest_paths.hpp"
#include "lowdim/metrics.hpp"

namespace lowdim {
namespace {

/// The ranks by distance of the nodes that are `related` to `node`, nearest first. An
/// unrelated node precedes a related one only if it is nearer although its path is longer.
std::vector<size_t> rank_with_lengths(const PoincarePoints& points, Index node,
                                      const std::vector<Index>& related,
                                      ShortestPathSearch& search) {
  const auto is_related = [&](Index other) {
    return std::binary_search(related.begin(), related.end(), other);
  };
  std::vector<std::pair<double, Index>> targets;
  targets.reserve(related.size());
  for (const Index other : related)
    targets.emplace_back(compute_poincare_distance(points[node], points[other]), other);
  std::sort(targets.begin(), targets.end());

  size_t remaining_count = related.size();
  double max_length = 0;
  search.run({node}, [&](Index other) {
    if (remaining_count == 0) return search.get_length(other) <= max_length * kPathLengthTolerance;
    max_length = search.get_length(other);
    remaining_count -= is_related(other) ? 1 : 0;
    return true;
  });

  std::vector<size_t> ranks(targets.size());
  std::iota(ranks.begin(), ranks.end(), 1);
  for (Index other = 0; other < points.size(); ++other) {
    const double distance = compute_poincare_distance(points[node], points[other]);
    if (distance > targets.back().first || other == node || is_related(other)) continue;
    for (size_t i = 0; i < targets.size(); ++i) {
      const double limit = search.get_length(targets[i].second) * kPathLengthTolerance;
      ranks[i] += distance <= targets[i].first && search.get_length(other) > limit ? 1 : 0;
    }
  }
  return ranks;
}

}  // namespace

Reconstruction reconstruction(Points embedding, const Graph& graph, const Context& context) {
  const size_t n = embedding.rows();
  ThreadPool thread_pool(context, static_cast<double>(n) * static_cast<double>(n * 32));
  validate_and_get_max_abs("embedding", embedding, thread_pool);
  const MetricInput input(embedding, Metric::poincare, thread_pool, "embedding");
  const GraphClosure closure(graph, thread_pool);
  require(n == closure.size(), Parameter("embedding"), " has ", n, " points for ", closure.size(),
          " nodes");
  std::vector<double> rank_sums(n);
  const auto score_ranks = [&](const std::vector<size_t>& ranks, size_t node) {
    double sum = 0;
    for (size_t i = 0; i < ranks.size(); ++i) {
      rank_sums[node] += static_cast<double>(ranks[i] - i);
      sum += static_cast<double>(i + 1) / static_cast<double>(ranks[i] * ranks.size());
    }
    return sum;
  };
  double precision_sum = 0;
  if (validate_lengths(graph)) {
    const LinkLists links =
        build_link_lists(graph, *std::max_element(graph.lengths.begin(), graph.lengths.end()));
    PerWorker<ShortestPathSearch> searches(thread_pool, links);
    precision_sum = thread_pool.parallel_sum(n, 1, [&](Range nodes, size_t worker) {
      const auto node = static_cast<Index>(nodes.begin);
      const std::vector<Index>& related = closure.related_nodes[node];
      if (related.empty()) return 0.0;
      return score_ranks(
          rank_with_lengths(*input.space()->poincare_points(), node, related, searches[worker]),
          node);
    });
  } else {
    precision_sum = sum_over_ranks(
        input,
        [&](size_t node, std::vector<Index>& others) { others = closure.related_nodes[node]; },
        score_ranks, thread_pool);
  }
  const auto scored_count =
      std::count_if(rank_sums.begin(), rank_sums.end(), [](double sum) { return sum > 0; });
  return {std::accumulate(rank_sums.begin(), rank_sums.end(), 0.0) /
              static_cast<double>(closure.pair_count),
          precision_sum / static_cast<double>(scored_count)};
}

}  // namespace lowdim
