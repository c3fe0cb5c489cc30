// Conversions between the caller's units and the scaled units of Lloyd's algorithm.
#pragma once

#include "base/validation.hpp"
#include "cluster/kmeans/space.hpp"
#include "linalg/product.hpp"
#include "matrix/table.hpp"

namespace lowdim {

inline void check_kmeans_metric(Metric metric) {
  require(metric == Metric::euclidean || metric == Metric::cosine, Parameter("metric"),
          " must be euclidean or cosine for k-means");
}

inline double estimate_kmeans_cost(const Table& x, size_t cluster_count) {
  const size_t value_count = get_values(x).rows() * get_values(x).cols();
  const double cost_per_value = std::holds_alternative<SparseRows>(x) ? 4 : 1;
  return cost_per_value * static_cast<double>(value_count + 16 * get_row_count(x)) *
         static_cast<double>(cluster_count + 32);
}

/// Sample weights divided by their maximum, so that no sum overflows.
struct NormalizedWeights {
  NormalizedWeights(const std::optional<std::vector<double>>& sample_weight, size_t rows)
      : values(validate_weights(sample_weight, rows)),
        unit(*std::max_element(values.begin(), values.end())) {
    for (double& weight : values) weight /= unit;
  }
  std::vector<double> values;
  double unit;
};

/// A partition with its costs, in scaled units.
struct ScoredPartition {
  ScoredPartition(std::unique_ptr<Partition> assigned, const NormalizedWeights& weights)
      : partition(std::move(assigned)),
        squared_distances(partition->compute_squared_distances()),
        inertia(dot(squared_distances.data(), weights.values.data(), weights.values.size())) {}

  std::unique_ptr<Partition> partition;
  std::vector<double> squared_distances;
  double inertia;
};

inline Assignment to_assignment(ScoredPartition& scored, double scale, Metric metric,
                                const NormalizedWeights& weights) {
  // `unit` is applied twice, because its square may overflow.
  const double unit = 1 / scale;
  const double metric_factor = metric == Metric::cosine ? 0.5 : 1;
  for (double& value : scored.squared_distances) value = value * metric_factor * unit * unit;
  const std::vector<Index>& labels = scored.partition->labels();
  return {{labels.begin(), labels.end()},
          std::move(scored.squared_distances),
          weights.unit * (scored.inertia * metric_factor * unit * unit)};
}

}  // namespace lowdim
