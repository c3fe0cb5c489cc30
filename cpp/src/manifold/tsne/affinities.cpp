#include "manifold/tsne/affinities.hpp"

#include "base/random.hpp"

namespace lowdim {
namespace {

/// A sample's Gaussian is truncated at this many neighbors per unit of perplexity.
double get_neighbors_per_perplexity(const AffinityOptions& options) {
  return options.weights == TsneWeights::gaussian ? 3 : 1;
}

/// Estimates from a subsample the weight below which edges hold `fraction` of the total weight.
float estimate_weight_quantile(const ResidentGraph& graph, double fraction,
                               ThreadPool& thread_pool) {
  if (fraction == 0) return 0;
  std::vector<std::vector<Edge>> rows(std::min<size_t>(graph.size(), 64));
  graph.read_rows(
      draw_stratified_indices(rows.size(), graph.size()), ResidentGraph::kAllEdges,
      [&](size_t index, Span<const Edge> edges) { rows[index].assign(edges.begin(), edges.end()); },
      thread_pool);
  std::vector<float> weights;
  double total = 0;
  for (const std::vector<Edge>& row : rows) {
    for (const Edge edge : row) total += weights.emplace_back(edge.weight);
  }
  std::sort(weights.begin(), weights.end());
  size_t cutoff_index = 0;
  for (double remaining = fraction * total; remaining > weights[cutoff_index]; ++cutoff_index)
    remaining -= weights[cutoff_index];
  return weights[cutoff_index];
}

}  // namespace

std::vector<double> clamp_perplexities(const AffinityOptions& options, size_t candidate_count) {
  const double max_perplexity =
      std::max(1.0, static_cast<double>(candidate_count) / get_neighbors_per_perplexity(options));
  std::vector<double> perplexities = options.perplexities;
  for (double& perplexity : perplexities) perplexity = std::min(perplexity, max_perplexity);
  return perplexities;
}

size_t choose_neighbor_count(const AffinityOptions& options, size_t candidate_count) {
  if (options.is_dense) return candidate_count;
  const std::vector<double> perplexities = clamp_perplexities(options, candidate_count);
  const double max_perplexity = *std::max_element(perplexities.begin(), perplexities.end());
  return std::min(
      candidate_count,
      static_cast<size_t>(std::ceil(get_neighbors_per_perplexity(options) * max_perplexity)));
}

SearchParameters choose_search(TsneNeighbors neighbors, const Table& x, size_t k) {
  if (neighbors == TsneNeighbors::automatic) {
    SearchParameters parameters = choose_graph_search(x, k);
    parameters.needs_exact_distances = false;
    return parameters;
  }
  if (neighbors == TsneNeighbors::exact || k + 1 >= get_row_count(x))
    return SearchAlgorithm::automatic;
  return {SearchAlgorithm::approximate, NeighborOptions().recall};
}

KnnGraph compute_conditional_affinities(const MetricInput& input, const AffinityOptions& options,
                                        ThreadPool& thread_pool) {
  const size_t candidate_count = input.get_known_distance_count();
  const std::vector<double> perplexities = clamp_perplexities(options, candidate_count);
  const size_t k = choose_neighbor_count(options, candidate_count);
  Matrix<float> buffers(thread_pool.size(), round_up(k, kMaxLanes));
  const WeightFunction compute_weights = [&](NeighborList neighbors, float* weights,
                                             size_t worker) {
    compute_conditional_weights(neighbors, options.weights, to_span(perplexities),
                                calibrate_perplexity, buffers.row(worker), weights);
  };
  thread_pool.progress().begin_stage("indexing");
  const KnnSearcher searcher(input, choose_search(options.neighbors, input.table(), k),
                             Duplicates::collapse, thread_pool);
  return build_knn_graph(searcher, k, compute_weights, thread_pool);
}

WeightedGraph compute_joint_affinities(KnnGraph conditional_affinities, ThreadPool& thread_pool) {
  return symmetrize(std::move(conditional_affinities), MeanAffinity(), thread_pool);
}

EmbeddingGraph compute_affinities(const MetricInput& input, const AffinityOptions& options,
                                  ThreadPool& thread_pool) {
  if (options.device == Device::cuda) return gpu::compute_affinities(input, options, thread_pool);
  KnnGraph conditional_affinities = compute_conditional_affinities(input, options, thread_pool);
  Spacings spacings = std::move(conditional_affinities.spacings);
  return {std::make_unique<HostGraph>(
              compute_joint_affinities(std::move(conditional_affinities), thread_pool)),
          std::move(spacings)};
}

float choose_min_weight(const ResidentGraph& graph, double fraction, ThreadPool& thread_pool) {
  // A vertex's largest weight is at least 1 / (2 k).
  return std::clamp(estimate_weight_quantile(graph, fraction, thread_pool), 1e-12F,
                    0.49F / static_cast<float>(graph.neighbor_count()));
}

}  // namespace lowdim
