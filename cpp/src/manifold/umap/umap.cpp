#include "lowdim/umap.hpp"

#include "manifold/common/initialization.hpp"
#include "manifold/common/optimizer.hpp"
#include "manifold/umap/fuzzy_graph.hpp"
#include "manifold/umap/schedule.hpp"
#include "manifold/umap/umap_engine.hpp"
#include "manifold/umap/validation.hpp"

namespace lowdim {
namespace {

double estimate_cost(const Table& x) {
  return 1e5 * static_cast<double>(get_row_count(x));
}

/// Compresses coordinates beyond 2 deviations logarithmically. No force would bring back a small,
/// distant component, and it would shrink the rest of a plot.
Matrix<float> compress_tails(Matrix<float> embedding, float deviation) {
  for (size_t i = 0; i < embedding.size(); ++i) {
    const float excess = std::abs(embedding[i]) / deviation - 2;
    if (excess > 0)
      embedding[i] = std::copysign(deviation * (2 + std::log1p(4 * excess) / 4), embedding[i]);
  }
  return embedding;
}

Matrix<float> make_initialization(const MetricInput& input, const ResidentGraph& graph,
                                  const UmapOptions& options, ThreadPool& thread_pool) {
  // Long, thin structures need room to straighten. With more dimensions they have it at a smaller
  // scale.
  const double deviation = std::clamp(7 / static_cast<double>(options.n_components), 1.5, 3.5);
  if (const Points* given = std::get_if<Points>(&options.init))
    return standardize_embedding(*given, deviation, options.seed);
  const UmapInit init = std::get<UmapInit>(options.init);
  const InitMethod method = init == UmapInit::random                          ? InitMethod::random
                            : init == UmapInit::spectral || input.is_sparse() ? InitMethod::spectral
                                                                              : InitMethod::pca;
  return compress_tails(initialize_embedding(input, graph,
                                             {method, static_cast<size_t>(options.n_components),
                                              deviation, options.seed},
                                             thread_pool),
                        static_cast<float>(deviation));
}

Matrix<float> embed_graph(const MetricInput& input, const ResidentGraph& graph,
                          std::vector<float> input_log_radii, const UmapOptions& options,
                          ThreadPool& thread_pool) {
  const auto engine =
      make_umap_engine(graph, make_initialization(input, graph, options, thread_pool).view(),
                       std::move(input_log_radii), options, thread_pool);
  optimize(*engine, {choose_epoch_count(options)}, thread_pool.progress());
  return std::get<Matrix<float>>(engine->get_embedding());
}

}  // namespace

UmapResult umap(const Table& x, const UmapOptions& options, const Context& context) {
  ThreadPool thread_pool(context, estimate_cost(x));
  const auto shared_input =
      std::make_shared<const MetricInput>(validate_umap_input(x, options, thread_pool));
  const MetricInput& input = *shared_input;
  const auto searched = options.precomputed_knn
                            ? std::make_shared<const MetricInput>(validate_precomputed_knn(
                                  *options.precomputed_knn, input.size(), thread_pool))
                            : shared_input;
  const size_t k = choose_neighbor_count(options, searched->get_known_distance_count());
  UmapResult result;

  FuzzyGraph fuzzy =
      build_fuzzy_graph(searched, k, choose_graph_search(input.table(), k), options, thread_pool);
  result.embedding =
      embed_graph(input, *fuzzy.graph, std::move(fuzzy.log_radii), options, thread_pool);

  result.graph = to_adjacency_matrix(fuzzy.graph->get_host_graph(), 1, thread_pool);
  result.spacings = std::move(fuzzy.spacings);
  result.index = std::move(fuzzy.index);
  result.curve = fit_umap_curve(options);
  result.n_neighbors = static_cast<std::int64_t>(k + 1);
  result.n_epochs = static_cast<std::int64_t>(choose_epoch_count(options));
  return result;
}

Matrix<float> umap_layout(const SparseRows& graph, const UmapOptions& options,
                          const Context& context) {
  ThreadPool thread_pool(context, estimate_cost(graph));
  const MetricInput input = validate_umap_graph(graph, options, thread_pool);
  const auto resident =
      make_resident_graph(from_adjacency_matrix(graph, input.max_abs(), thread_pool), options);
  return embed_graph(input, *resident, {}, options, thread_pool);
}

}  // namespace lowdim
