// The graphs of t-SNE and UMAP.
#include "gpu/graph/edge_segments.hpp"
#include "gpu/graph/symmetrize.hpp"
#include "gpu/manifold/repulsion.hpp"
#include "gpu/neighbors/knn_graph.hpp"
#include "manifold/tsne/affinities.hpp"
#include "manifold/umap/fuzzy_graph.hpp"

namespace lowdim::gpu {
namespace {

#include "manifold/tsne/affinities-lanes.hpp"

struct CalibratePerplexity {
  LOWDIM_HOST_DEVICE void operator()(const double* distances, size_t count, double perplexity,
                                     float* weights) const {
    calibrate_perplexity(distances, count, perplexity, weights);
  }
};

void launch_affinities(Stream& stream, const WeightBatch& batch, TsneWeights distribution,
                       const std::vector<double>& perplexities) {
  const size_t count = perplexities.size();
  const Buffer<double> uploaded(stream, perplexities);
  Buffer<float> buffers(stream, batch.list_count * batch.k);
  launch(stream, batch.list_count,
         [=, values = uploaded.data(), buffers = buffers.data()] LOWDIM_DEVICE(Index list) {
           compute_conditional_weights(batch.get_neighbors(list), distribution,
                                       {&values[0], &values[0] + count}, CalibratePerplexity(),
                                       &buffers[list * batch.k], batch.get_weights(list));
         });
}

void launch_memberships(Stream& stream, const WeightBatch& batch, MembershipOptions options) {
  launch(stream, batch.list_count, [=] LOWDIM_DEVICE(Index list) {
    compute_memberships(batch.get_neighbors(list), options, batch.get_weights(list));
  });
}

void apply_labels(DeviceGraph& graph, const UmapOptions& options) {
  Stream& stream = graph.stream();
  const GraphView<Edge> rows = graph.mutable_view();
  const Buffer<std::int64_t> labels(stream, options.labels);
  Buffer<float> max_weight_buffer(stream, graph.size());
  const DevicePointer<float> max_weights = max_weight_buffer.data();
  launch(stream, graph.size(),
         [=, get_factor = LabelFactor(options.target_weight),
          labels = labels.data()] LOWDIM_DEVICE(Index vertex) {
           float max_weight = 0;
           for (Edge& edge : rows[vertex]) {
             edge.weight *= get_factor(labels[rows.order[vertex]], labels[rows.order[edge.target]]);
             max_weight = std::max(max_weight, edge.weight);
           }
           max_weights[vertex] = max_weight;
         });
  graph.drop_empty_edges();
  launch(stream, graph.size(), [=] LOWDIM_DEVICE(Index vertex) {
    for (Edge& edge : rows[vertex])
      edge.weight = renormalize_weight(edge.weight, max_weights[vertex], max_weights[edge.target]);
  });
}

/// The memory of a backend beside its edges: five arrays of points, and a sum for each segment.
double estimate_backend_bytes(size_t point_count, size_t edge_count, size_t dims) {
  const auto n = static_cast<double>(point_count);
  const auto point_bytes = static_cast<double>(sizeof(float) * round_up(dims, 4));
  return n * (80 + 5 * point_bytes) +
         estimate_segment_count(n, static_cast<double>(edge_count)) * (4 + point_bytes);
}

}  // namespace

EmbeddingGraph compute_affinities(const MetricInput& input, const AffinityOptions& options,
                                  ThreadPool& thread_pool) {
  const size_t n = input.size();
  const size_t k = choose_neighbor_count(options, n - 1);
  check_graph_memory(options.is_dense ? "method exact" : "t-SNE at this perplexity",
                     input.space()->points(), k,
                     estimate_backend_bytes(n, 2 * n * k, kMaxDims) + estimate_repulsion_bytes(n));
  const std::vector<double> perplexities = clamp_perplexities(options, n - 1);
  DirectedGraph directed = build_knn_graph(
      input, k, choose_search(options.neighbors, input.table(), k),
      [&](Stream& stream, const WeightBatch& batch) {
        launch_affinities(stream, batch, options.weights, perplexities);
      },
      thread_pool);
  thread_pool.progress().begin_stage("symmetrizing");
  symmetrize(std::move(directed.edges), MeanAffinity(), *directed.graph);
  return {std::move(directed.graph), std::move(directed.spacings)};
}

EmbeddingGraph build_fuzzy_graph(const MetricInput& input, const MembershipOptions& memberships,
                                 const SearchParameters& search, const UmapOptions& options,
                                 ThreadPool& thread_pool) {
  const size_t n = input.size();
  const size_t k = memberships.n_neighbors - 1;
  check_graph_memory("UMAP with these n_neighbors and n_components", input.space()->points(), k,
                     estimate_backend_bytes(n, 2 * n * k, options.n_components));
  DirectedGraph directed = build_knn_graph(
      input, k, search,
      [&](Stream& stream, const WeightBatch& batch) {
        launch_memberships(stream, batch, memberships);
      },
      thread_pool);
  thread_pool.progress().begin_stage("symmetrizing");
  symmetrize(std::move(directed.edges), FuzzyUnion{static_cast<float>(options.set_op_mix_ratio)},
             *directed.graph);
  if (!options.labels.empty()) apply_labels(*directed.graph, options);
  return {std::move(directed.graph), std::move(directed.spacings)};
}

std::unique_ptr<ResidentGraph> upload_graph(const WeightedGraph& graph,
                                            const UmapOptions& options) {
  auto result = std::make_unique<DeviceGraph>(graph.neighbor_count);
  const Matrix<Edge>& edges = graph.edges.entries;
  require_device_memory(
      "UMAP of this graph",
      static_cast<double>(32 * graph.size() + 2 * sizeof(Edge) * edges.size()) +
          estimate_backend_bytes(graph.size(), edges.size(), options.n_components));
  result->set_edges({result->stream(), graph.edges.rows},
                    {result->stream(), edges.data(), edges.size()});
  result->set_order(graph.order);
  return result;
}

}  // namespace lowdim::gpu
