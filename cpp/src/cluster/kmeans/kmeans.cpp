#include "lowdim/kmeans.hpp"

#include <numeric>

#include "cluster/kmeans/assigner.hpp"
#include "cluster/kmeans/lloyd.hpp"
#include "cluster/kmeans/scaling.hpp"
#include "cluster/kmeans/seeding.hpp"

namespace lowdim {
namespace {

struct Run {
  ScoredPartition scored;
  size_t iteration_count;
};

Run run_restarts(const KMeansSpace& space, const NormalizedWeights& weights,
                 const KMeansOptions& options, ThreadPool& thread_pool) {
  const auto k = static_cast<size_t>(options.n_clusters);
  const LloydCriteria criteria{static_cast<size_t>(options.max_iter), options.tol,
                               space.compute_mean_variance(), space.cols()};
  const auto run_from = [&](std::unique_ptr<Partition> partition) {
    const size_t iteration_count =
        run_lloyd(*partition, k, weights.values, criteria, thread_pool.progress());
    return Run{{std::move(partition), weights}, iteration_count};
  };
  if (const auto* initial_centers = std::get_if<Points>(&options.init)) {
    const double max_abs = validate_and_get_max_abs("init", *initial_centers, thread_pool);
    require(options.metric == Metric::cosine || max_abs * space.scale() < 0x1p490,
            Parameter("init"), " contains ", max_abs, ", which is too large to compare with X");
    return run_from(space.make_partition(*initial_centers, weights.values));
  }
  const bool is_random_init = std::get<KMeansInit>(options.init) == KMeansInit::random;
  const auto run_restart = [&](std::int64_t restart) {
    Random random(options.seed, restart);
    return run_from(space.make_partition(
        is_random_init ? seed_randomly(weights.values, k, random)
                       : space.seed_kmeans_plus_plus(weights.values, k, random),
        weights.values));
  };
  Run best = run_restart(0);
  for (std::int64_t restart = 1; restart < options.n_init.value_or(is_random_init ? 10 : 1);
       ++restart) {
    Run run = run_restart(restart);
    if (run.scored.inertia < best.scored.inertia) best = std::move(run);
  }
  return best;
}

void require_kmeans_memory(const Table& x, const KMeansOptions& options) {
  const auto k = static_cast<double>(options.n_clusters);
  if (const auto* dense = std::get_if<Points>(&x)) {
    const double stored_bytes = dense->cols() >= kMinCodedColumns ? 2 : 4;
    const double seeding_bytes = std::holds_alternative<Points>(options.init) ? 0 : 4;
    return require_memory("k-means", *dense, 110 + k / 8,
                          stored_bytes + seeding_bytes + get_metric_space_bytes(options.metric));
  }
  const auto cols = static_cast<double>(get_column_count(x));
  const auto value_count = static_cast<double>(get_values(x).rows());
  require_memory("k-means", 170 * static_cast<double>(get_row_count(x)) +
                                (8 * k + 8 * std::min(k + 8, 32.0) + 36) * cols +
                                32 * std::min(value_count, k * cols) +
                                (options.metric == Metric::cosine ? 12 * value_count : 0));
}

}  // namespace

void KMeansOptions::check(size_t cols) const {
  check_kmeans_metric(metric);
  require(n_clusters > 0, Parameter("n_clusters"), " must be positive, got ", n_clusters);
  require_positive("n_init", static_cast<double>(n_init.value_or(1)));
  require_positive("max_iter", static_cast<double>(max_iter));
  require(tol >= 0 && std::isfinite(tol), Parameter("tol"),
          " must be finite and not negative, got ", tol);
  if (const auto* initial_centers = std::get_if<Points>(&init)) {
    require(initial_centers->rows() == static_cast<size_t>(n_clusters) &&
                initial_centers->cols() == cols,
            Parameter("init"), " must have shape (", n_clusters, ", ", cols, "), got (",
            initial_centers->rows(), ", ", initial_centers->cols(), ")");
  }
}

KMeansResult kmeans(const Table& x, const KMeansOptions& options,
                    const std::optional<std::vector<double>>& sample_weight,
                    const Context& context) {
  const auto k = static_cast<size_t>(options.n_clusters);
  const size_t rows = get_row_count(x);
  const size_t cols = get_column_count(x);
  require_shape("X", rows, cols);
  options.check(cols);
  require(k <= rows, "n_samples=", rows, " must be at least ", Parameter("n_clusters"), "=", k);
  require_kmeans_memory(x, options);

  ThreadPool thread_pool(context, 10 * estimate_kmeans_cost(x, k));
  const auto space =
      make_space(x, check_values(x, thread_pool), options.metric, Usage::fit, thread_pool);
  const NormalizedWeights weights(sample_weight, rows);
  Run run = run_restarts(*space, weights, options, thread_pool);
  Matrix<double> centers(k, cols);
  thread_pool.parallel_for(k, [&](size_t label, size_t) {
    run.scored.partition->write_center(label, cols, centers.row(label));
  });
  if (options.metric == Metric::cosine && get_element_size(get_values(x)) == sizeof(float)) {
    // The normalized samples are float64, so the partition has not rounded its centers.
    for (size_t index = 0; index < centers.size(); ++index)
      centers[index] = static_cast<float>(centers[index]);
    run.scored.partition = nullptr;
    std::unique_ptr<Partition> partition = space->make_partition(centers.view(), weights.values);
    partition->assign();
    run.scored = {std::move(partition), weights};
  }
  std::vector<std::int64_t> used(k);
  for (const Index label : run.scored.partition->labels()) used[label] = 1;
  return {to_assignment(run.scored, space->scale(), options.metric, weights), std::move(centers),
          static_cast<std::int64_t>(run.iteration_count), std::reduce(used.begin(), used.end())};
}

}  // namespace lowdim
