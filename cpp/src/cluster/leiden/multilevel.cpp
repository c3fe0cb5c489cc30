#include "cluster/leiden/multilevel.hpp"

#include <cmath>

#include "cluster/leiden/aggregation.hpp"
#include "cluster/leiden/local_moving.hpp"

namespace lowdim {
namespace {

/// The modularity gain of a round that ends local moving before aggregation. The coarser levels
/// make the remaining moves in fewer steps.
constexpr double kCoarseningTolerance = 1e-3;
/// The same after the coarser levels.
constexpr double kUncoarseningTolerance = 1e-4;

class MultilevelOptimizer {
 public:
  MultilevelOptimizer(const LeidenOptions& options, ThreadPool& thread_pool)
      : resolution_(options.resolution), random_(options.seed, 0), thread_pool_(thread_pool) {}

  /// The first iteration. Local moving from singletons would take most of its time, so a graph with
  /// more than `max_size` vertices is first coarsened by merging strongly linked neighbors.
  Labels find_partition(const LevelGraph& graph, size_t max_size) {
    Labels labels = make_singletons(graph.size());
    if (graph.size() > max_size) {
      Labels groups = merge_neighbors(graph, resolution_, random_, thread_pool_);
      const size_t group_count = renumber_labels(groups);
      const LevelGraph coarse = aggregate_graph(graph, groups, group_count, thread_pool_);
      // If most entries remain, the merged vertices had few common neighbors. Many groups then span
      // communities, so the coarsening is discarded.
      if (5 * coarse.entry_count < 3 * graph.entry_count) {
        uncoarsen(graph, groups, find_partition(coarse, max_size), labels);
        return labels;
      }
    }
    improve_partition(graph, labels);
    return labels;
  }

  /// One iteration of Leiden: local moving, refinement, and recursion on the aggregated graph.
  void improve_partition(const LevelGraph& graph, Labels& labels) {
    move_vertices(graph, labels, resolution_, kCoarseningTolerance, random_, thread_pool_);
    if (renumber_labels(labels) == graph.size()) return;
    Labels groups = refine_communities(graph, labels, resolution_, random_, thread_pool_);
    const size_t group_count = renumber_labels(groups);
    if (group_count == graph.size()) return;

    Labels group_labels(group_count);
    for (size_t vertex = 0; vertex < graph.size(); ++vertex)
      group_labels[groups[vertex]] = labels[vertex];
    improve_partition(aggregate_graph(graph, groups, group_count, thread_pool_), group_labels);
    uncoarsen(graph, groups, group_labels, labels);
  }

 private:
  /// Gives each vertex its group's label, and then repeats local moving:
  /// multilevel refinement (Rotta and Noack, 2011).
  void uncoarsen(const LevelGraph& graph, const Labels& groups, const Labels& group_labels,
                 Labels& labels) {
    for (size_t vertex = 0; vertex < graph.size(); ++vertex)
      labels[vertex] = group_labels[groups[vertex]];
    move_vertices(graph, labels, resolution_, kUncoarseningTolerance, random_, thread_pool_);
  }

  double resolution_;
  Random random_;
  ThreadPool& thread_pool_;
};

}  // namespace

Communities maximize_modularity(const LevelGraph& graph, const LeidenOptions& options,
                                ThreadPool& thread_pool) {
  if (graph.degree_sum == 0) return {make_singletons(graph.size())};
  const auto finish_iteration = [&](Labels labels) {
    split_disconnected(graph, labels, thread_pool.progress());
    const double modularity = compute_modularity(graph, labels, options.resolution, thread_pool);
    thread_pool.progress().add_units(1);
    return Communities{std::move(labels), modularity};
  };
  // The number of communities that modularity can resolve grows as √(γ n), and each should keep
  // many vertices of the coarsened graph. Coarsening beyond n / 8 saves little, and costs
  // modularity.
  const auto n = static_cast<double>(graph.size());
  const double max_size =
      std::clamp(50 * std::sqrt(std::max(options.resolution, 1.0) * n), n / 8, n);
  MultilevelOptimizer optimizer(options, thread_pool);
  Communities best =
      finish_iteration(optimizer.find_partition(graph, static_cast<size_t>(max_size)));
  for (std::int64_t iteration = 1; iteration != options.n_iterations; ++iteration) {
    Labels labels = best.labels;
    optimizer.improve_partition(graph, labels);
    Communities next = finish_iteration(std::move(labels));
    if (next.modularity > best.modularity) {
      best = std::move(next);
    } else if (options.n_iterations < 0) {
      break;
    }
  }
  return best;
}

}  // namespace lowdim
