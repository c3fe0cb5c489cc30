// Prediction, scoring and transformation with fitted k-means centers.
#include "cluster/kmeans/nearest_centers.hpp"
#include "cluster/kmeans/scaling.hpp"

namespace lowdim {
namespace {

/// Checks the centers and the shape of `x`. Returns the centers' maximum absolute value.
double check_centers(const Table& x, Points centers, Metric metric, ThreadPool& thread_pool) {
  const double max_abs = validate_and_get_max_abs("centers", centers, thread_pool);
  check_layout(x, thread_pool);
  check_kmeans_metric(metric);
  require(get_column_count(x) == centers.cols(), Parameter("X"), " has ", get_column_count(x),
          " features, but the centers have ", centers.cols());
  return max_abs;
}

/// A space whose scale suits both the samples and the centers.
std::unique_ptr<KMeansSpace> make_common_space(const Table& x, Points centers, Metric metric,
                                               ThreadPool& thread_pool) {
  const double centers_max_abs = check_centers(x, centers, metric, thread_pool);
  return make_space(x, std::max(centers_max_abs, check_values(x, thread_pool)), metric,
                    Usage::predict, thread_pool);
}

/// The samples, each labeled with its nearest center.
struct Prediction {
  Prediction(const Table& x, Points centers, Metric metric,
             const std::optional<std::vector<double>>& sample_weight, ThreadPool& thread_pool)
      : space(make_common_space(x, centers, metric, thread_pool)),
        weights(sample_weight, get_row_count(x)),
        partition(space->make_partition(centers, weights.values)) {
    partition->assign();
  }

  std::unique_ptr<KMeansSpace> space;
  NormalizedWeights weights;
  std::unique_ptr<Partition> partition;
};

}  // namespace

Assignment kmeans_assign(const Table& x, Points centers, Metric metric,
                         const std::optional<std::vector<double>>& sample_weight,
                         const Context& context) {
  ThreadPool thread_pool(context, estimate_kmeans_cost(x, centers.rows()));
  Prediction prediction(x, centers, metric, sample_weight, thread_pool);
  ScoredPartition scored(std::move(prediction.partition), prediction.weights);
  return to_assignment(scored, prediction.space->scale(), metric, prediction.weights);
}

std::vector<std::int32_t> kmeans_predict(const Table& x, Points centers, Metric metric,
                                         const Context& context) {
  ThreadPool thread_pool(context, estimate_kmeans_cost(x, centers.rows()));
  const auto to_signed = [](const std::vector<Index>& labels) {
    return std::vector<std::int32_t>(labels.begin(), labels.end());
  };
  const auto* dense = std::get_if<Points>(&x);
  if (dense == nullptr || metric != Metric::euclidean)
    return to_signed(Prediction(x, centers, metric, {}, thread_pool).partition->labels());
  const double centers_max_abs = check_centers(x, centers, metric, thread_pool);
  return to_signed(find_nearest_centers(*dense, centers, centers_max_abs, get_tie_tolerance(metric),
                                        thread_pool));
}

ClusterMeans kmeans_means(const Table& x, Points centers, Metric metric,
                          const std::optional<std::vector<double>>& sample_weight,
                          const Context& context) {
  const size_t k = centers.rows();
  ThreadPool thread_pool(context, estimate_kmeans_cost(x, k));
  const Prediction prediction(x, centers, metric, sample_weight, thread_pool);
  Partition& partition = *prediction.partition;
  const double scale = prediction.space->scale();
  partition.recompute_sums();
  ClusterMeans result{make_filled_matrix(k, centers.cols(), 0.0), std::vector<double>(k),
                      std::vector<double>(k)};
  for (size_t label = 0; label < k; ++label) {
    if (partition.is_empty(label)) continue;
    std::vector<double> mean(prediction.space->cols());
    partition.write_mean(label, mean.data());
    axpy(1 / scale, mean.data(), centers.cols(), result.means.row(label));
    const ClusterTotals totals = partition.get_totals(label);
    result.weights[label] = totals.weight * prediction.weights.unit;
    result.sums_of_squares[label] = totals.sum_of_squares / scale / scale * prediction.weights.unit;
  }
  return result;
}

Values kmeans_transform(const Table& x, Points centers, Metric metric, const Context& context) {
  Values result = make_values_like(get_values(x), get_row_count(x), centers.rows());
  ThreadPool thread_pool(context, estimate_kmeans_cost(x, centers.rows()));
  make_common_space(x, centers, metric, thread_pool)->write_distances(centers, result);
  return result;
}

}  // namespace lowdim
