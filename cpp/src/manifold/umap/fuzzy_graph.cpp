#include "manifold/umap/fuzzy_graph.hpp"

#include "manifold/umap/densities.hpp"
#include "neighbors/index/training_index.hpp"

namespace lowdim {
namespace {

void apply_labels(WeightedGraph& graph, const std::vector<std::int64_t>& labels,
                  double target_weight, ThreadPool& thread_pool) {
  const LabelFactor get_factor(target_weight);
  std::vector<float> max_weights(graph.size());
  thread_pool.parallel_for_blocks(graph.size(), 1024, [&](Range vertices, size_t) {
    for (size_t vertex = vertices.begin; vertex < vertices.end; ++vertex) {
      const std::int64_t label = labels[graph.order[vertex]];
      const Span<Edge> edges = graph.edges[vertex];
      size_t count = 0;
      for (Edge edge : edges) {
        edge.weight *= get_factor(label, labels[graph.order[edge.target]]);
        max_weights[vertex] = std::max(max_weights[vertex], edge.weight);
        if (edge.weight > 0) edges[count++] = edge;
      }
      graph.edges.rows[vertex].end = graph.edges.rows[vertex].begin + count;
    }
  });
  thread_pool.parallel_for_blocks(graph.size(), 1024, [&](Range vertices, size_t) {
    for (size_t vertex = vertices.begin; vertex < vertices.end; ++vertex) {
      for (Edge& edge : graph.edges[vertex])
        edge.weight =
            renormalize_weight(edge.weight, max_weights[vertex], max_weights[edge.target]);
    }
  });
}

}  // namespace

FuzzyGraph build_fuzzy_graph(const std::shared_ptr<const MetricInput>& input, size_t k,
                             const SearchParameters& search, const UmapOptions& options,
                             ThreadPool& thread_pool) {
  const MembershipOptions membership_options{k + 1, options.local_connectivity,
                                             options.disconnection_distance};
  if (options.device == Device::cuda && !options.precomputed_knn)
    return {gpu::build_fuzzy_graph(*input, membership_options, search, options, thread_pool)};

  FuzzyGraph result;
  NeighborDistances distances(options.densmap ? input->size() : 0, k);
  const WeightFunction compute_weights = [&](NeighborList neighbors, float* weights, size_t) {
    if (options.densmap) distances.record(neighbors);
    compute_memberships(neighbors, membership_options, weights);
  };
  thread_pool.progress().begin_stage("indexing");
  result.index.state = std::make_shared<const TrainingIndex::State>(input, search, thread_pool);
  KnnGraph memberships =
      build_knn_graph(result.index.state->searcher, k, compute_weights, thread_pool);
  // A Placer searches at most `kSpacingNeighbors`, so a larger k would calibrate another search.
  if (!options.keep_index || options.precomputed_knn || k > kSpacingNeighbors) result.index = {};
  result.spacings = std::move(memberships.spacings);
  WeightedGraph graph =
      symmetrize(std::move(memberships), FuzzyUnion{static_cast<float>(options.set_op_mix_ratio)},
                 thread_pool);
  if (!options.labels.empty())
    apply_labels(graph, options.labels, options.target_weight, thread_pool);
  if (options.densmap)
    result.log_radii = distances.compute_log_radii(graph, thread_pool.progress());
  result.graph = make_resident_graph(std::move(graph), options);
  return result;
}

std::unique_ptr<ResidentGraph> make_resident_graph(WeightedGraph graph,
                                                   const UmapOptions& options) {
  if (options.device == Device::cuda) return gpu::upload_graph(graph, options);
  return std::make_unique<HostGraph>(std::move(graph));
}

}  // namespace lowdim
