#include "lowdim/poincare_embedding.hpp"

#include "base/random.hpp"
#include "base/validation.hpp"
#include "manifold/hyperbolic/contrastive_trainer.hpp"
#include "manifold/hyperbolic/implied_edges.hpp"
#include "manifold/hyperbolic/stress_trainer.hpp"

namespace lowdim {
namespace {

/// The distance from the origin of the roots of a weighted graph that is not connected.
constexpr double kRootRadius = 4;
/// The initial distance of a new node from its neighbor in an unweighted graph.
constexpr double kInitialEdgeLength = 3;

void validate_options(const PoincareEmbeddingOptions& options) {
  require_positive("max_iter", static_cast<double>(options.max_iter));
  require_positive("n_negatives", static_cast<double>(options.n_negatives));
}

void check_memory(size_t node_count, size_t dims, const PoincareEmbeddingOptions& options,
                  bool is_weighted) {
  const size_t neighbor_count = std::min<size_t>(options.n_negatives, node_count);
  const size_t pair_bytes =
      is_weighted ? 100 * (neighbor_count + kPivotCount) : 24 * neighbor_count;
  require_memory("this embedding",
                 static_cast<double>(node_count) * static_cast<double>(100 * dims + pair_bytes));
}

/// Low dimensions need much narrower spherical caps, and so a larger radius.
double get_max_radius(size_t dims) {
  return dims < 5 ? 26 : kFloatSafeRadius;
}

/// Returns the first root of `closure` in each connected component.
std::vector<Index> select_roots(const GraphClosure& closure, const LinkLists& links) {
  std::vector<Index> roots;
  std::vector<char> is_visited(links.size());
  ShortestPathSearch search(links);
  for (Index node = 0; node < links.size(); ++node) {
    if (closure.parents[node] != links.size() || is_visited[node] != 0) continue;
    roots.push_back(node);
    search.run({node}, [&](Index other) {
      is_visited[other] = 1;
      return true;
    });
  }
  return roots;
}

/// Positions the roots of several connected components around the origin, or one root at it.
Matrix<double> initialize_roots(const std::vector<Index>& roots, size_t node_count, size_t dims,
                                std::uint64_t seed) {
  Matrix<double> points = make_filled_matrix(node_count + 1, dims, 0.0);
  if (roots.size() > 1) {
    LinkLists star(node_count + 1);
    for (const Index root : roots) star.back().push_back({root, kRootRadius});
    extend_layout({star, {static_cast<Index>(node_count)}}, 1, seed, points);
  }
  Matrix<double> result(node_count, dims);
  std::copy_n(points.data(), result.size(), result.data());
  return result;
}

PoincareEmbeddingResult embed_weighted_graph(const Graph& graph, const GraphClosure& closure,
                                             const PoincareEmbeddingOptions& options,
                                             ThreadPool& thread_pool) {
  const size_t n = closure.size();
  const auto dims = static_cast<size_t>(options.n_components);
  // Dividing by the maximum keeps the sums of lengths finite.
  const double unit = *std::max_element(graph.lengths.begin(), graph.lengths.end());
  const LinkLists links = build_link_lists(graph, unit);
  const std::vector<Index> roots = select_roots(closure, links);
  const ShortestPathForest forest(links, roots);
  const StressTerms terms =
      select_stress_terms(links, forest, draw_subsample(make_index_range(n), kPivotCount),
                          options.n_negatives, thread_pool);
  const double max_depth = forest.depths[forest.order.back()];
  require(max_depth > 0, Parameter("edges"), " connects all nodes by paths of length 0");

  // A tree is distorted least at the largest scale. Cycles may need a smaller one, at which the
  // space is nearly flat.
  size_t link_count = 0;
  for (const std::vector<Link>& list : links) link_count += list.size();
  const bool is_forest = link_count / 2 + roots.size() == n;
  PoincareEmbeddingResult best;
  double min_stress = 0;
  const double max_scale =
      (kFloatSafeRadius - 1 - (roots.size() > 1 ? kRootRadius : 0)) / max_depth;
  for (const double scale : {max_scale, max_scale / 2, max_scale / 4, max_scale / 8}) {
    Matrix<double> points = initialize_roots(roots, n, dims, options.seed);
    extend_layout(forest, scale, options.seed, points);
    const double stress = minimize_stress(terms, {scale, get_max_radius(dims), !is_forest},
                                          options.max_iter, points, thread_pool);
    if (best.length_scale && stress >= min_stress) continue;
    min_stress = stress;
    best = {std::move(points), static_cast<std::int64_t>(closure.pair_count), scale / unit};
    if (is_forest) break;
  }
  return best;
}

}  // namespace

PoincareEmbeddingResult poincare_embedding(const Graph& graph,
                                           const PoincareEmbeddingOptions& options,
                                           const Context& context) {
  require(options.n_components >= 2, Parameter("n_components"), " must be at least 2, got ",
          options.n_components);
  validate_options(options);
  ThreadPool thread_pool(context, 2e5 * static_cast<double>(graph.n_nodes));
  const GraphClosure closure(graph, thread_pool);
  const bool is_weighted = validate_lengths(graph);
  const auto dims = static_cast<size_t>(options.n_components);
  check_memory(closure.size(), dims, options, is_weighted);
  if (is_weighted) return embed_weighted_graph(graph, closure, options, thread_pool);
  TreeLayout layout = initialize_tree_layout(closure, dims, get_max_radius(dims), options.seed);
  minimize_contrastive_loss(closure, layout, get_max_radius(dims), options, thread_pool);
  return {std::move(layout.points), static_cast<std::int64_t>(closure.pair_count)};
}

Matrix<double> embed_new_nodes(const Graph& graph, Points embedding,
                               std::optional<double> length_scale,
                               const PoincareEmbeddingOptions& options, const Context& context) {
  validate_options(options);
  ThreadPool thread_pool(context, 2e5 * static_cast<double>(graph.n_nodes));
  validate_and_get_max_abs("embedding", embedding, thread_pool);
  const PoincarePoints fitted("embedding", embedding, thread_pool);
  const size_t dims = fitted.dims();
  require(dims >= 2, Parameter("embedding"), " must have at least 2 columns, got ", dims);
  // A few new edges may have more roots than leaves in either direction.
  Graph new_graph = graph;
  new_graph.direction = graph.direction.value_or(Direction::child_parent);
  GraphClosure closure(new_graph, thread_pool);
  const size_t n = closure.size();
  require(n > fitted.size(), Parameter("edges"), " has no new nodes");
  require(!validate_lengths(graph) || length_scale.has_value(), Parameter("edges"),
          " has weights, but the embedding was fitted without them");
  if (length_scale) require_positive("length_scale", *length_scale);
  require(!length_scale || !graph.lengths.empty(), Parameter("edges"),
          " must have weights, since the embedding was fitted with them");
  check_memory(n, dims, options, length_scale.has_value());

  // From here on, lengths are hyperbolic distances.
  if (!length_scale) new_graph.lengths.assign(graph.edges.rows, kInitialEdgeLength);
  LinkLists links = build_link_lists(new_graph, 1 / length_scale.value_or(1));
  const ShortestPathForest forest(links, make_index_range(fitted.size()));
  TreeLayout layout{Matrix<double>(n, dims), {}};
  for (auto node = static_cast<Index>(fitted.size()); node < n; ++node) {
    if (forest.parents[node] == n) {
      throw_input_error("the new node ", get_node_name(graph, node),
                        " has no path to a node of the fitted embedding");
    }
    if (length_scale && forest.depths[node] > kFloatSafeRadius) {
      throw_input_error("the new node ", get_node_name(graph, node),
                        " is too far from the fitted nodes: its path has the length ",
                        forest.depths[node] / *length_scale, ", but the embedding's scale allows ",
                        kFloatSafeRadius / *length_scale, ". Fit all the edges again");
    }
    layout.order.push_back(node);
  }
  std::copy_n(fitted.view().data, fitted.size() * dims, layout.points.data());
  extend_layout(forest, 1, options.seed, layout.points);

  if (length_scale) {
    const std::vector<Index> pivots = draw_subsample(make_index_range(fitted.size()), kPivotCount);
    add_implied_links(fitted, pivots, options.n_negatives, links, thread_pool);
    minimize_stress(select_stress_terms(links, forest, pivots, options.n_negatives, thread_pool),
                    {1, kMaxResolvedRadius}, options.max_iter, layout.points, thread_pool);
  } else {
    if (closure.directed) add_implied_ancestors(fitted, closure, thread_pool);
    minimize_contrastive_loss(closure, layout, get_max_radius(dims), options, thread_pool);
  }
  Matrix<double> result(n - fitted.size(), dims);
  std::copy_n(layout.points.row(fitted.size()), result.size(), result.data());
  return result;
}

}  // namespace lowdim
