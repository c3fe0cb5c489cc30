#include "distance/metric_input.hpp"

#include "base/validation.hpp"
#include "matrix/duplicates.hpp"

namespace lowdim {

MetricInput::MetricInput(const Table& x, Metric metric, ThreadPool& thread_pool,
                         std::string_view name, Precision precision)
    : table_(x), metric_(metric), max_abs_(check_values(x, thread_pool)), precision_(precision) {
  require(metric.kind() != Metric::Kind::minkowski || metric.p() > 0, Parameter("p"),
          " must be positive, got ", metric.p());
  require(metric.kind() != Metric::Kind::custom || (metric.function() && *metric.function()),
          Parameter("metric"), " is custom, but has no function");
  require(!is_sparse() || (metric != Metric::poincare && metric != Metric::haversine),
          Parameter(name), " must be dense for the ", get_metric_name(metric), " metric");
  require(metric != Metric::sqeuclidean || max_abs_ < 1e140, Parameter(name), " contains ",
          max_abs_, ", so that squared distances could overflow float64");
  if (!is_sparse() && has_metric_space(metric) && metric != Metric::precomputed)
    space_.emplace(get_values(x), max_abs_, metric, thread_pool, name, precision);
}

size_t MetricInput::get_known_distance_count() const {
  if (!is_sparse() || metric_ != Metric::precomputed) return size() - 1;
  const auto& graph = std::get<SparseRows>(table_);
  std::vector<size_t> counts(size());
  for (size_t row = 0; row < size(); ++row)
    counts[row] =
        get_nonzero_range(graph, row).size() - get_nonzero_range(graph, row, {row, row + 1}).size();
  size_t* median = &counts[size() / 2];
  std::nth_element(counts.data(), median, counts.data() + size());
  return std::max<size_t>(*median, 1);
}

std::string_view get_metric_name(Metric metric) {
  constexpr std::string_view kNames[] = {"euclidean",   "cosine",    "manhattan",   "chebyshev",
                                         "correlation", "poincare",  "precomputed", "sqeuclidean",
                                         "haversine",   "hamming",   "jaccard",     "braycurtis",
                                         "canberra",    "minkowski", "a function"};
  return kNames[static_cast<size_t>(metric.kind())];
}

void validate_device(Device device, const Table& x, Metric metric) {
  if (device == Device::cpu) return;
  require(metric == Metric::euclidean || metric == Metric::cosine, Parameter("metric"),
          " must be euclidean or cosine on the cuda device, got ", get_metric_name(metric),
          ": pass ", Suggestion{"device", "cpu"});
  require(std::holds_alternative<Points>(x), Parameter("X"),
          " must be dense on the cuda device, got a sparse matrix: reduce it with PCA, or pass ",
          Suggestion{"device", "cpu"});
  get_cuda_device_name();
}

void check_distance_values(const MetricInput& distances, ThreadPool& thread_pool) {
  const Points values = get_values(distances.table());
  if (!distances.is_sparse()) return check_distances(values, thread_pool);
  const double tolerance = compute_distance_tolerance(values, distances.max_abs());
  for (size_t row = 0; row < distances.size(); ++row) {
    for_each_entry(distances.table(), row, [&](size_t column, double distance) {
      require_distance(distance, row, column, tolerance);
    });
  }
}

void check_precomputed_distances(const MetricInput& distances, bool is_self_query,
                                 ThreadPool& thread_pool) {
  if (is_self_query) require_square(distances.size(), get_column_count(distances.table()));
  check_distance_values(distances, thread_pool);
  const auto* graph = std::get_if<SparseRows>(&distances.table());
  for (size_t row = 0; graph != nullptr && row < distances.size(); ++row) {
    const size_t self_count =
        is_self_query ? get_nonzero_range(*graph, row, {row, row + 1}).size() : 0;
    require(get_nonzero_range(*graph, row).size() > self_count, "row ", Row{row},
            " of the sparse distances in ", Parameter("X"), " has no neighbor");
  }
}

void check_all_distances_known(const MetricInput& input, std::string_view purpose,
                               ThreadPool& thread_pool) {
  if (input.metric() != Metric::precomputed) return;
  require(!input.is_sparse(), "precomputed distances in ", Parameter("X"), " must be dense for ",
          purpose, ", which reads every distance");
  check_precomputed_distances(input, /*is_self_query=*/true, thread_pool);
}

}  // namespace lowdim
