#include "lowdim/leiden.hpp"

#include "base/validation.hpp"
#include "cluster/leiden/input_graph.hpp"
#include "cluster/leiden/multilevel.hpp"
#include "matrix/table.hpp"

namespace lowdim {
namespace {

double estimate_cost(const Table& x, Affinity affinity) {
  return affinity == Affinity::precomputed ? 5 * estimate_pass_cost(x)
                                           : 1e5 * static_cast<double>(get_row_count(x));
}

LeidenResult make_result(const Communities& partition, const std::vector<Index>& order) {
  Labels labels(order.size());
  for (size_t vertex = 0; vertex < order.size(); ++vertex)
    labels[order[vertex]] = partition.labels[vertex];
  std::vector<size_t> sizes(renumber_labels(labels));
  for (const Index label : labels) ++sizes[label];
  std::vector<Index> by_size = make_index_range(sizes.size());
  std::sort(by_size.begin(), by_size.end(),
            [&](Index a, Index b) { return std::pair(sizes[b], a) < std::pair(sizes[a], b); });
  const std::vector<Index> ranks = invert_permutation(by_size);
  LeidenResult result{std::vector<std::int64_t>(labels.size()),
                      static_cast<std::int64_t>(sizes.size()), partition.modularity};
  for (size_t sample = 0; sample < labels.size(); ++sample)
    result.labels[sample] = ranks[labels[sample]];
  return result;
}

}  // namespace

std::vector<LeidenResult> sweep_resolutions(const Table& x, const std::vector<double>& resolutions,
                                            const LeidenOptions& options, const Context& context) {
  for (const double resolution : resolutions) {
    require(resolution >= 0 && std::isfinite(resolution), Parameter("resolution"),
            " must be finite and not negative, got ", resolution);
  }
  require(options.n_iterations > 0 || options.n_iterations == -1, Parameter("n_iterations"),
          " must be positive, or -1 to iterate until convergence, got ", options.n_iterations);
  ThreadPool thread_pool(context, estimate_cost(x, options.affinity));
  const InputGraph input = build_input_graph(x, options, thread_pool);
  thread_pool.progress().begin_stage(
      "clustering", resolutions.size() * std::max<std::int64_t>(options.n_iterations, 0));
  std::vector<LeidenResult> results;
  LeidenOptions run_options = options;
  for (const double resolution : resolutions) {
    run_options.resolution = resolution;
    results.push_back(
        make_result(maximize_modularity(input.graph, run_options, thread_pool), input.order));
  }
  return results;
}

LeidenResult leiden(const Table& x, const LeidenOptions& options, const Context& context) {
  return std::move(sweep_resolutions(x, {options.resolution}, options, context).front());
}

}  // namespace lowdim
