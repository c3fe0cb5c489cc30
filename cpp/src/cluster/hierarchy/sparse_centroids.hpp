#pragma once

#include <unordered_map>

#include "distance/metric_input.hpp"
#include "matrix/duplicates.hpp"

namespace lowdim {

/// Like `DenseCentroids`, for Ward linkage of sparse samples. Each cluster stores the sum of its
/// samples, so a merge never increases the number of stored values.
class SparseCentroids {
 public:
  explicit SparseCentroids(const MetricInput& input)
      : scale_(get_safe_scale(input.max_abs())), clusters_(input.size()) {
    for (size_t row = 0; row < input.size(); ++row) {
      for_each_entry(input.table(), row, [&](Index column, double value) {
        clusters_[row].add(column, value * scale_);
      });
    }
  }

  /// In the units of the input. The time is that of the cluster with fewer stored values.
  double compute_ward_distance(Index a, Index b) const {
    if (clusters_[a].sums.size() > clusters_[b].sums.size()) std::swap(a, b);
    const Cluster& small = clusters_[a];
    const Cluster& large = clusters_[b];
    double squared_distance = 0;
    // The squared norm of the values of `large` in the columns that `small` lacks.
    double remainder = large.squared_norm;
    for (const auto& [column, sum] : small.sums) {
      const auto match = large.sums.find(column);
      const double other = match == large.sums.end() ? 0 : match->second;
      const double difference = sum / small.size - other / large.size;
      squared_distance += difference * difference;
      remainder -= other * other;
    }
    if (remainder < large.squared_norm / 1024) {
      // The subtraction has lost too many digits.
      remainder = 0;
      for (const auto& [column, sum] : large.sums)
        remainder += small.sums.count(column) == 0 ? sum * sum : 0;
    }
    squared_distance += remainder / (large.size * large.size);
    return std::sqrt(2 * squared_distance / (1 / small.size + 1 / large.size)) / scale_;
  }

  void merge_clusters(Index into, Index from) {
    if (clusters_[into].sums.size() < clusters_[from].sums.size())
      std::swap(clusters_[into], clusters_[from]);
    const Cluster added = std::exchange(clusters_[from], Cluster());
    for (const auto& [column, sum] : added.sums) clusters_[into].add(column, sum);
    clusters_[into].size += added.size;
  }

 private:
  struct Cluster {
    void add(Index column, double value) {
      double& sum = sums[column];
      squared_norm += value * (2 * sum + value);
      sum += value;
    }

    std::unordered_map<Index, double> sums;
    double squared_norm = 0;
    double size = 1;
  };

  double scale_;
  std::vector<Cluster> clusters_;
};

}  // namespace lowdim
