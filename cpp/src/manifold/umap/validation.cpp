#include "manifold/umap/validation.hpp"

#include "base/validation.hpp"
#include "manifold/common/initialization.hpp"
#include "manifold/umap/forces.hpp"
#include "neighbors/index/build_knn_graph.hpp"

namespace lowdim {
namespace {

void require_range(std::string_view name, double value, double min, double max) {
  require(value >= min && value <= max, Parameter(name), " must be from ", min, " to ", max,
          ", got ", value);
}

void validate_options(const UmapOptions& options) {
  require(options.n_neighbors >= 2, Parameter("n_neighbors"), " must be at least 2, got ",
          options.n_neighbors);
  require_range("n_components", static_cast<double>(options.n_components), 1, kMaxEmbeddingDims);
  fit_umap_curve(options);
  require(options.n_epochs.value_or(0) >= 0, Parameter("n_epochs"), " must not be negative, got ",
          options.n_epochs.value_or(0));
  require_range("learning_rate", options.learning_rate, 0, 1000);
  require_range("set_op_mix_ratio", options.set_op_mix_ratio, 0, 1);
  require(options.local_connectivity >= 0, Parameter("local_connectivity"),
          " must not be negative, got ", options.local_connectivity);
  require_range("repulsion_strength", options.repulsion_strength, 0, 1000);
  require_range("negative_sample_rate", static_cast<double>(options.negative_sample_rate), 0,
                10'000);
  require(options.disconnection_distance > 0, Parameter("disconnection_distance"),
          " must be positive, got ", options.disconnection_distance);
  require_range("target_weight", options.target_weight, 0, 1);
  require_range("dens_lambda", options.dens_lambda, 0, 1000);
  require_range("dens_frac", options.dens_frac, 0, 1);
  require_range("dens_var_shift", options.dens_var_shift, 0, 1000);
  require(!options.densmap || options.device == Device::cpu, Parameter("densmap"),
          " does not run on the cuda device: pass ", Suggestion{"device", "cpu"});
}

/// `graph_bytes` is the peak for the graph and whatever builds it.
void check_memory(size_t sample_count, double graph_bytes, const UmapOptions& options) {
  // The engine has five arrays of padded positions, and there are the initial and final embeddings.
  const double bytes_per_sample =
      100 +
      4 * static_cast<double>(5 * get_padded_dims(options.n_components) + 2 * options.n_components);
  require_memory("UMAP with these n_neighbors and n_components",
                 graph_bytes + bytes_per_sample * static_cast<double>(sample_count));
}

void validate_sizes(const MetricInput& input, const UmapOptions& options, ThreadPool& thread_pool) {
  const size_t n = input.size();
  require(n > 1, "UMAP needs at least 2 samples, got 1 sample");
  require(n <= EdgeCodec::kMaxPoints, "UMAP takes at most ", EdgeCodec::kMaxPoints,
          " samples, got ", n);
  if (const Points* given = std::get_if<Points>(&options.init))
    return validate_embedding("init", *given, n, options.n_components, thread_pool);
  require(!input.is_sparse() || std::get<UmapInit>(options.init) != UmapInit::pca,
          Parameter("init"), " must not be pca for sparse X: the default for it is spectral");
}

}  // namespace

MetricInput validate_umap_input(const Table& x, const UmapOptions& options,
                                ThreadPool& thread_pool) {
  validate_options(options);
  validate_device(options.device, x, options.metric);
  // Up to two edges for each neighbor, of 8 bytes in the graph, 4 in the engine and 12 in the
  // result.
  const double bytes_per_neighbor = 48 + (options.densmap ? 12 : 0);
  const size_t n = get_row_count(x);
  check_memory(n,
               bytes_per_neighbor * static_cast<double>(n * choose_neighbor_count(options, n)) +
                   estimate_index_bytes(x, options.metric),
               options);
  MetricInput input(x, options.metric, thread_pool, "X", get_precision(get_values(x)));
  if (options.metric == Metric::precomputed) check_precomputed_distances(input, true, thread_pool);
  validate_sizes(input, options, thread_pool);
  require(options.labels.empty() || options.labels.size() == n, Parameter("y"), " has ",
          options.labels.size(), " labels, but X has ", n, " samples");
  return input;
}

MetricInput validate_precomputed_knn(const SparseRows& neighbors, size_t sample_count,
                                     ThreadPool& thread_pool) {
  require(neighbors.rows == sample_count, Parameter("precomputed_knn"), " has ", neighbors.rows,
          " rows, but X has ", sample_count, " samples");
  MetricInput distances(neighbors, Metric::precomputed, thread_pool);
  check_precomputed_distances(distances, true, thread_pool);
  return distances;
}

MetricInput validate_umap_graph(const SparseRows& graph, const UmapOptions& options,
                                ThreadPool& thread_pool) {
  validate_options(options);
  require(!options.densmap, Parameter("densmap"),
          " needs the samples' distances, which a graph of weights lacks");
  check_memory(graph.rows, 12 * static_cast<double>(graph.values.rows()), options);
  MetricInput input(graph, Metric::precomputed, thread_pool);
  validate_sizes(input, options, thread_pool);
  return input;
}

}  // namespace lowdim
